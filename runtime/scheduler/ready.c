#include "runtime/scheduler/ready.h"

#include <weft/hooks.h>

#include "runtime/scheduler/driver.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/scheduler/sleep.h"

void weft__enqueue(struct weft__work *work, enum weft__queue_kind queue_kind) {
  weft_group *group = work->group;
  bool visiting = weft__visit_begin(group->runtime);
  struct weft__schedule_driver *driver = weft__driver_of(group->runtime);
  if (driver) {
    driver->push(driver, work, queue_kind);
  } else {
    const int priority = work->priority;
    weft__queue_push_mpmc(&group->queues[priority][queue_kind], work);
    weft__announce(group, priority);
  }
  weft__visit_end(group->runtime, visiting);
}

static bool is_local(const struct weft__worker *worker, const struct weft__work *work) {
  return worker->group == work->group && work->priority == WEFT__NORMAL;
}

void weft__wake(struct weft__work *work) {
  struct weft__worker *worker = weft__this_thread()->worker;
  if (!worker || worker->is_guest || !is_local(worker, work) ||
      WEFT__LOAD(&worker->next, RELAXED)) {
    weft__enqueue(work, WEFT__RESUMING);
    return;
  }
  WEFT__STORE(&worker->next_seen_at, 0, RELAXED);
  WEFT__STORE(&worker->next, work, RELEASE);  // pairs with the swap that takes it
  weft__notify_local(worker);
}

void weft__start(struct weft__worker *worker, struct weft__work *work) {
  if (is_local(worker, work) && !weft__driver_of(worker->runtime) &&
      weft__deque_push(&worker->deque, work)) {
    weft__notify_local(worker);
  } else {
    weft__enqueue(work, WEFT__FRESH);
  }
}

bool weft__take_back(struct weft__worker *worker, struct weft__work *work) {
  struct weft__schedule_driver *driver = weft__driver_of(worker->runtime);
  if (driver) return driver->take_back(driver, work);
  return weft__deque_peek(&worker->deque) == work && weft__deque_pop(&worker->deque);
}

int weft__best_queued_priority(const weft_group *group) {
  int priority = 0;
  while (priority < WEFT__PRIORITIES &&
         !weft__queue_has_work(&group->queues[priority][WEFT__RESUMING]) &&
         !weft__queue_has_work(&group->queues[priority][WEFT__FRESH]))
    priority++;
  return priority;
}

bool weft_group_has_work(const weft_group *group) {
  struct weft__worker *own = weft__this_thread()->worker;
  struct weft__worker *reader = own && own->group == group ? own : weft__first_guest(group);
  bool found = weft__best_queued_priority(group) < WEFT__PRIORITIES;
  if (found) return true;
  weft__read_begin(reader);
  for (int i = 0; i < weft__worker_limit(group) && !found; i++) {
    const struct weft__worker *worker = &group->workers[i];
    // Forks first, since a park moves them to the deque. All pair with sleep.h's barriers.
    found = weft__has_open_forks(worker) || weft__deque_has_work(&worker->deque) ||
            WEFT__LOAD(&worker->next, SEQ_CST);
  }
  weft__read_end(reader);
  return found;
}
