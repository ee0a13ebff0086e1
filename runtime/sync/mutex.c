// A mutex is a pool of one that remembers its lease, and who took it.
#include <stdlib.h>
#include <weft/sync.h>
#include <weft/task.h>

#include "runtime/scheduler/current.h"
#include "runtime/sync/pool.h"

struct weft_mutex {
  weft_pool *pool;
  const struct weft__thread *outside_holder;  // NULL if a task holds it
  uint32_t generation;
};

static const weft_error no_mutex = {WEFT_INVALID, 0, "mutex is NULL"};

weft_status weft_mutex_create(weft_mutex **mutex) {
  if (!mutex) return WEFT__ERROR(WEFT_INVALID, "the place for the mutex is NULL");
  weft_mutex *made = calloc(1, sizeof *made);
  if (!made) return &weft__no_memory;
  weft_status status =
      weft_pool_create(&(weft_pool_options){.size = 1, .name = "mutex"}, &made->pool);
  if (status)
    free(made);
  else
    *mutex = made;
  return status;
}

weft_status weft_mutex_destroy(weft_mutex *mutex) {
  if (!mutex) return WEFT_OK;
  if (weft_pool_destroy(mutex->pool))
    return WEFT__ERROR(WEFT_INVALID, "cannot destroy a mutex that is locked");
  free(mutex);
  return WEFT_OK;
}

weft_status weft_mutex_lock(weft_task *task, weft_mutex *mutex, weft_duration timeout) {
  if (!mutex) return &no_mutex;
  WEFT_TRY(weft__resolve(&task));
  weft_lease lease;
  WEFT_TRY(weft_pool_acquire(task, mutex->pool, timeout, &lease));
  WEFT__STORE(&mutex->outside_holder, task ? NULL : weft__this_thread(), RELAXED);
  // Pairs with unlock, which must not see this generation beside an earlier holder.
  WEFT__STORE(&mutex->generation, lease.generation, RELEASE);
  return WEFT_OK;
}

weft_status weft_mutex_unlock(weft_task *task, weft_mutex *mutex) {
  if (!mutex) return &no_mutex;
  if (!task) task = weft_task_current();
  weft_lease lease = {.pool = mutex->pool, .generation = WEFT__LOAD(&mutex->generation, ACQUIRE)};
  const bool holds = task ? weft_lease_is_owned(task, lease)
                          : WEFT__LOAD(&mutex->outside_holder, RELAXED) == weft__this_thread();
  if (!holds || weft_lease_release(task, lease))
    return WEFT__ERROR(WEFT_INVALID, "cannot unlock a mutex that the caller does not hold");
  return WEFT_OK;
}
