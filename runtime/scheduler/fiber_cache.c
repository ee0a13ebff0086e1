#include "runtime/scheduler/fiber_cache.h"

#include "runtime/scheduler/forks.h"
#include "runtime/scheduler/scheduler.h"

enum {
  BATCH = 16,
  // One for the worker to go on with, and one so that a task started there can still join.
  RESERVE = 2,
};

// Long enough that work which comes in waves keeps its stacks: mapping one takes microseconds.
#define TRIM_PERIOD (250 * WEFT_MILLISECOND)

const weft_error weft__no_stack = {WEFT_NO_MEMORY, ENOMEM,
                                   "no memory or address space for a stack"};

static void push(struct weft__worker *worker, struct weft__work *unused) {
  unused->next = worker->free_fibers;
  worker->free_fibers = unused;
  worker->free_fiber_count++;
}

static struct weft__work *pop(struct weft__worker *worker) {
  struct weft__work *unused = worker->free_fibers;
  worker->free_fibers = unused->next;
  worker->free_fiber_count--;
  return unused;
}

static void cache_put(struct weft__fiber_cache *cache, struct weft__work *batch) {
  weft__spin_lock(&cache->lock);
  batch->last = cache->batches;
  cache->batches = batch;
  cache->count++;
  weft__spin_unlock(&cache->lock);
}

static struct weft__work *cache_take(struct weft__fiber_cache *cache) {
  weft__spin_lock(&cache->lock);
  struct weft__work *batch = cache->batches;
  if (batch) {
    cache->batches = batch->last;
    if (--cache->count < cache->unused) cache->unused = cache->count;
  }
  weft__spin_unlock(&cache->lock);
  return batch;
}

static bool refill(struct weft__worker *worker) {
  struct weft__fiber_cache *cache = &weft__scheduler_of(worker->runtime)->fiber_cache;
  struct weft__work *batch = cache_take(cache);
  if (!batch) {
    struct weft__fiber *fiber = weft__fiber_create(cache->stack_size, weft__worker_loop);
    if (!fiber) return false;
    weft__registry_add(WEFT__FIBERS, &fiber->listing);
    batch = &fiber->work;
  }
  for (struct weft__work *next; batch; batch = next) {
    next = batch->next;
    push(worker, batch);
  }
  return true;
}

bool weft__fiber_reserve(struct weft__worker *worker, int count) {
  while (worker->free_fiber_count < count) {
    if (!refill(worker)) return false;
  }
  return true;
}

struct weft__fiber *weft__fiber_take(struct weft__worker *worker) {
  if (!weft__fiber_reserve(worker, 1)) return NULL;
  return WEFT__CONTAINER(pop(worker), struct weft__fiber, work);
}

void weft__fiber_put(struct weft__worker *worker, struct weft__fiber *fiber) {
  if (worker->free_fiber_count >= 2 * BATCH) {
    struct weft__work *batch = worker->free_fibers, *last = NULL;
    for (int i = 0; i < BATCH; i++) last = pop(worker);
    last->next = NULL;
    cache_put(&weft__scheduler_of(worker->runtime)->fiber_cache, batch);
    weft__monitor_call_by(worker->runtime, weft__now() + TRIM_PERIOD);
  }
  push(worker, &fiber->work);
}

weft_status weft__prepare_to_park(weft_task *task) {
  const struct weft__fiber *fiber = weft__fiber_of(task);
  if (fiber->cannot_wait) {
    return weft_fail(WEFT_INVALID, 0, "this task cannot wait now: %s", fiber->cannot_wait);
  }
  return weft__fiber_reserve(fiber->worker, RESERVE) ? WEFT_OK : &weft__no_stack;
}

// Returns those that could not be unmapped yet.
static struct weft__work *unmap(struct weft__work *unused) {
  for (struct weft__work *next; unused; unused = next) {
    next = unused->next;
    struct weft__fiber *fiber = WEFT__CONTAINER(unused, struct weft__fiber, work);
    weft__registry_remove(&fiber->listing);
    if (weft__fiber_destroy(fiber)) continue;
    weft__registry_add(WEFT__FIBERS, &fiber->listing);
    break;
  }
  return unused;
}

// A thief may still be looking at a fiber that it last saw running.
static struct weft__work *unmap_batch(weft_runtime *runtime) {
  struct weft__work *batch = cache_take(&weft__scheduler_of(runtime)->fiber_cache);
  weft_group *group;
  for (int i = 0; (group = weft_runtime_group(runtime, i)); i++) weft__await_readers(group);
  return unmap(batch);
}

int64_t weft__fiber_cache_trim(weft_runtime *runtime, int64_t now) {
  struct weft__fiber_cache *cache = &weft__scheduler_of(runtime)->fiber_cache;
  // Unmapping a burst's stacks takes long, so it stops now and then for timers and pollers.
  for (int64_t stop = now + WEFT_MILLISECOND; now >= cache->trim_at; now = weft__now()) {
    if (now > stop) return now;
    weft__spin_lock(&cache->lock);
    size_t unused = cache->unused;
    weft__spin_unlock(&cache->lock);
    struct weft__work *left = unused ? unmap_batch(runtime) : NULL;
    if (left) cache_put(cache, left);
    weft__spin_lock(&cache->lock);
    if (unused && !left) {
      cache->unused = (size_t)weft__min((int64_t)cache->unused, (int64_t)unused - 1);
    } else {
      cache->unused = cache->count;
      cache->trim_at = now + TRIM_PERIOD;
    }
    weft__spin_unlock(&cache->lock);
  }
  weft__spin_lock(&cache->lock);
  bool empty = cache->count == 0;
  weft__spin_unlock(&cache->lock);
  return empty ? WEFT__NEVER : cache->trim_at;
}

void weft__fibers_return(struct weft__worker *worker) {
  if (worker->free_fibers)
    cache_put(&weft__scheduler_of(worker->runtime)->fiber_cache, worker->free_fibers);
  worker->free_fibers = NULL;
  worker->free_fiber_count = 0;
}

// Unmapping from the middle of a run of stacks can fail; it succeeds once the neighbours are gone.
void weft__fiber_cache_destroy(struct weft__fiber_cache *cache) {
  for (bool progress = true; progress;) {
    progress = false;
    struct weft__work *batch = cache->batches;
    cache->batches = NULL;
    for (struct weft__work *next; batch; batch = next) {
      next = batch->last;
      struct weft__work *left = unmap(batch);
      progress |= left != batch;
      if (left) cache_put(cache, left);
    }
  }
}
