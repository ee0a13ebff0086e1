#include "runtime/worker.h"

#include <weft/task.h>

#include "runtime/forks.h"
#include "runtime/group.h"
#include "runtime/hooks.h"
#include "runtime/inspect/deadlock.h"
#include "runtime/inspect/overflow.h"
#include "runtime/inspect/watch.h"
#include "runtime/join.h"
#include "runtime/ready.h"
#include "runtime/search.h"
#include "runtime/sleep.h"
#include "runtime/spares.h"
#include "runtime/spawned.h"

// How long unstarted work waits for a parked task to end and free a stack.
#define STACK_PATIENCE WEFT_SECOND

// The barrier is there for the same reason as in weft__errno.
__attribute__((noinline)) struct weft__thread *weft__this_thread(void) {
  static _Thread_local struct weft__thread thread;
  __asm__ volatile("" ::: "memory");
  return &thread;
}

weft_task *weft_task_current(void) {
  struct weft__worker *worker = weft__this_thread()->worker;
  return worker && worker->running && worker->running->context ? worker->running : NULL;
}

static weft_task *task_of(struct weft__work *work) {
  return WEFT__CONTAINER(work, weft_task, work);
}

static void switch_to(struct weft__worker *worker, struct weft__fiber *from, weft_task *to) {
  WEFT__STORE(&worker->running, to, RELAXED);
  if (to) {
    to->head.forks = &worker->forks;
    WEFT__STORE(&to->work.group, worker->group, RELAXED);
  }
  weft__fiber_switch(from, to ? &to->fiber : &worker->home);
}

static void finish_handover(struct weft__worker *worker) {
  struct weft__handover handover = worker->handover;
  worker->handover.task = NULL;
  if (handover.task) handover.then(handover.task, handover.arg);
}

// `to` is NULL for the thread's own stack.
static void leave(weft_task *task, weft_task *to, weft__after_leaving then, void *arg) {
  struct weft__worker *worker = weft__worker_of(task);
  worker->handover = (struct weft__handover){task, then, arg};
  switch_to(worker, &task->fiber, to);
  finish_handover(weft__worker_of(task));
}

void weft__worker_enter(struct weft__worker *worker, weft_task *task) {
  switch_to(worker, &worker->home, task);
  finish_handover(worker);
}

void weft__suspend(weft_task *task, weft__after_leaving then, void *arg) {
  struct weft__worker *worker = weft__worker_of(task);
  weft__forks_publish(worker);
  task->work.rank = task->context->rank;
  WEFT__STORE(&worker->parks, worker->parks + 1, RELAXED);
  weft__watch_task(task, WEFT__TRACE_PARK);
  if (worker->is_seat) weft__lookout_arm(worker->runtime);
  leave(task, worker->is_seat ? NULL : weft__spare_take(worker), then, arg);
  weft__watch_task(task, WEFT__TRACE_RESUME);
}

void weft__park(weft_task *task, weft__after_leaving then, void *arg) {
  struct weft__locals locals;
  struct weft__hook_state hooks;
  weft__locals_take(&locals);
  weft__hooks_park(task, &hooks);
  weft__suspend(task, then, arg);
  weft__hooks_resume(task, &hooks);
  weft__locals_put(&locals);
}

static struct weft__work *next_work(struct weft__worker *worker) {
  if (!worker->is_seat) return weft__find_work(worker);
  struct weft__work *work = worker->assigned;
  worker->assigned = NULL;
  return work;
}

static void become_spare(weft_task *task, void *worker) {
  weft__spare_put(worker, task);
}

void weft__worker_loop(struct weft__fiber *fiber) {
  weft__fiber_begin(fiber);
  weft_task *task = WEFT__CONTAINER(fiber, weft_task, fiber);
  finish_handover(weft__worker_of(task));
  for (;;) {
    struct weft__worker *worker = weft__worker_of(task);
    struct weft__work *work = task->origin = next_work(worker);
    if (!work || work->kind == WEFT__RESUMED) {
      leave(task, work ? task_of(work) : NULL, become_spare, worker);
    } else if (work->kind == WEFT__JOB) {
      weft__job_run(task, WEFT__CONTAINER(work, struct weft__job, work));
    } else {
      weft__spawned_run(task, WEFT__CONTAINER(work, struct weft__spawned, work));
    }
  }
}

void weft__abandon(struct weft__work *work) {
  if (work->kind == WEFT__JOB) {
    weft_event_set(&WEFT__CONTAINER(work, struct weft__job, work)->done, &weft__no_stack);
  } else {
    weft__spawned_skip(WEFT__CONTAINER(work, struct weft__spawned, work), &weft__no_stack);
  }
}

// With no stack to run the loop on, a worker can still resume parked tasks, which free theirs when
// they end. If none has for a while, they must be waiting for the unstarted work, so that fails.
static void serve_without_stack(struct weft__worker *worker, int64_t *stalled_since) {
  struct weft__work *work = weft__find_work(worker);
  if (!work) return;
  if (work->kind == WEFT__RESUMED) {
    *stalled_since = 0;
    weft__worker_enter(worker, task_of(work));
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
  weft__group_enter(worker->group);
  weft__wait_for_wake(worker->group);
  weft__watch_worker(worker, WEFT__TRACE_WAKE, NULL);
  worker->searching = true;
  for (int64_t stalled_since = 0; !weft__group_is_stopping(worker->group);) {
    weft_task *spare = weft__spare_take(worker);
    if (spare) {
      stalled_since = 0;
      weft__worker_enter(worker, spare);
    } else {
      serve_without_stack(worker, &stalled_since);
    }
  }
  weft__group_leave(worker->group);
  if (owns_signal_stack) weft__signal_stack_end();
  return NULL;
}
