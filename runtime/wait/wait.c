#include "runtime/wait/wait.h"

#include <weft/task.h>

#include "runtime/scheduler/current.h"
#include "runtime/scheduler/driver.h"
#include "runtime/scheduler/preempt.h"
#include "runtime/scheduler/probes.h"
#include "runtime/scheduler/ready.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/scheduler/sleep.h"
#include "runtime/wait/blocking.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/timers.h"

// A few times what blocking and being woken costs a thread.
#define THREAD_SPIN (30 * WEFT_MICROSECOND)

// Enough that yielding adds a few nanoseconds to each.
enum { READY_WAITS_PER_YIELD = 64 };

static const weft_error expired = {WEFT_TIMED_OUT, 0, "the wait timed out"};

static void park_or_go_on(struct weft__fiber *fiber, void *seen) {
  if (!weft__waiter_try_park(&fiber->waiter, *(const uint32_t *)seen)) weft__wake(&fiber->work);
}

// Returns the task's signals, once they include one of `any`.
static uint32_t task_await(weft_task *task, uint32_t any) {
  uint32_t seen;
  while (!((seen = weft__waiter_signals(&weft__fiber_of(task)->waiter)) & any)) {
    weft__park(task, park_or_go_on, &seen);
  }
  return seen;
}

void weft__stop_listening(weft_task *task) {
  struct weft__fiber *fiber = weft__fiber_of(task);
  weft_scope *scope = fiber->listens_to;
  if (!scope) return;
  fiber->listens_to = NULL;
  if (weft__event_disarm(&scope->cancelled, fiber->cancel_alarm)) return;
  task_await(task, WEFT__CANCELLED);
  WEFT__AND(&fiber->waiter.state, ~(uint32_t)WEFT__CANCELLED);
}

static weft_status listen_to_scope(weft_task *task) {
  struct weft__fiber *fiber = weft__fiber_of(task);
  weft_scope *scope = fiber->context->scope;
  if (fiber->listens_to == scope) return WEFT_OK;
  weft__stop_listening(task);
  WEFT_TRY(weft__scope_listen(scope, &fiber->waiter, &fiber->cancel_alarm));
  fiber->listens_to = scope;
  return WEFT_OK;
}

static weft_status task_wait(weft_task *task, weft_duration timeout) {
  struct weft__fiber *fiber = weft__fiber_of(task);
  const struct weft__source *source = fiber->source;
  struct weft__alarm *timer = NULL;
  uint32_t any = WEFT__DONE;
  if (timeout != WEFT_UNINTERRUPTIBLE) {
    WEFT_TRY(weft__scope_why(fiber->context->scope));
    WEFT_TRY(weft__prepare_to_park(task));
    WEFT_TRY(listen_to_scope(task));
    any |= WEFT__CANCELLED | WEFT__EXPIRED;
  }
  if (timeout < WEFT_FOREVER) {
    uintptr_t target = weft__to_waiter(&fiber->waiter, WEFT__EXPIRED);
    timer = weft__timer_arm(fiber->work.group->runtime, timeout, target);
    if (!timer) return &weft__no_memory;
  }
  weft_status status = source->enlist(fiber->source_arg, &fiber->waiter);
  uint32_t signals = status ? WEFT__DONE : task_await(task, any);
  if (!(signals & WEFT__DONE)) {
    if (source->withdraw(fiber->source_arg)) {
      status = signals & WEFT__CANCELLED ? weft__scope_why(fiber->context->scope) : &expired;
    } else {
      task_await(task, WEFT__DONE);
    }
  }
  if (timer && !weft__alarm_disarm(timer)) task_await(task, WEFT__EXPIRED);
  WEFT__AND(&fiber->waiter.state, WEFT__CANCELLED);
  return status;
}

static bool thread_await(struct weft__waiter *waiter, int64_t deadline) {
  int64_t now = weft__now(), block_at = now + THREAD_SPIN;
  for (unsigned spins = 0; !weft__waiter_signals(waiter); now = weft__now()) {
    if (now >= deadline) return false;
    if (weft__try_drive(waiter, 0, deadline)) continue;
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
  weft__probe();
  return status;
}

weft_status weft__wait(weft_task *task, weft_duration timeout, const struct weft__source *source,
                       void *arg) {
  if (timeout <= 0) return WEFT__ERROR(WEFT_BUSY, "the call would have had to wait");
  WEFT_TRY(weft__resolve(&task));
  if (!task) return thread_wait(timeout, source, arg);
  struct weft__fiber *fiber = weft__fiber_of(task);
  WEFT__STORE(&fiber->source, source, RELAXED);
  fiber->timeout = timeout;
  fiber->source_arg = arg;
  weft_status status = task_wait(task, timeout);
  WEFT__STORE(&fiber->source, NULL, RELAXED);
  return status;
}

static bool owes_a_yield(weft_task *task) {
  struct weft__fiber *fiber = weft__fiber_of(task);
  struct weft__worker *worker = fiber->worker;
  if (WEFT__LOAD(&worker->requests, RELAXED) & WEFT__YIELD && weft__forks_answer(task) &&
      weft__is_outranked(worker)) {
    return true;
  }
  if (++fiber->ready_waits % READY_WAITS_PER_YIELD) return false;
  if (!worker->group->worker_count) return true;
  return !weft__has_free_worker(worker->group) &&
         (weft__has_own_work(worker) ||
          weft__best_queued_priority(worker->group) < WEFT__PRIORITIES);
}

weft_status weft__wait_begin(weft_task *task, weft_duration timeout) {
  if (!task || timeout <= 0) return WEFT_OK;
  if (owes_a_yield(task) && !weft__fiber_of(task)->cannot_wait && !weft__prepare_to_park(task)) {
    weft__requeue(task, weft_task_group(task));
  }
  return timeout == WEFT_UNINTERRUPTIBLE ? WEFT_OK : weft__scope_why(weft__context_of(task)->scope);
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
  WEFT_TRY(weft__resolve(&task));
  if (duration <= 0) return weft__wait_begin(task, WEFT_FOREVER);
  weft_status status = weft__wait(task, weft__min(duration, WEFT_FOREVER), &source, NULL);
  return status == &expired ? WEFT_OK : status;
}
