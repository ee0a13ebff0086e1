// The indices of weft_task_worker. A group may have more threads than indices, so a thread takes
// one only when its task asks, and gives it back when the task ends, parks or makes way.
#ifndef WEFT_RUNTIME_WORKER_INDEX_H_
#define WEFT_RUNTIME_WORKER_INDEX_H_

#include "runtime/group.h"

static inline void weft__index_release(struct weft__worker *worker) {
  if (worker->index < 0) return;
  // Pairs with the next taker's swap.
  WEFT__STORE(&worker->group->workers[worker->index].index_taken, 0, RELEASE);
  worker->index = -1;
}

#endif
