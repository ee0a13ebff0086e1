// A scope counts what must end before it does, and keeps the first error. Its `cancelled` event
// follows the outer scope's through an alarm, the link. Most scopes never need one: looking at both
// events is enough until something waits in the scope, or opens another inside it.
#ifndef WEFT_RUNTIME_WAIT_CANCELLATION_H_
#define WEFT_RUNTIME_WAIT_CANCELLATION_H_

#include <weft/hooks.h>

#include "runtime/wait/event.h"

struct weft_scope {
  weft_event cancelled;  // its status says why
  weft_event *outer;     // NULL if the scope is shielded
  struct weft__alarm *link;
  struct weft__alarm *timer;
  struct weft__waiter *opener;  // NULL if the scope is a spawned task's own
  weft_status status;
  int64_t pending;
  uint32_t heard;  // signals whose senders have finished with the scope
  bool keep_going;
  uint8_t deadline_memo;  // written by snapshots alone
};

extern const weft_error weft__cancelled;

// The scope starts with one hold. `outer` must be linked, and `timeout` is zero for none.
weft_status weft__scope_open(weft_scope *scope, weft_runtime *runtime, weft_event *outer,
                             weft_duration timeout);
// Returns the scope's result. Nothing is pending.
weft_status weft__scope_close(weft_scope *scope);

weft_status weft__scope_link(weft_scope *scope);

// Arms `*alarm` on the scope's `cancelled` event, to give `waiter` WEFT__CANCELLED.
weft_status weft__scope_listen(weft_scope *scope, struct weft__waiter *waiter,
                               struct weft__alarm **alarm);

// The caller already has a hold.
static inline void weft__scope_hold(weft_scope *scope) {
  WEFT__ADD(&scope->pending, 1);
}

// WEFT_OK, or why the scope is cancelled.
static inline weft_status weft__scope_why(const weft_scope *scope) {
  weft_status why = WEFT_OK;
  if (!weft__event_peek(&scope->cancelled, &why) && scope->outer) {
    weft__event_peek(scope->outer, &why);
  }
  return why;
}

// Counts `status`, unless it is WEFT_OK, as a child's error.
void weft__scope_fail(weft_scope *scope, weft_status status);
void weft__scope_cancel(weft_scope *scope);

// Cancels the scope for one of its alarms: WEFT__CANCELLED from the link, WEFT__EXPIRED from the
// timer, or WEFT__DONE from the user's event. Returns the alarms that must ring in turn.
struct weft__alarm *weft__scope_hear(weft_scope *scope, uint32_t signal);

// Waits for weft__scope_hear to finish with a signal that could not be disarmed.
void weft__scope_await_hearing(const weft_scope *scope, uint32_t signal);

#endif
