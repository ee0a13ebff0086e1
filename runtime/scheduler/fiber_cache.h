// Fibers that no task is using. Each worker has a few to itself, and trades batches with the
// runtime's fiber cache, which the monitor trims after a burst.
#ifndef WEFT_RUNTIME_SCHEDULER_FIBER_CACHE_H_
#define WEFT_RUNTIME_SCHEDULER_FIBER_CACHE_H_

#include "runtime/scheduler/worker.h"

struct weft__fiber_cache {
  size_t stack_size;
  uint32_t lock;
  struct weft__work *batches;  // `next` links a batch, and the first's `last` the next batch
  size_t count;                // of batches
  size_t unused;               // the least that `count` has been since the last trim
  int64_t trim_at;             // the monitor's
};

extern const weft_error weft__no_stack;

// NULL if there is no memory.
struct weft__fiber *weft__fiber_take(struct weft__worker *worker);
void weft__fiber_put(struct weft__worker *worker, struct weft__fiber *fiber);

// Returns whether the worker now has this many.
bool weft__fiber_reserve(struct weft__worker *worker, int count);

// What a wait that may fail does before it parks.
weft_status weft__prepare_to_park(weft_task *task);

// Unmaps what has not been needed for a while, and returns when to call again.
int64_t weft__fiber_cache_trim(weft_runtime *runtime, int64_t now);

void weft__fibers_return(struct weft__worker *worker);
void weft__fiber_cache_destroy(struct weft__fiber_cache *cache);

#endif
