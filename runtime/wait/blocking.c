#include "runtime/wait/blocking.h"

#include <stdlib.h>
#include <weft/task.h>

#include "runtime/base/signal_mask.h"
#include "runtime/scheduler/current.h"
#include "runtime/scheduler/ready.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/wait/wait.h"

#define IDLE_TIME (2 * WEFT_SECOND)

// The monitor joins the last thread to retire. It never waits for that, but tries again.
#define JOIN_RETRY WEFT_MILLISECOND

// How long the queue stands still before it gets an extra thread. It is longer when the calls that
// do not wait in Weft fill the limit by themselves, as they may only be slow.
#define STALL (250 * WEFT_MICROSECOND)
#define STALL_WHEN_FULL (20 * WEFT_MILLISECOND)

const struct weft__source weft__blocking_source = {"a blocking call", NULL, NULL};

// In the parked task's frame.
struct weft__blocking_call {
  struct weft__blocking_link link;
  uint64_t number;  // counts `queued`
  weft_task *task;
  weft_status (*fn)(void *arg);
  void *arg;
  struct weft__hook_state hooks;
  struct weft__locals locals;
  weft_status status;
};

struct weft__blocking_thread {
  struct weft__blocking_link link;
  weft_runtime *runtime;
  pthread_t handle;
  uint32_t woken;
};

// The runtime whose blocking calls this thread runs, if any.
static _Thread_local weft_runtime *served;

static bool is_empty(const struct weft__blocking_link *ring) {
  return ring->next == ring;
}

static void append(struct weft__blocking_link *ring, struct weft__blocking_link *link) {
  *link = (struct weft__blocking_link){ring, ring->last};
  ring->last = ring->last->next = link;
}

static void *unlink_from_ring(struct weft__blocking_link *link) {
  link->last->next = link->next;
  link->next->last = link->last;
  return link;
}

void weft__blocking_init(struct weft__blocking *blocking, const struct weft__cpus *cpus) {
  pthread_mutex_init(&blocking->lock, NULL);
  blocking->calls.next = blocking->calls.last = &blocking->calls;
  blocking->idle.next = blocking->idle.last = &blocking->idle;
  blocking->cpus = *cpus;
}

// To the hooks, the task visits this thread, which is how its device comes to be selected.
static void run(struct weft__blocking_call *call) {
  const weft_group *group = weft__fiber_of(call->task)->work.group;
  weft__group_enter(group);
  weft__hooks_resume(call->task, &call->hooks);
  errno = call->locals.error_number;
  weft__set_modes(call->locals.modes);
  const uint32_t generation = weft__fork_generation;
  call->status = call->fn(call->arg);
  if (generation != weft__fork_generation) weft__exit_child();
  call->locals.modes = weft__set_modes(group->modes);
  call->locals.error_number = errno;
  weft__deliver_raised_signals();
  weft__hooks_park(call->task, &call->hooks);
  weft__group_leave(group);
}

static void *thread_main(void *arg);

// From here to thread_main, every function is called under the lock.

static weft_status add_thread(weft_runtime *runtime) {
  struct weft__blocking_thread *thread = malloc(sizeof *thread);
  if (!thread) return &weft__no_memory;
  *thread = (struct weft__blocking_thread){.runtime = runtime};
  weft_status status =
      weft__thread_start(&thread->handle, "weft-blocking",
                         &weft__scheduler_of(runtime)->blocking->cpus, thread_main, thread);
  if (status) free(thread);
  weft__scheduler_of(runtime)->blocking->threads += !status;
  return status;
}

static void wake_idle_thread(struct weft__blocking *blocking) {
  struct weft__blocking_thread *thread = unlink_from_ring(blocking->idle.last);
  WEFT__STORE(&thread->woken, 1, RELAXED);
  weft__futex_wake(&thread->woken, 1);
}

static bool may_stall(const struct weft__blocking *blocking) {
  return blocking->waiting > 0 && !is_empty(&blocking->calls);
}

// Sees that some thread will look at the queue. If none can, its calls fail, and so do not hang.
static void attend(weft_runtime *runtime) {
  struct weft__blocking *blocking = weft__scheduler_of(runtime)->blocking;
  if (is_empty(&blocking->calls)) return;
  if (!is_empty(&blocking->idle)) {
    if (blocking->busy < WEFT__MAX_BLOCKING || may_stall(blocking)) wake_idle_thread(blocking);
    return;
  }
  if (!may_stall(blocking) || (int)blocking->threads > blocking->busy) return;
  weft_status status = add_thread(runtime);
  while (status && blocking->waiting >= blocking->busy && !is_empty(&blocking->calls)) {
    struct weft__blocking_call *call = unlink_from_ring(blocking->calls.next);
    call->status = status;
    blocking->demand--;
    weft__wake(&weft__fiber_of(call->task)->work);
  }
}

static int64_t stall_time(const struct weft__blocking *blocking) {
  const bool full = blocking->busy - blocking->waiting >= WEFT__MAX_BLOCKING;
  return blocking->moved_at + (full ? STALL_WHEN_FULL : STALL);
}

static struct weft__blocking_call *take_call(struct weft__blocking *blocking, int64_t now) {
  if (is_empty(&blocking->calls)) return NULL;
  if (blocking->busy < WEFT__MAX_BLOCKING) {
    blocking->moved_at = now;
    return unlink_from_ring(blocking->calls.next);
  }
  if (!may_stall(blocking)) return NULL;
  // The extra threads that earlier stalls brought serve later calls with no new stall.
  const struct weft__blocking_call *newest = (void *)blocking->calls.last;
  if (blocking->busy > blocking->busy_at_stall || newest->number <= blocking->queued_at_stall) {
    if (now < stall_time(blocking)) return NULL;
    blocking->moved_at = now;
    blocking->queued_at_stall = blocking->queued;
    blocking->busy_at_stall = blocking->busy;
  }
  return unlink_from_ring(blocking->calls.last);
}

static bool is_needed(const struct weft__blocking *blocking) {
  return may_stall(blocking) ||
         blocking->threads <= weft__min(blocking->demand, WEFT__MAX_BLOCKING);
}

static void rest(struct weft__blocking *blocking, struct weft__blocking_thread *self,
                 int64_t until) {
  WEFT__STORE(&self->woken, 0, RELAXED);
  append(&blocking->idle, &self->link);
  pthread_mutex_unlock(&blocking->lock);
  weft__futex_wait(&self->woken, 0, until);
  pthread_mutex_lock(&blocking->lock);
  if (!self->woken) unlink_from_ring(&self->link);
}

// NULL if the thread is to retire.
static struct weft__blocking_call *await_call(struct weft__blocking_thread *self) {
  struct weft__blocking *blocking = weft__scheduler_of(self->runtime)->blocking;
  for (int64_t now = weft__now(), retire_at = now + IDLE_TIME; !blocking->stopping;
       now = weft__now()) {
    struct weft__blocking_call *call = take_call(blocking, now);
    if (call) return call;
    if (now >= retire_at) {
      if (!is_needed(blocking)) break;
      retire_at = now + IDLE_TIME;
    }
    rest(blocking, self, may_stall(blocking) ? stall_time(blocking) : retire_at);
  }
  return NULL;
}

static void join(struct weft__blocking_thread *thread) {
  if (thread) pthread_join(thread->handle, NULL);
  free(thread);
}

static void *thread_main(void *arg) {
  struct weft__blocking_thread *self = arg;
  weft_runtime *runtime = self->runtime;
  struct weft__blocking *blocking = weft__scheduler_of(runtime)->blocking;
  weft__this_thread()->runtime = served = runtime;
  pthread_mutex_lock(&blocking->lock);
  for (struct weft__blocking_call *call; (call = await_call(self));) {
    blocking->busy++;
    if (may_stall(blocking)) attend(runtime);
    pthread_mutex_unlock(&blocking->lock);
    run(call);
    pthread_mutex_lock(&blocking->lock);
    blocking->busy--;
    blocking->demand--;
    weft__wake(&weft__fiber_of(call->task)->work);
  }
  served = NULL;
  struct weft__blocking_thread *previous = blocking->retired;
  WEFT__STORE(&blocking->retired, self, RELAXED);
  if (!blocking->stopping) weft__monitor_call_by(runtime, weft__now() + JOIN_RETRY);
  blocking->busy_at_stall = 0;
  if (--blocking->threads == 0) weft__futex_wake(&blocking->threads, 1);
  pthread_mutex_unlock(&blocking->lock);
  join(previous);
  return NULL;
}

static weft_status reserve_thread(weft_runtime *runtime) {
  struct weft__blocking *blocking = weft__scheduler_of(runtime)->blocking;
  pthread_mutex_lock(&blocking->lock);
  const bool enough = blocking->threads >= weft__min(blocking->demand + 1, WEFT__MAX_BLOCKING);
  weft_status status = enough ? WEFT_OK : add_thread(runtime);
  blocking->demand += !status;
  pthread_mutex_unlock(&blocking->lock);
  return status;
}

static void enqueue(struct weft__fiber *fiber, void *arg) {
  weft_runtime *runtime = fiber->work.group->runtime;
  struct weft__blocking *blocking = weft__scheduler_of(runtime)->blocking;
  struct weft__blocking_call *call = arg;
  pthread_mutex_lock(&blocking->lock);
  if (is_empty(&blocking->calls) && blocking->demand > WEFT__MAX_BLOCKING) {
    blocking->moved_at = weft__now();
  }
  call->number = ++blocking->queued;
  append(&blocking->calls, &call->link);
  attend(runtime);
  pthread_mutex_unlock(&blocking->lock);
}

// Never inlined, so that no caller keeps a thread-local address across a park.
__attribute__((noinline)) void weft__blocking_count_wait(int change) {
  weft_runtime *runtime = served;
  if (!runtime || weft__runtime_check(runtime)) return;
  int saved = errno;
  pthread_mutex_lock(&weft__scheduler_of(runtime)->blocking->lock);
  weft__scheduler_of(runtime)->blocking->waiting += change;
  if (change > 0) attend(runtime);
  pthread_mutex_unlock(&weft__scheduler_of(runtime)->blocking->lock);
  errno = saved;
}

weft_status weft_blocking_call(weft_task *task, weft_status (*fn)(void *arg), void *arg) {
  if (!task || !fn) return WEFT__ERROR(WEFT_INVALID, "weft_blocking_call: task or call is NULL");
  WEFT_TRY(weft__check_task(task));
  WEFT_TRY(weft__prepare_to_park(task));
  WEFT_TRY(reserve_thread(weft_task_runtime(task)));
  weft__check_forks_up_to(task);  // `fn` may have captured it
  struct weft__blocking_call call = {.task = task, .fn = fn, .arg = arg};
  WEFT__STORE(&weft__fiber_of(task)->source, &weft__blocking_source, RELAXED);
  weft__locals_take(&call.locals, weft_task_group(task)->modes);
  weft__hooks_park(task, &call.hooks);
  weft__suspend(task, enqueue, &call);
  weft__hooks_resume(task, &call.hooks);
  weft__locals_put(&call.locals);
  WEFT__STORE(&weft__fiber_of(task)->source, NULL, RELAXED);
  return call.status;
}

int64_t weft__blocking_join_retired(struct weft__blocking *blocking, int64_t now) {
  if (!WEFT__LOAD(&blocking->retired, RELAXED)) return WEFT__NEVER;
  pthread_mutex_lock(&blocking->lock);
  const bool joined = pthread_tryjoin_np(blocking->retired->handle, NULL) == 0;
  if (joined) free(WEFT__SWAP(&blocking->retired, NULL));
  pthread_mutex_unlock(&blocking->lock);
  return joined ? WEFT__NEVER : now + JOIN_RETRY;
}

void weft__blocking_stop(struct weft__blocking *blocking) {
  pthread_mutex_lock(&blocking->lock);
  blocking->stopping = true;
  while (!is_empty(&blocking->idle)) wake_idle_thread(blocking);
  for (uint32_t threads; (threads = blocking->threads);) {
    pthread_mutex_unlock(&blocking->lock);
    weft__futex_wait(&blocking->threads, threads, WEFT__NEVER);
    pthread_mutex_lock(&blocking->lock);
  }
  pthread_mutex_unlock(&blocking->lock);
  join(blocking->retired);
}
