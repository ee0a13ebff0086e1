#include "runtime/scheduler/guest.h"

#include "runtime/scheduler/current.h"
#include "runtime/scheduler/fiber_cache.h"
#include "runtime/scheduler/lend.h"
#include "runtime/scheduler/preempt.h"
#include "runtime/scheduler/probes.h"
#include "runtime/scheduler/ready.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/scheduler/sleep.h"

bool weft__run_as_guest(struct weft__worker *guest, struct weft__work *work) {
  weft_group *group = work->group;
  bool resumed = work->kind == WEFT__RESUMED;
  struct weft__fiber *fiber =
      resumed ? WEFT__CONTAINER(work, struct weft__fiber, work) : weft__fiber_take(guest);
  if (!fiber) return false;
  guest->assigned = resumed ? NULL : work;

  struct weft__locals locals;
  weft__locals_take(&locals, group->modes);
  static _Thread_local bool came_before;
  if (WEFT__RARELY(!came_before)) {
    came_before = true;
    weft__probes_of(group->runtime)->on_new_guest();
  }
  struct weft__thread *thread = weft__this_thread(), outside = *thread;
  *thread = (struct weft__thread){guest, group->runtime};
  weft__group_enter(group);
  weft__worker_enter(guest, fiber);
  if (WEFT__RARELY(weft__runtime_check(group->runtime))) {
    weft__locals_put(&locals);
    return true;
  }
  weft__set_priority(guest, WEFT__NORMAL);
  weft__group_leave(group);
  *thread = outside;
  weft__locals_put(&locals);
  return true;
}

bool weft__guest_try_run(struct weft__work *work) {
  weft_group *group = work->group;
  if (!group->takes_guests || weft__this_thread()->worker || weft__is_paused(group->runtime)) {
    return false;
  }
  struct weft__worker *guest = weft__worker_occupy(group, WEFT__GUEST);
  if (!guest) return false;
  // The runtime cannot end before the work does, nor after that until the record is vacant.
  if (!weft__admit_guest(group)) {
    weft__worker_vacate(guest);
    return false;
  }
  bool ran = weft__run_as_guest(guest, work);
  if (WEFT__RARELY(weft__runtime_check(group->runtime))) return ran;  // the task called fork()
  // Busy workers serve only the first guest's deque.
  while (guest != weft__first_guest(group) && weft__deque_has_work(&guest->deque)) {
    struct weft__work *left = weft__deque_steal(&guest->deque);
    if (left) weft__enqueue(left, WEFT__FRESH);
  }
  weft__leave_place(group);
  weft__worker_vacate(guest);
  return ran;
}
