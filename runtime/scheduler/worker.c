#include "runtime/scheduler/worker.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/task.h>

#include "runtime/scheduler/current.h"
#include "runtime/scheduler/forks.h"
#include "runtime/scheduler/hooks.h"
#include "runtime/scheduler/lend.h"
#include "runtime/scheduler/preempt.h"
#include "runtime/scheduler/probes.h"
#include "runtime/scheduler/ready.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/scheduler/search.h"
#include "runtime/scheduler/sleep.h"
#include "runtime/scheduler/worker_index.h"

// How long unstarted work waits for a parked task to end and free a stack.
#define STACK_PATIENCE WEFT_SECOND

static struct weft__fiber *fiber_of(struct weft__work *work) {
  return WEFT__CONTAINER(work, struct weft__fiber, work);
}

// Requests may have come while another fiber ran, so the new one's first fork looks for them.
static void switch_to(struct weft__worker *worker, struct weft__stack *from,
                      struct weft__fiber *to) {
  if (to) {
    to->worker = worker;
    WEFT__STORE(&to->work.group, worker->group, RELAXED);
    WEFT__STORE(&to->signal, 1, RELAXED);
  }
  WEFT__STORE(&worker->running, to, RELEASE);  // pairs with weft__running_on
  weft__stack_switch(from, to ? &to->stack : &worker->own_stack);
}

static void finish_handover(struct weft__worker *worker) {
  struct weft__handover handover = worker->handover;
  worker->handover.fiber = NULL;
  if (handover.fiber) handover.then(handover.fiber, handover.arg);
}

// `to` is NULL for the thread's own stack.
static void leave(struct weft__fiber *fiber, struct weft__fiber *to, weft__after_leaving then,
                  void *arg) {
  struct weft__worker *worker = fiber->worker;
  worker->handover = (struct weft__handover){then ? fiber : NULL, then, arg};
  switch_to(worker, &fiber->stack, to);
  finish_handover(fiber->worker);
}

void weft__worker_enter(struct weft__worker *worker, struct weft__fiber *fiber) {
  switch_to(worker, &worker->own_stack, fiber);
  finish_handover(worker);
}

static struct weft__fiber *take_joiner(struct weft__fiber *fiber) {
  struct weft__fiber *joiner = fiber->joiner;
  fiber->joiner = NULL;
  return joiner;
}

static void step_off(struct weft__fiber *fiber, struct weft__fiber *to, weft__after_leaving then,
                     void *arg) {
  weft__index_release(fiber->worker);
  weft__probe_task(fiber, WEFT__TRACE_PARK);
  leave(fiber, to, then, arg);
  weft__set_priority(fiber->worker, fiber->context->priority);
  weft__probe_task(fiber, WEFT__TRACE_RESUME);
}

void weft__suspend(weft_task *task, weft__after_leaving then, void *arg) {
  struct weft__fiber *fiber = weft__fiber_of(task), *to = take_joiner(fiber);
  struct weft__worker *worker = fiber->worker;
  weft__forks_queue(task);
  fiber->work.priority = fiber->context->priority;
  fiber->ready_waits = 0;
  WEFT__STORE(&worker->parks, worker->parks + 1, RELAXED);
  if (worker->is_guest) weft__probes_of(worker->runtime)->on_idle(worker->runtime);
  step_off(fiber, to || worker->is_guest ? to : weft__fiber_take(worker), then, arg);
}

// What a task takes along when it leaves its thread.
struct carried {
  struct weft__locals locals;
  struct weft__hook_state hooks;
};

static void pack(weft_task *task, struct carried *carried) {
  weft__locals_take(&carried->locals, weft__worker_of(task)->group->modes);
  weft__hooks_park(task, &carried->hooks);
}

static void unpack(weft_task *task, const struct carried *carried) {
  weft__hooks_resume(task, &carried->hooks);
  weft__locals_put(&carried->locals);
}

void weft__park(weft_task *task, weft__after_leaving then, void *arg) {
  struct carried carried;
  pack(task, &carried);
  weft__suspend(task, then, arg);
  unpack(task, &carried);
}

void weft__help_with(weft_task *task, struct weft__work *job) {
  struct weft__fiber *fiber = weft__fiber_of(task), *helper = weft__fiber_take(fiber->worker);
  struct carried carried;
  pack(task, &carried);
  fiber->worker->assigned = job;
  helper->joiner = fiber;
  step_off(fiber, helper, NULL, NULL);
  unpack(task, &carried);
}

static struct weft__work *next_work(const struct weft__fiber *fiber) {
  struct weft__worker *worker = fiber->worker;
  if (!worker->is_guest && !fiber->joiner) return weft__find_work(worker);
  struct weft__work *work = worker->assigned;
  worker->assigned = NULL;
  return work;
}

static void become_free(struct weft__fiber *fiber, void *worker) {
  weft__fiber_put(worker, fiber);
}

void weft__worker_loop(struct weft__stack *stack) {
  weft__stack_begin(stack);
  struct weft__fiber *fiber = WEFT__CONTAINER(stack, struct weft__fiber, stack);
  finish_handover(fiber->worker);
  const struct weft__work_calls *calls = &weft__scheduler_of(fiber->worker->runtime)->calls;
  for (;;) {
    struct weft__work *work = fiber->origin = next_work(fiber);
    if (!work || work->kind == WEFT__RESUMED) {
      leave(fiber, work ? fiber_of(work) : take_joiner(fiber), become_free, fiber->worker);
    } else {
      calls->run(fiber, work);
    }
  }
}

void weft__exit_child(void) {
  fputs("weft: a task went on in the child of its fork(), which must call exec or _exit\n", stderr);
  _exit(EXIT_FAILURE);
}

// An outside thread has a caller to give an error to.
void weft__end_in_child(struct weft__fiber *fiber) {
  if (fiber->worker->is_guest && fiber->worker->group->takes_guests) leave(fiber, NULL, NULL, NULL);
  weft__exit_child();
}

// The child's one thread is an outside thread, whichever stack it is on.
static void become_outsider(void) {
  struct weft__thread *thread = weft__this_thread();
  struct weft__fiber *fiber = thread->worker ? thread->worker->running : NULL;
  *thread = (struct weft__thread){0};
  if (!fiber) return;
  fiber->extent = 0;
  weft__forks_poison(fiber);
}

__attribute__((constructor)) static void register_fork_handler(void) {
  pthread_atfork(NULL, NULL, become_outsider);
}

// With no stack to run the loop on, a worker can still resume parked tasks, which free theirs when
// they end. If none has for a while, they must be waiting for the unstarted work, so that fails.
static void serve_without_stack(struct weft__worker *worker, int64_t *stalled_since) {
  struct weft__work *work = weft__find_work(worker);
  if (!work) return;
  if (work->kind == WEFT__RESUMED) {
    *stalled_since = 0;
    weft__worker_enter(worker, fiber_of(work));
    return;
  }
  int64_t now = weft__now();
  if (!*stalled_since) *stalled_since = now;
  if (now - *stalled_since > STACK_PATIENCE) {
    weft__scheduler_of(worker->runtime)->calls.abandon(work);
  } else {
    weft__enqueue(work, WEFT__FRESH);
    weft__nap(WEFT_MILLISECOND);
  }
}

void *weft__worker_main(void *arg) {
  struct weft__worker *worker = arg;
  *weft__this_thread() = (struct weft__thread){worker, worker->runtime};
  char signal_stack[WEFT__SIGNAL_STACK_SIZE];
  const struct weft__probes *probes = weft__probes_of(worker->runtime);
  bool owns_signal_stack = probes->on_thread_start(signal_stack);
  weft__set_modes(worker->group->modes);
  weft__group_enter(worker->group);
  weft__wait_for_wake(worker);
  weft__probe_worker(worker, WEFT__TRACE_WAKE, NULL);
  worker->searching = true;
  for (int64_t stalled_since = 0; !weft__worker_is_ending(worker);) {
    struct weft__fiber *fiber = weft__fiber_take(worker);
    if (fiber) {
      stalled_since = 0;
      weft__worker_enter(worker, fiber);
    } else {
      serve_without_stack(worker, &stalled_since);
    }
  }
  weft__group_leave(worker->group);
  if (owns_signal_stack) probes->on_thread_end();
  if (worker->retired) weft__worker_vacate(worker);
  return NULL;
}

static void enqueue_in(struct weft__fiber *fiber, void *group) {
  WEFT__STORE(&fiber->work.group, (weft_group *)group, RELAXED);
  weft__enqueue(&fiber->work, WEFT__FRESH);
}

void weft__requeue(weft_task *task, weft_group *group) {
  weft__park(task, enqueue_in, group);
}
