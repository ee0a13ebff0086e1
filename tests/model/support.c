#include "tests/model/support.h"

#include <limits.h>

#include "runtime/scheduler/sleep.h"

enum { MAX_TOGETHER = 4 };

static void *call(void *function) {
  (*(void (*const *)(void))function)();
  return NULL;
}

void together(void (*const *functions)(void)) {
  pthread_t threads[MAX_TOGETHER];
  int started = 0;
  for (; functions[started]; started++) {
    MODEL_CHECK(started < MAX_TOGETHER);
    model_spawn(&threads[started], call, (void *)&functions[started]);
  }
  model_begin();
  while (started--) model_join(threads[started]);
}

void latch_open(uint32_t *latch) {
  WEFT__STORE(latch, 1, RELAXED);
  weft__futex_wake(latch, INT_MAX);
}

void latch_wait(uint32_t *latch) {
  while (!WEFT__LOAD(latch, RELAXED)) weft__futex_wait(latch, 0, WEFT__NEVER);
}

weft_pool *make_pool(size_t size) {
  weft_pool *pool = NULL;
  MUST(weft_pool_create(&(weft_pool_options){.size = size}, &pool));
  return pool;
}

weft_lease take_now(weft_pool *pool) {
  weft_lease lease;
  MUST(weft_pool_acquire(NULL, pool, WEFT_NO_WAIT, &lease));
  return lease;
}

weft_runtime *make_runtime(int workers, weft_duration spin) {
  weft_runtime *runtime = NULL;
  MUST(weft_runtime_create(&(weft_runtime_options){.host = {.workers = workers, .spin = spin}},
                           &runtime));
  model_yield();
  return runtime;
}

weft_future *submit(weft_runtime *runtime, weft_fn fn, const weft_options *options) {
  weft_future *future = NULL;
  MUST(weft_submit(runtime, fn, NULL, options, &future));
  return future;
}

weft_status finish(weft_future *future) {
  weft_status status = weft_future_wait(NULL, future, WEFT_UNINTERRUPTIBLE);
  weft_future_release(future);
  return status;
}

weft_status count(weft_task *task, void *counter) {
  (void)task;
  ++*(int *)counter;
  return WEFT_OK;
}

weft_status dawdle(weft_task *task, void *counter) {
  model_yield();
  return count(task, counter);
}

weft_status open_latch(weft_task *task, void *latch) {
  (void)task;
  latch_open(latch);
  return WEFT_OK;
}

weft_status await_latch(weft_task *task, void *latch) {
  (void)task;
  latch_wait(latch);
  return WEFT_OK;
}

void settle_and_destroy(weft_runtime *runtime) {
  while (weft__count_awake(weft_runtime_host(runtime))) weft__nap(WEFT_MILLISECOND);
  MUST(weft_runtime_destroy(runtime));
}
