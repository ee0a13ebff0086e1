#include "runtime/spares.h"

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
    weft_task *task = weft__fiber_create(stock->stack_size, sizeof *task,
                                         offsetof(weft_task, fiber), weft__worker_loop);
    if (!task) return false;
    task->work.kind = WEFT__RESUMED;
    task->waiter.work = &task->work;
    weft__registry_add(WEFT__FIBERS, &task->listing);
    batch = &task->work;
  }
  for (struct weft__work *next; batch; batch = next) {
    next = batch->next;
    push(worker, batch);
  }
  return true;
}

weft_task *weft__spare_take(struct weft__worker *worker) {
  return worker->spares || refill(worker) ? WEFT__CONTAINER(pop(worker), weft_task, work) : NULL;
}

void weft__spare_put(struct weft__worker *worker, weft_task *task) {
  if (worker->spare_count >= 2 * BATCH) {
    struct weft__work *batch = worker->spares, *last = NULL;
    for (int i = 0; i < BATCH; i++) last = pop(worker);
    last->next = NULL;
    stock_put(&worker->runtime->stock, batch);
    weft__monitor_call_by(worker->runtime, weft__now() + TRIM_PERIOD);
  }
  push(worker, &task->work);
}

weft_status weft__prepare_to_park(weft_task *task) {
  if (task->cannot_wait) {
    return weft_fail(WEFT_INVALID, 0, "this task cannot wait now: %s", task->cannot_wait);
  }
  struct weft__worker *worker = weft__worker_of(task);
  while (worker->spare_count < RESERVE) {
    if (!refill(worker)) return &weft__no_stack;
  }
  return WEFT_OK;
}

// Returns those that could not be unmapped yet.
static struct weft__work *unmap(struct weft__work *spare) {
  for (struct weft__work *next; spare; spare = next) {
    next = spare->next;
    weft_task *task = WEFT__CONTAINER(spare, weft_task, work);
    weft__registry_remove(&task->listing);
    if (weft__fiber_destroy(&task->fiber)) continue;
    weft__registry_add(WEFT__FIBERS, &task->listing);
    break;
  }
  return spare;
}

int64_t weft__stock_trim(struct weft__stock *stock, int64_t now) {
  // Unmapping a burst's stacks takes long, so it stops now and then for timers and pollers.
  for (int64_t stop = now + WEFT_MILLISECOND; now >= stock->trim_at; now = weft__now()) {
    if (now > stop) return now;
    weft__spin_lock(&stock->lock);
    size_t unused = stock->unused;
    weft__spin_unlock(&stock->lock);
    struct weft__work *left = unused ? unmap(stock_take(stock)) : NULL;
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
