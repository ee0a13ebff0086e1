// Where work waits to run. At normal priority, a worker keeps what it spawns in its deque, and the
// first task that it wakes in `next`. Everything else goes to the group's queues. Forked jobs go to
// the deque at any priority, so that their join can take them back.
#ifndef WEFT_RUNTIME_READY_H_
#define WEFT_RUNTIME_READY_H_

#include "runtime/group.h"

// In all of these, the work may have run and been freed by the time they return.

// Any thread.
void weft__enqueue(struct weft__work *work, enum weft__lane lane);
void weft__wake(struct weft__work *work);

// `worker` is the caller's. weft__push_local leaves it to the caller to tell sleepers.
void weft__start(struct weft__worker *worker, struct weft__work *work);
void weft__push_local(struct weft__worker *worker, struct weft__work *work);

// Returns whether `work`, which this worker pushed last, is the caller's again.
bool weft__take_back(struct weft__worker *worker, struct weft__work *work);

static inline bool weft__has_own_work(const struct weft__worker *worker) {
  return WEFT__LOAD(&worker->next, RELAXED) || weft__deque_has_work(&worker->deque);
}

// The best of what the worker and its group's queues hold, or NULL.
struct weft__work *weft__pick(struct weft__worker *worker);

// The oldest in the victim's deque, or a `next` that it has been slow to run, or NULL.
struct weft__work *weft__steal(struct weft__worker *victim, int64_t now);

#endif
