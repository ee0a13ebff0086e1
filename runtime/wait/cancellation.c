#include "runtime/wait/cancellation.h"

#include <stdlib.h>
#include <weft/task.h>

#include "runtime/scheduler/fiber.h"
#include "runtime/wait/timers.h"

const weft_error weft__cancelled = {WEFT_CANCELLED, 0, "cancelled"};
static const weft_error timed_out = {WEFT_TIMED_OUT, 0, "the scope's timeout passed"};

static void record(weft_scope *scope, weft_status status) {
  weft_status none = WEFT_OK;
  WEFT__CAS(&scope->status, &none, status);
}

static void cancel(weft_scope *scope, weft_status why) {
  record(scope, why);
  weft_event_set(&scope->cancelled, why);
}

void weft__scope_cancel(weft_scope *scope) {
  cancel(scope, &weft__cancelled);
}

struct weft__alarm *weft__scope_hear(weft_scope *scope, uint32_t signal) {
  weft_status why = signal == WEFT__EXPIRED ? &timed_out : &weft__cancelled;
  if (signal == WEFT__CANCELLED) weft__event_peek(scope->outer, &why);
  record(scope, why);
  struct weft__alarm *alarms = NULL;
  weft__event_close(&scope->cancelled, why, &alarms);
  WEFT__OR(&scope->heard, signal);
  return alarms;
}

void weft__scope_await_hearing(const weft_scope *scope, uint32_t signal) {
  // Pairs with weft__scope_hear, which is a few instructions from its end.
  for (unsigned spins = 0; !(WEFT__LOAD(&scope->heard, ACQUIRE) & signal);) weft__relax(&spins);
}

weft_status weft__scope_open(weft_scope *scope, weft_runtime *runtime, weft_event *outer,
                             weft_duration timeout) {
  *scope = (weft_scope){.outer = outer, .pending = 1};
  if (timeout < 0) cancel(scope, &timed_out);
  if (timeout <= 0 || timeout >= WEFT_FOREVER) return WEFT_OK;
  scope->timer = weft__timer_arm(runtime, timeout, weft__to_scope(scope, WEFT__EXPIRED));
  return scope->timer ? WEFT_OK : &weft__no_memory;
}

weft_status weft__scope_close(weft_scope *scope) {
  if (scope->timer && !weft__alarm_disarm(scope->timer))
    weft__scope_await_hearing(scope, WEFT__EXPIRED);
  if (scope->link && !weft__event_disarm(scope->outer, scope->link)) {
    weft__scope_await_hearing(scope, WEFT__CANCELLED);
  }
  weft_status status = WEFT__LOAD(&scope->status, ACQUIRE);  // pairs with record
  return status ? status : weft__scope_why(scope);
}

weft_status weft__scope_link(weft_scope *scope) {
  if (!scope->outer || WEFT__LOAD(&scope->link, RELAXED)) return WEFT_OK;
  struct weft__alarm *none = NULL;
  struct weft__alarm *link = weft__alarm_create(weft__to_scope(scope, WEFT__CANCELLED));
  if (!link) return &weft__no_memory;
  if (WEFT__CAS(&scope->link, &none, link)) {
    weft__event_arm(scope->outer, link);
  } else {
    free(link);
  }
  return WEFT_OK;
}

weft_status weft__scope_listen(weft_scope *scope, struct weft__waiter *waiter,
                               struct weft__alarm **alarm) {
  WEFT_TRY(weft__scope_link(scope));
  *alarm = weft__alarm_create(weft__to_waiter(waiter, WEFT__CANCELLED));
  if (!*alarm) return &weft__no_memory;
  weft__event_arm(&scope->cancelled, *alarm);
  return WEFT_OK;
}

void weft__scope_fail(weft_scope *scope, weft_status status) {
  if (!status) return;
  record(scope, status);
  if (!scope->keep_going) weft_event_set(&scope->cancelled, &weft__cancelled);
}

void weft_cancel(weft_task *task) {
  weft__scope_cancel(weft__context_of(task)->scope);
}

weft_status weft_cancelled(const weft_task *task) {
  return weft__scope_why(weft__context_of(task)->scope);
}
