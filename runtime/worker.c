#include "runtime/worker.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/task.h>

#include "runtime/forks.h"
#include "runtime/hooks.h"
#include "runtime/inspect/deadlock.h"
#include "runtime/inspect/overflow.h"
#include "runtime/inspect/watch.h"
#include "runtime/join.h"
#include "runtime/lend.h"
#include "runtime/preempt.h"
#include "runtime/ready.h"
#include "runtime/runtime.h"
#include "runtime/search.h"
#include "runtime/sleep.h"
#include "runtime/spawned.h"
#include "runtime/worker_index.h"

// How long unstarted work waits for a parked task to end and free a stack.
#define STACK_PATIENCE WEFT_SECOND

// The barrier is there for the same reason as in weft__errno.
__attribute__((noinline)) struct weft__thread *weft__this_thread(void) {
  static _Thread_local struct weft__thread thread;
  __asm__ volatile("" ::: "memory");
  return &thread;
}

weft_task *weft_task_current(void) {
  const struct weft__worker *worker = weft__this_thread()->worker;
  struct weft__fiber *fiber = worker ? worker->running : NULL;
  return fiber && fiber->context ? weft__first_free_slot(fiber) : NULL;
}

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
  weft__watch_task(fiber, WEFT__TRACE_PARK);
  leave(fiber, to, then, arg);
  weft__set_rank(fiber->worker, fiber->context->rank);
  weft__watch_task(fiber, WEFT__TRACE_RESUME);
}

void weft__suspend(weft_task *task, weft__after_leaving then, void *arg) {
  struct weft__fiber *fiber = weft__fiber_of(task), *to = take_joiner(fiber);
  struct weft__worker *worker = fiber->worker;
  weft__forks_queue(task);
  fiber->work.rank = fiber->context->rank;
  fiber->ready_waits = 0;
  WEFT__STORE(&worker->parks, worker->parks + 1, RELAXED);
  if (worker->is_guest) weft__lookout_arm(worker->runtime);
  step_off(fiber, to || worker->is_guest ? to : weft__spare_take(worker), then, arg);
}

// What a task takes along when it leaves its thread.
struct luggage {
  struct weft__locals locals;
  struct weft__hook_state hooks;
};

static void pack(weft_task *task, struct luggage *luggage) {
  weft__locals_take(&luggage->locals, weft__worker_of(task)->group->modes);
  weft__hooks_park(task, &luggage->hooks);
}

static void unpack(weft_task *task, const struct luggage *luggage) {
  weft__hooks_resume(task, &luggage->hooks);
  weft__locals_put(&luggage->locals);
}

void weft__park(weft_task *task, weft__after_leaving then, void *arg) {
  struct luggage luggage;
  pack(task, &luggage);
  weft__suspend(task, then, arg);
  unpack(task, &luggage);
}

void weft__help_with(weft_task *task, struct weft__work *job) {
  struct weft__fiber *fiber = weft__fiber_of(task), *helper = weft__spare_take(fiber->worker);
  struct luggage luggage;
  pack(task, &luggage);
  fiber->worker->assigned = job;
  helper->joiner = fiber;
  step_off(fiber, helper, NULL, NULL);
  unpack(task, &luggage);
}

static struct weft__work *next_work(const struct weft__fiber *fiber) {
  struct weft__worker *worker = fiber->worker;
  if (!worker->is_guest && !fiber->joiner) return weft__find_work(worker);
  struct weft__work *work = worker->assigned;
  worker->assigned = NULL;
  return work;
}

static void become_spare(struct weft__fiber *fiber, void *worker) {
  weft__spare_put(worker, fiber);
}

void weft__worker_loop(struct weft__stack *stack) {
  weft__stack_begin(stack);
  struct weft__fiber *fiber = WEFT__CONTAINER(stack, struct weft__fiber, stack);
  finish_handover(fiber->worker);
  for (;;) {
    struct weft__work *work = fiber->origin = next_work(fiber);
    if (!work || work->kind == WEFT__RESUMED) {
      leave(fiber, work ? fiber_of(work) : take_joiner(fiber), become_spare, fiber->worker);
    } else if (weft__is_job(work)) {
      weft__job_run(fiber, work);
    } else {
      weft__spawned_run(fiber, WEFT__CONTAINER(work, struct weft__spawned, work));
    }
  }
}

void weft__abandon(struct weft__work *work) {
  if (weft__is_job(work)) {
    weft__job_abandon(work);
  } else {
    weft__spawned_skip(WEFT__CONTAINER(work, struct weft__spawned, work), &weft__no_stack);
  }
}

void weft__exit_child(void) {
  fputs("weft: a task went on in the child of its fork(), which must call exec or _exit\n", stderr);
  _exit(EXIT_FAILURE);
}

// An outside thread has a caller to give an error to.
void weft__end_in_child(struct weft__fiber *fiber) {
  if (fiber->worker->is_guest && !fiber->worker->runtime->debug) leave(fiber, NULL, NULL, NULL);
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

__attribute__((constructor)) static void watch_forks(void) {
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
    weft__abandon(work);
  } else {
    weft__enqueue(work, WEFT__FRESH);
    weft__nap(WEFT_MILLISECOND);
  }
}

void *weft__worker_main(void *arg) {
  struct weft__worker *worker = arg;
  *weft__this_thread() = (struct weft__thread){worker, worker->runtime};
  char signal_stack[WEFT__SIGNAL_STACK_SIZE];
  bool owns_signal_stack = weft__signal_stack_begin(signal_stack);
  weft__set_modes(worker->group->modes);
  weft__group_enter(worker->group);
  weft__wait_for_wake(worker);
  weft__watch_worker(worker, WEFT__TRACE_WAKE, NULL);
  worker->searching = true;
  for (int64_t stalled_since = 0; !weft__worker_is_ending(worker);) {
    struct weft__fiber *spare = weft__spare_take(worker);
    if (spare) {
      stalled_since = 0;
      weft__worker_enter(worker, spare);
    } else {
      serve_without_stack(worker, &stalled_since);
    }
  }
  weft__group_leave(worker->group);
  if (owns_signal_stack) weft__signal_stack_end();
  if (worker->retired) weft__worker_vacate(worker);
  return NULL;
}
