// The wait of a task that was spawned needing a lease. It follows wait.h, but with no stack: the
// waiter makes the task's record ready, and whoever picks that up carries the wait on.
#ifndef WEFT_RUNTIME_SYNC_NEED_H_
#define WEFT_RUNTIME_SYNC_NEED_H_

#include "runtime/sync/pool.h"
#include "runtime/wait/cancellation.h"

struct weft__need {
  struct weft__waiter waiter;
  struct weft__alarm *cancel_alarm;
  weft_pool *pool;
  struct weft__ticket ticket;
  uint8_t owed;    // signals that it was too late to stop
  bool withdrawn;  // from whatever it could be
};

// Joins the pool's list. Nothing is made ready until the waiter is parked.
weft_status weft__need_begin(struct weft__need *need, weft_pool *pool, weft_scope *scope,
                             struct weft__work *work);

// After a signal. Returns false if the waiter is parked again, for a signal that is on its way.
bool weft__need_end(struct weft__need *need, weft_scope *scope);

// After weft__need_end: whether the pool answered, so that the ticket must be collected.
static inline bool weft__need_was_answered(const struct weft__need *need) {
  return need->owed & WEFT__DONE;
}

#endif
