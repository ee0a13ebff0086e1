#include "runtime/spares.h"

#include "runtime/forks.h"
#include "runtime/runtime.h"

enum {
  BATCH = 16,
  // One for the worker to go on with, and one so that a task started there can still join.
  RESERVE = 2,
};

// Long enough that work which comes in waves keeps its stacks: mapping one takes microseconds.
#define TRIM_PERIOD (250 * WEFT_MILLISECOND)

const weft_error weft__no_stack = {WEFT_NO_MEMORY, ENOMEM,
                                   "no memory or address space for a stack"};

static void push(struct weft__worker *worker, struct weft__work *spare) {
  spare->next = worker->spares;
  worker->spares = spare;
  worker->spare_count++;
}

static struct weft__work *pop(struct weft__worker *worker) {
  struct weft__work *spare = worker->spares;
  worker->spares = spare->next;
  worker->spare_count--;
  return spare;
}

static void stock_put(struct weft__stock *stock, struct weft__work *batch) {
  weft__spin_lock(&stock->lock);
  batch->last = stock->batches;
  stock->batches = batch;
  stock->count++;
  weft__spin_unlock(&stock->lock);
}

static struct weft__work *stock_take(struct weft__stock *stock) {
  weft__spin_lock(&stock->lock);
  struct weft__work *batch = stock->batches;
  if (batch) {
    stock->batches = batch->last;
    if (--stock->count < stock->unused) stock->unused = stock->count;
  }
  weft__spin_unlock(&stock->lock);
  return batch;
}

static bool refill(struct weft__worker *worker) {
  struct weft__stock *stock = &worker->runtime->stock;
  struct weft__work *batch = stock_take(stock);
  if (!batch) {
    struct weft__fiber *fiber = weft__fiber_create(stock->stack_size, weft__worker_loop);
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

bool weft__spare_reserve(struct weft__worker *worker, int count) {
  while (worker->spare_count < count) {
    if (!refill(worker)) return false;
  }
  return true;
}

struct weft__fiber *weft__spare_take(struct weft__worker *worker) {
  if (!weft__spare_reserve(worker, 1)) return NULL;
  return WEFT__CONTAINER(pop(worker), struct weft__fiber, work);
}

void weft__spare_put(struct weft__worker *worker, struct weft__fiber *fiber) {
  if (worker->spare_count >= 2 * BATCH) {
    struct weft__work *batch = worker->spares, *last = NULL;
    for (int i = 0; i < BATCH; i++) last = pop(worker);
    last->next = NULL;
    stock_put(&worker->runtime->stock, batch);
    weft__monitor_call_by(worker->runtime, weft__now() + TRIM_PERIOD);
  }
  push(worker, &fiber->work);
}

weft_status weft__prepare_to_park(weft_task *task) {
  const struct weft__fiber *fiber = weft__fiber_of(task);
  if (fiber->cannot_wait) {
    return weft_fail(WEFT_INVALID, 0, "this task cannot wait now: %s", fiber->cannot_wait);
  }
  return weft__spare_reserve(fiber->worker, RESERVE) ? WEFT_OK : &weft__no_stack;
}

// Returns those that could not be unmapped yet.
static struct weft__work *unmap(struct weft__work *spare) {
  for (struct weft__work *next; spare; spare = next) {
    next = spare->next;
    struct weft__fiber *fiber = WEFT__CONTAINER(spare, struct weft__fiber, work);
    weft__registry_remove(&fiber->listing);
    if (weft__fiber_destroy(fiber)) continue;
    weft__registry_add(WEFT__FIBERS, &fiber->listing);
    break;
  }
  return spare;
}

// A thief may still be looking at a fiber that it last saw running.
static struct weft__work *unmap_batch(weft_runtime *runtime) {
  struct weft__work *batch = stock_take(&runtime->stock);
  weft_group *group;
  for (int i = 0; (group = weft_runtime_group(runtime, i)); i++) weft__await_readers(group);
  return unmap(batch);
}

int64_t weft__stock_trim(weft_runtime *runtime, int64_t now) {
  struct weft__stock *stock = &runtime->stock;
  // Unmapping a burst's stacks takes long, so it stops now and then for timers and pollers.
  for (int64_t stop = now + WEFT_MILLISECOND; now >= stock->trim_at; now = weft__now()) {
    if (now > stop) return now;
    weft__spin_lock(&stock->lock);
    size_t unused = stock->unused;
    weft__spin_unlock(&stock->lock);
    struct weft__work *left = unused ? unmap_batch(runtime) : NULL;
    if (left) stock_put(stock, left);
    weft__spin_lock(&stock->lock);
    if (unused && !left) {
      stock->unused = (size_t)weft__min((int64_t)stock->unused, (int64_t)unused - 1);
    } else {
      stock->unused = stock->count;
      stock->trim_at = now + TRIM_PERIOD;
    }
    weft__spin_unlock(&stock->lock);
  }
  weft__spin_lock(&stock->lock);
  bool empty = stock->count == 0;
  weft__spin_unlock(&stock->lock);
  return empty ? WEFT__NEVER : stock->trim_at;
}

void weft__spares_destroy(struct weft__worker *worker) {
  if (worker->spares) stock_put(&worker->runtime->stock, worker->spares);
  worker->spares = NULL;
  worker->spare_count = 0;
}

// Unmapping from the middle of a run of stacks can fail; it succeeds once the neighbours are gone.
void weft__stock_destroy(struct weft__stock *stock) {
  for (bool progress = true; progress;) {
    progress = false;
    struct weft__work *batch = stock->batches;
    stock->batches = NULL;
    for (struct weft__work *next; batch; batch = next) {
      next = batch->last;
      struct weft__work *left = unmap(batch);
      progress |= left != batch;
      if (left) stock_put(stock, left);
    }
  }
}
