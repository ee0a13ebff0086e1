// Running a scope, and ending it when its last child does.
#include "runtime/scheduler/forks.h"
#include "runtime/scheduler/group.h"
#include "runtime/scheduler/preempt.h"
#include "runtime/scheduler/probes.h"
#include "runtime/task/spawned.h"
#include "runtime/task/task.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/wait.h"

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
  if (options->priority) context.priority = weft__priority_index(options->priority);
  const struct weft__mark mark = weft__job_begin(task);

  // A fork takes its context when it is published, so the private ones must go first. And thieves
  // take a fiber's open forks to have its priority.
  if (context.priority == outer->priority) {
    weft__forks_publish(task);
  } else {
    weft__forks_queue(task);
  }
  weft__set_context(fiber, &context);
  weft__set_priority(fiber->worker, context.priority);
  weft_status status = body(task, arg);
  weft__end_if_in_child(fiber);
  weft__scope_fail(scope, status);
  if (status) weft__claims_release_since(task, mark.serial);
  if (fiber->listens_to == scope) weft__stop_listening(task);
  weft__set_context(fiber, outer);
  weft__set_priority(fiber->worker, outer->priority);
  weft__probe();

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
      weft__scope_fail(&scope, &weft__no_memory);
      return weft__scope_close(&scope);
    }
    weft__event_arm(options->cancel, alarm);
  }
  run_body(task, &scope, body, arg, options);
  if (alarm && !weft__event_disarm(options->cancel, alarm))
    weft__scope_await_hearing(&scope, WEFT__DONE);
  return weft__scope_close(&scope);
}
