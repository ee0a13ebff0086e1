#include "runtime/wait.h"

#include <weft/task.h>

#include "runtime/inspect/watch.h"
#include "runtime/ready.h"
#include "runtime/runtime.h"
#include "runtime/scope.h"

// A few times what blocking and being woken costs a thread.
#define THREAD_SPIN (30 * WEFT_MICROSECOND)

static const weft_error expired = {WEFT_TIMED_OUT, 0, "the wait timed out"};

static void park_or_go_on(weft_task *task, void *seen) {
  if (!weft__waiter_try_park(&task->waiter, *(const uint32_t *)seen)) weft__wake(&task->work);
}

// Returns the task's signals, once they include one of `any`.
static uint32_t task_await(weft_task *task, uint32_t any) {
  uint32_t seen;
  while (!((seen = weft__waiter_signals(&task->waiter)) & any)) {
    weft__park(task, park_or_go_on, &seen);
  }
  return seen;
}

void weft__stop_listening(weft_task *task) {
  weft_scope *scope = task->listens_to;
  if (!scope) return;
  task->listens_to = NULL;
  if (weft__event_disarm(&scope->cancelled, task->cancel_alarm)) return;
  task_await(task, WEFT__CANCELLED);
  WEFT__AND(&task->waiter.state, ~(uint32_t)WEFT__CANCELLED);
}

static weft_status listen_to_scope(weft_task *task) {
  weft_scope *scope = task->context->scope;
  if (task->listens_to == scope) return WEFT_OK;
  weft__stop_listening(task);
  WEFT_TRY(weft__scope_listen(scope, &task->waiter, &task->cancel_alarm));
  task->listens_to = scope;
  return WEFT_OK;
}

static weft_status task_wait(weft_task *task, weft_duration timeout) {
  const struct weft__source *source = task->source;
  struct weft__alarm *timer = NULL;
  uint32_t any = WEFT__DONE;
  if (timeout != WEFT_UNINTERRUPTIBLE) {
    WEFT_TRY(weft__scope_why(task->context->scope));
    WEFT_TRY(weft__prepare_to_park(task));
    WEFT_TRY(listen_to_scope(task));
    any |= WEFT__CANCELLED | WEFT__EXPIRED;
  }
  if (timeout < WEFT_FOREVER) {
    uintptr_t target = weft__to_waiter(&task->waiter, WEFT__EXPIRED);
    timer = weft__timer_arm(task->work.group->runtime, timeout, target);
    if (!timer) return &weft__no_memory;
  }
  weft_status status = source->enlist(task->source_arg, &task->waiter);
  uint32_t signals = status ? WEFT__DONE : task_await(task, any);
  if (!(signals & WEFT__DONE)) {
    if (source->withdraw(task->source_arg)) {
      status = signals & WEFT__CANCELLED ? weft__scope_why(task->context->scope) : &expired;
    } else {
      task_await(task, WEFT__DONE);
    }
  }
  if (timer && !weft__alarm_disarm(timer)) task_await(task, WEFT__EXPIRED);
  WEFT__AND(&task->waiter.state, WEFT__CANCELLED);
  return status;
}

static bool thread_await(struct weft__waiter *waiter, int64_t deadline) {
  int64_t now = weft__now(), block_at = now + THREAD_SPIN;
  for (unsigned spins = 0; !weft__waiter_signals(waiter); now = weft__now()) {
    if (now >= deadline) return false;
    if (weft__debug_drive(waiter, 0, deadline)) continue;
    if (now < block_at) {
      weft__relax(&spins);
    } else {
      weft__waiter_block(waiter, 0, deadline);
    }
  }
  return true;
}

static weft_status thread_wait(weft_duration timeout, const struct weft__source *source,
                               void *arg) {
  struct weft__waiter waiter = {0};
  weft_status status = source->enlist(arg, &waiter);
  weft__blocking_count_wait(1);
  if (!status && !thread_await(&waiter, weft__after(weft__now(), timeout))) {
    if (source->withdraw(arg)) {
      status = &expired;
    } else {
      thread_await(&waiter, WEFT__NEVER);
    }
  }
  weft__blocking_count_wait(-1);
  weft__watch_point();
  return status;
}

weft_status weft__wait(weft_task *task, weft_duration timeout, const struct weft__source *source,
                       void *arg) {
  if (timeout <= 0) return WEFT__ERROR(WEFT_BUSY, "the call would have had to wait");
  if (!task) task = weft_task_current();
  if (!task) return thread_wait(timeout, source, arg);
  WEFT__STORE(&task->source, source, RELAXED);
  task->timeout = timeout;
  task->source_arg = arg;
  weft_status status = task_wait(task, timeout);
  WEFT__STORE(&task->source, NULL, RELAXED);
  return status;
}

weft_status weft__wait_check(const weft_task *task, weft_duration timeout) {
  if (timeout <= 0 || timeout == WEFT_UNINTERRUPTIBLE) return WEFT_OK;
  if (!task) task = weft_task_current();
  return task ? weft__scope_why(task->context->scope) : WEFT_OK;
}

static weft_status enlist_nowhere(void *arg, struct weft__waiter *waiter) {
  (void)arg, (void)waiter;
  return WEFT_OK;
}

static bool withdraw_from_nowhere(void *arg) {
  (void)arg;
  return true;
}

weft_status weft_sleep(weft_task *task, weft_duration duration) {
  static const struct weft__source source = {"a timer", enlist_nowhere, withdraw_from_nowhere};
  if (duration <= 0) return weft__wait_check(task, WEFT_FOREVER);
  weft_status status = weft__wait(task, weft__min(duration, WEFT_FOREVER), &source, NULL);
  return status == &expired ? WEFT_OK : status;
}
