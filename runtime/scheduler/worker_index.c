#include "runtime/scheduler/worker_index.h"

#include <weft/task.h>
#include "runtime/scheduler/current.h"
#include "runtime/scheduler/preempt.h"

#define NAP (100 * WEFT_MICROSECOND)

static bool try_take(struct weft__worker *worker, int index) {
  uint32_t *taken = &worker->group->workers[index].index_taken;
  if (WEFT__LOAD(taken, RELAXED) || WEFT__SWAP(taken, 1)) return false;
  worker->index = index;
  return true;
}

static bool try_take_any(struct weft__worker *worker) {
  const int last = worker->group->worker_count;
  if (worker->position <= last && try_take(worker, worker->position)) return true;
  for (int index = 0; index <= last; index++) {
    if (try_take(worker, index)) return true;
  }
  return false;
}

// The group had too many threads before any task asked. While one waits, newcomers nap too, or
// those that give an index back would always have it again first.
static void wait_for_index(struct weft__worker *worker) {
  weft_group *group = worker->group;
  WEFT__ADD(&group->index_waiters, 1);
  do {
    weft__request_yield(group, WEFT__HIGH);
    weft__nap(NAP);
  } while (!try_take_any(worker));
  WEFT__ADD(&group->index_waiters, -1);
}

int weft_task_worker(const weft_task *task) {
  struct weft__worker *worker = weft__worker_of(task);
  // A hook may ask on the thread of a blocking call.
  if (!weft__is_on(weft__fiber_of(task)) && weft__this_thread()->worker != worker) {
    return weft_task_group(task)->worker_count;
  }
  if (!WEFT__LOAD(&worker->group->uses_indices, RELAXED)) {
    WEFT__STORE(&worker->group->uses_indices, true, RELAXED);
  }
  if (worker->index < 0 &&
      (WEFT__LOAD(&worker->group->index_waiters, RELAXED) || !try_take_any(worker))) {
    wait_for_index(worker);
  }
  return worker->index;
}
