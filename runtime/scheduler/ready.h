// Where work waits to run. At normal priority, a worker keeps what it spawns in its deque, and the
// first task that it wakes in `next`. Everything else goes to the group's queues. Forked jobs stay
// in their slots until their fiber parks, and are then started as spawned tasks are.
#ifndef WEFT_RUNTIME_SCHEDULER_READY_H_
#define WEFT_RUNTIME_SCHEDULER_READY_H_

#include "runtime/scheduler/group.h"

// In all of these, the work may have run and been freed by the time they return.

// Any thread.
void weft__enqueue(struct weft__work *work, enum weft__queue_kind queue_kind);
void weft__wake(struct weft__work *work);

// `worker` is the caller's.
void weft__start(struct weft__worker *worker, struct weft__work *work);

// Returns whether `work`, which this worker pushed last, is the caller's again.
bool weft__take_back(struct weft__worker *worker, struct weft__work *work);

static inline bool weft__has_own_work(const struct weft__worker *worker) {
  return WEFT__LOAD(&worker->next, RELAXED) || weft__deque_has_work(&worker->deque);
}

// WEFT__PRIORITIES if the group's queues are empty.
int weft__best_queued_priority(const weft_group *group);

#endif
