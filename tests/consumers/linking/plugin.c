// A plug-in with no C++. Its caller's thread runs a task, and waits in a pool's line.
#include <weft/runtime.h>

static weft_status nap(weft_task *task, void *arg) {
  (void)arg;
  return weft_sleep(task, WEFT_MILLISECOND);
}

int run(void) {
  weft_runtime *runtime;
  weft_pool *pool;
  weft_lease held, refused;
  return weft_runtime_create(NULL, &runtime) || weft_run(runtime, nap, NULL, NULL) ||
         weft_pool_create(&(weft_pool_options){.size = 1}, &pool) ||
         weft_pool_acquire(NULL, pool, WEFT_NO_WAIT, &held) ||
         !weft_pool_acquire(NULL, pool, WEFT_MILLISECOND, &refused) ||
         weft_lease_release(NULL, held) || weft_pool_destroy(pool) || weft_runtime_destroy(runtime);
}
