// Letting urgent or starved work in while every worker is deep in forks or loops. Whoever adds work
// that no worker can take asks the workers to yield. At its next fork or piece of a loop, each
// looks for itself. One that is outranked leaves the loop, if it is only helping; if not, it lends
// its place and blocks for a moment, so the other work never runs beneath its frames.
#ifndef WEFT_RUNTIME_PREEMPT_H_
#define WEFT_RUNTIME_PREEMPT_H_

#include "runtime/group.h"

void weft__change_rank(struct weft__worker *worker, uint32_t rank);

static inline void weft__set_rank(struct weft__worker *worker, uint32_t rank) {
  if (WEFT__RARELY(worker->rank != rank)) weft__change_rank(worker, rank);
}

// Whether some worker runs a task of this rank, which is not WEFT__NORMAL.
static inline bool weft__runs_rank(const weft_group *group, int rank) {
  return WEFT__LOAD(&group->running_at[rank], RELAXED) > 0;
}

// Work of this rank is ready, and no worker is free. Any thread.
void weft__preempt(weft_group *group, int rank);

// Asks the workers whose rank is this or worse.
void weft__request_yield(weft_group *group, int rank);

// For a worker that was asked: whether other work should have its core.
bool weft__is_outranked(struct weft__worker *worker);

// Lends the worker's place until that work is done, or for a few milliseconds.
void weft__step_aside(struct weft__worker *worker);

// For a searcher that has found nothing of a better rank: lets a worker of this rank that has
// stepped aside go on. Returns whether there was one.
bool weft__recall(weft_group *group, int rank);

// For the monitor. Returns when to call again.
int64_t weft__preempt_tick(weft_group *group, int64_t now);

#endif
