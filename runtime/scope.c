#include "runtime/scope.h"

#include <stdlib.h>

#include "runtime/forks.h"
#include "runtime/group.h"
#include "runtime/inspect/watch.h"
#include "runtime/preempt.h"
#include "runtime/spawned.h"
#include "runtime/task.h"
#include "runtime/timers.h"
#include "runtime/wait.h"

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

static void await_hearing(const weft_scope *scope, uint32_t signal) {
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
  if (scope->timer && !weft__alarm_disarm(scope->timer)) await_hearing(scope, WEFT__EXPIRED);
  if (scope->link && !weft__event_disarm(scope->outer, scope->link)) {
    await_hearing(scope, WEFT__CANCELLED);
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

// Only a holder can add a hold, so the answer cannot go out of date.
static bool is_last_hold(const weft_scope *scope) {
  return WEFT__LOAD(&scope->pending, ACQUIRE) == 1;  // pairs with the other holders' drops
}

weft_scope *weft_scope_hold(weft_task *task) {
  weft__scope_hold(weft__context_of(task)->scope);
  return weft__context_of(task)->scope;
}

// Ending a task's own scope drops a hold on its parent's, and so on up.
void weft_scope_drop(weft_scope *scope, weft_status status) {
  while (scope) {
    weft__scope_fail(scope, status);
    if (!is_last_hold(scope) && WEFT__ADD(&scope->pending, -1) != 1) return;
    if (scope->opener) {
      weft__waiter_signal(scope->opener, WEFT__DONE);
      return;
    }
    status = weft__scope_close(scope);
    scope = weft__spawned_end(scope, status);
  }
}

static weft_status enlist(void *arg, struct weft__waiter *waiter) {
  weft_scope *scope = arg;
  scope->opener = waiter;
  weft_scope_drop(scope, WEFT_OK);
  return WEFT_OK;
}

static void run_body(weft_task *task, weft_scope *scope, weft_fn body, void *arg,
                     const weft_scope_options *options) {
  static const struct weft__source children = {"its scope's children", enlist, NULL};
  struct weft__fiber *fiber = weft__fiber_of(task);
  const struct weft__context *outer = fiber->context;
  struct weft__context context = *outer;
  context.scope = scope;
  context.catcher = NULL;
  if (options->local) context.local = options->local;
  if (options->priority) context.rank = weft__rank_of(options->priority);
  const struct weft__mark mark = weft__job_begin(task);

  // A fork takes its context when it is published, so the private ones must go first. And thieves
  // take a fiber's open forks to have its rank.
  if (context.rank == outer->rank) {
    weft__forks_publish(task);
  } else {
    weft__forks_queue(task);
  }
  weft__set_context(fiber, &context);
  weft__set_rank(fiber->worker, context.rank);
  weft_status status = body(task, arg);
  weft__end_if_in_child(fiber);
  weft__scope_fail(scope, status);
  if (status) weft__claims_release_since(task, mark.serial);
  if (fiber->listens_to == scope) weft__stop_listening(task);
  weft__set_context(fiber, outer);
  weft__set_rank(fiber->worker, outer->rank);
  weft__watch_point();

  if (!is_last_hold(scope)) weft__wait(task, WEFT_UNINTERRUPTIBLE, &children, scope);
  weft__job_end(task, mark, WEFT_OK);
}

weft_status weft_scope_run(weft_task *task, weft_fn body, void *arg,
                           const weft_scope_options *options) {
  static const weft_scope_options defaults;
  if (!options) options = &defaults;
  if (!task || !body) return WEFT__ERROR(WEFT_INVALID, "weft_scope_run: task or body is NULL");
  WEFT_TRY(weft__check_task(task));
  WEFT_TRY(weft__check_priority(options->priority));
  weft_scope scope, *outer = options->shielded ? NULL : weft__context_of(task)->scope;
  if (outer) WEFT_TRY(weft__scope_link(outer));
  WEFT_TRY(weft__scope_open(&scope, weft_task_runtime(task), outer ? &outer->cancelled : NULL,
                            options->timeout));
  scope.keep_going = options->keep_going;

  struct weft__alarm *alarm = NULL;
  if (options->cancel) {
    alarm = weft__alarm_create(weft__to_scope(&scope, WEFT__DONE));
    if (!alarm) {
      record(&scope, &weft__no_memory);
      return weft__scope_close(&scope);
    }
    weft__event_arm(options->cancel, alarm);
  }
  run_body(task, &scope, body, arg, options);
  if (alarm && !weft__event_disarm(options->cancel, alarm)) await_hearing(&scope, WEFT__DONE);
  return weft__scope_close(&scope);
}

void weft_cancel(weft_task *task) {
  weft__scope_cancel(weft__context_of(task)->scope);
}

weft_status weft_cancelled(const weft_task *task) {
  return weft__scope_why(weft__context_of(task)->scope);
}
