#include "runtime/scheduler/scheduler.h"

#include <limits.h>

#include "runtime/scheduler/driver.h"

weft__drive_fn weft__drive;

void weft_runtime_resume(weft_runtime *runtime) {
  if (WEFT__SWAP(&weft__scheduler_of(runtime)->paused, 0))
    weft__futex_wake(&weft__scheduler_of(runtime)->paused, INT_MAX);
}

void weft_runtime_report(weft_runtime *runtime, weft_status status) {
  if (status && status->code != WEFT_CANCELLED)
    weft__scheduler_of(runtime)->on_error(weft__scheduler_of(runtime)->on_error_arg, status);
}

weft_status weft__runtime_list_group(weft_runtime *runtime, weft_group *group) {
  weft__spin_lock(&weft__scheduler_of(runtime)->lock);
  int count = weft__scheduler_of(runtime)->group_count;
  if (count < WEFT__MAX_GROUPS) {
    weft__scheduler_of(runtime)->groups[count] = group;
    WEFT__STORE(&weft__scheduler_of(runtime)->group_count, count + 1,
                RELEASE);  // pairs with weft_runtime_group
  }
  weft__spin_unlock(&weft__scheduler_of(runtime)->lock);
  if (count < WEFT__MAX_GROUPS) return WEFT_OK;
  return weft_fail(WEFT_FULL, 0, "a runtime can have at most %d groups", WEFT__MAX_GROUPS);
}

weft_group *weft_runtime_group(weft_runtime *runtime, int index) {
  int count = WEFT__LOAD(&weft__scheduler_of(runtime)->group_count,
                         ACQUIRE);  // pairs with weft__runtime_list_group
  return index >= 0 && index < count ? weft__scheduler_of(runtime)->groups[index] : NULL;
}

weft_group *weft_runtime_host(weft_runtime *runtime) {
  return weft__scheduler_of(runtime)->groups[0];
}
