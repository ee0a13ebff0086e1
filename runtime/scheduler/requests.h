// Asking a busy worker for something: its private forks, word of new work, or its core. It hears at
// its next fork; forks.h and preempt.h say what it does then.
#ifndef WEFT_RUNTIME_SCHEDULER_REQUESTS_H_
#define WEFT_RUNTIME_SCHEDULER_REQUESTS_H_

#include "runtime/scheduler/group.h"

// A fiber that another worker runs can be unmapped at any time, but not between these two. `reader`
// is any of the group's workers, and best the caller's own.
static inline void weft__read_begin(struct weft__worker *reader) {
  WEFT__ADD(&reader->readers, 1);  // pairs with weft__await_readers
}

static inline void weft__read_end(struct weft__worker *reader) {
  WEFT__ADD(&reader->readers, UINT32_MAX);
}

void weft__await_readers(weft_group *group);

// The next two are called between those two.

static inline struct weft__fiber *weft__running_on(const struct weft__worker *worker) {
  return WEFT__LOAD(&worker->running,
                    SEQ_CST);  // pairs with switching, and with sleep.h's barriers
}

// Returns the earlier requests.
uint32_t weft__request(struct weft__worker *worker, uint32_t requests);

static inline int weft__worker_priority(const struct weft__worker *worker) {
  return (int)WEFT__LOAD(&worker->priority, RELAXED);
}

void weft__change_priority(struct weft__worker *worker, uint32_t priority);

static inline void weft__set_priority(struct weft__worker *worker, uint32_t priority) {
  if (WEFT__RARELY(worker->priority != priority)) weft__change_priority(worker, priority);
}

// Whether some worker runs a task of this priority, which is not WEFT__NORMAL.
static inline bool weft__runs_priority(const weft_group *group, int priority) {
  return WEFT__LOAD(&group->running_at[priority], RELAXED) > 0;
}

// Work of this priority is ready, and no worker is free. Any thread.
void weft__preempt(weft_group *group, int priority);

// Asks the workers whose priority is this or worse.
void weft__request_yield(weft_group *group, int priority);

// For the monitor. Returns when to call again.
int64_t weft__preempt_tick(weft_group *group, int64_t now);

#endif
