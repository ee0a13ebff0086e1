#include "runtime/scheduler/monitor_wakeup.h"

#include "runtime/scheduler/scheduler.h"

bool weft__wakeup_lower(struct weft__monitor_wakeup *wakeup, int64_t time) {
  int64_t due = WEFT__LOAD(&wakeup->due, SEQ_CST);  // pairs with the swap that starts a round
  while (time < due) {
    if (WEFT__CAS(&wakeup->due, &due, time)) return true;
  }
  return false;
}

void weft__wakeup_call(struct weft__monitor_wakeup *wakeup) {
  WEFT__ADD(&wakeup->calls, 1);
  weft__futex_wake(&wakeup->calls, 1);
}

void weft__monitor_call_by(weft_runtime *runtime, int64_t time) {
  struct weft__monitor_wakeup *wakeup = &weft__scheduler_of(runtime)->wakeup;
  if (weft__wakeup_lower(wakeup, time)) weft__wakeup_call(wakeup);
}

void weft__monitor_take_over(weft_runtime *runtime) {
  int64_t now = weft__now();
  WEFT__STORE(&weft__scheduler_of(runtime)->wakeup.progress_at, now, RELAXED);
  weft__monitor_call_by(runtime, now + WEFT__MIN_POLL_GAP);
}
