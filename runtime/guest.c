#include "runtime/guest.h"

#include "runtime/inspect/overflow.h"
#include "runtime/runtime.h"
#include "runtime/sleep.h"
#include "runtime/spares.h"

bool weft__run_in_seat(struct weft__work *work) {
  weft_group *group = work->group;
  struct weft__worker *seat = weft__seat_of(group);
  bool resumed = work->kind == WEFT__RESUMED;
  weft_task *task = resumed ? WEFT__CONTAINER(work, weft_task, work) : weft__spare_take(seat);
  if (!task) return false;
  seat->assigned = resumed ? NULL : work;

  struct weft__locals locals;
  weft__locals_take(&locals);
  static _Thread_local bool came_before;
  if (WEFT__RARELY(!came_before)) {
    came_before = true;
    weft__signal_stack_map();
  }
  struct weft__thread *thread = weft__this_thread(), outside = *thread;
  *thread = (struct weft__thread){seat, group->runtime};
  weft__group_enter(group);
  weft__worker_enter(seat, task);
  weft__group_leave(group);
  *thread = outside;
  weft__locals_put(&locals);
  return true;
}

bool weft__guest_try_run(struct weft__work *work) {
  weft_group *group = work->group;
  weft_runtime *runtime = group->runtime;
  if (!group->lends_seat || weft__this_thread()->worker || weft__is_paused(runtime) ||
      WEFT__SWAP(&group->seat_taken, 1)) {
    return false;
  }
  // The runtime cannot end before the work does, nor after that until the seat is free.
  weft__stand_in(group);
  bool ran = weft__run_in_seat(work);
  weft__stand_down(group);
  WEFT__STORE(&group->seat_taken, 0, RELEASE);  // pairs with the next guest, and with stopping
  return ran;
}
