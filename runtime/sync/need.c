#include "runtime/sync/need.h"

#include <stdlib.h>

weft_status weft__need_begin(struct weft__need *need, weft_pool *pool, weft_scope *scope,
                             struct weft__work *work) {
  *need = (struct weft__need){.waiter = {0, work}, .pool = pool};
  // Whatever can fail comes before the list, where a grant could not be taken back.
  WEFT_TRY(weft__scope_link(scope));
  struct weft__alarm *alarm = weft__alarm_create(weft__to_waiter(&need->waiter, WEFT__CANCELLED));
  if (!alarm) return &weft__no_memory;
  weft_status status = weft__pool_enlist(pool, work->priority, &need->waiter, &need->ticket);
  if (status || weft__waiter_signals(&need->waiter)) {
    free(alarm);
  } else {
    need->cancel_alarm = alarm;
    weft__event_arm(&scope->cancelled, alarm);
  }
  return status;
}

bool weft__need_end(struct weft__need *need, weft_scope *scope) {
  if (!need->withdrawn) {
    need->withdrawn = true;
    if (weft__waiter_signals(&need->waiter) & WEFT__DONE ||
        !weft__pool_withdraw(need->pool, &need->ticket)) {
      need->owed |= WEFT__DONE;
    }
    if (need->cancel_alarm && !weft__event_disarm(&scope->cancelled, need->cancel_alarm)) {
      need->owed |= WEFT__CANCELLED;
    }
  }
  for (;;) {
    uint32_t seen = weft__waiter_signals(&need->waiter);
    if ((seen & need->owed) == need->owed) return true;
    if (weft__waiter_try_park(&need->waiter, seen)) return false;
  }
}
