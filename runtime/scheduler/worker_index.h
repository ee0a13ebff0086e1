// The indices of weft_task_worker. A group may have more threads than indices, so a thread takes
// one only when its task asks, and gives it back when the task ends, parks or makes way.
#ifndef WEFT_RUNTIME_SCHEDULER_WORKER_INDEX_H_
#define WEFT_RUNTIME_SCHEDULER_WORKER_INDEX_H_

#include "runtime/scheduler/group.h"

static inline void weft__index_release(struct weft__worker *worker) {
  if (worker->index < 0) return;
  // Pairs with the next taker's swap.
  WEFT__STORE(&worker->group->workers[worker->index].index_taken, 0, RELEASE);
  worker->index = -1;
}

// To wait for an index could deadlock, since its holder may be blocked on the asker's lock. So once
// a task has asked, the group starts no work while it has as many threads in tasks as it has
// indices.
static inline bool weft__limits_threads(const weft_group *group) {
  return WEFT__LOAD(&group->uses_indices, RELAXED);
}

#endif
