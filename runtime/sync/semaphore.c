#include <stdlib.h>
#include <weft/sync.h>

#include "runtime/scheduler/current.h"
#include "runtime/sync/sema.h"

struct weft_semaphore {
  struct weft__sema sema;
};

weft_status weft_semaphore_create(size_t permits, weft_semaphore **semaphore) {
  if (!semaphore) return WEFT__ERROR(WEFT_INVALID, "the place for the semaphore is NULL");
  if (permits > WEFT__MAX_TOKENS)
    return weft_fail(WEFT_INVALID, 0, "a semaphore holds at most %d permits, not %zu",
                     WEFT__MAX_TOKENS, permits);
  *semaphore = weft__allocate_lines(sizeof **semaphore);
  if (!*semaphore) return &weft__no_memory;
  weft__sema_init(&(*semaphore)->sema, "a semaphore", (uint32_t)permits, NULL);
  return WEFT_OK;
}

void weft_semaphore_destroy(weft_semaphore *semaphore) {
  if (!semaphore) return;
  weft__sema_destroy(&semaphore->sema);
  free(semaphore);
}

weft_status weft_semaphore_acquire(weft_task *task, weft_semaphore *semaphore,
                                   weft_duration timeout) {
  if (!semaphore) return WEFT__ERROR(WEFT_INVALID, "semaphore is NULL");
  WEFT_TRY(weft__resolve(&task));
  uint32_t token = 0;
  return weft__sema_take(task, &semaphore->sema, timeout, &token);
}

void weft_semaphore_release(weft_semaphore *semaphore) {
  if (semaphore) weft__sema_put(&semaphore->sema, 0);
}
