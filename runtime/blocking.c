#include "runtime/blocking.h"

#include <weft/task.h>

#include "runtime/ready.h"
#include "runtime/runtime.h"
#include "runtime/wait.h"

const struct weft__source weft__blocking_source = {"a blocking call", NULL, NULL};

// In the parked task's frame.
struct weft__blocking_call {
  struct weft__blocking_call *next;
  weft_task *task;
  weft_status (*fn)(void *arg);
  void *arg;
  struct weft__hook_state hooks;
  struct weft__locals locals;
  weft_status status;
};

void weft__blocking_init(struct weft__blocking *blocking, const struct weft__cpus *cpus) {
  pthread_mutex_init(&blocking->lock, NULL);
  pthread_cond_init(&blocking->changed, NULL);
  blocking->end = &blocking->oldest;
  blocking->cpus = *cpus;
}

// To the hooks, the task visits this thread, which is how its device comes to be selected.
static void run(struct weft__blocking_call *call) {
  const weft_group *group = call->task->work.group;
  weft__group_enter(group);
  weft__hooks_resume(call->task, &call->hooks);
  errno = call->locals.error_number;
  call->status = call->fn(call->arg);
  call->locals.error_number = errno;
  weft__hooks_park(call->task, &call->hooks);
  weft__group_leave(group);
}

static void *thread_main(void *arg) {
  weft_runtime *runtime = arg;
  struct weft__blocking *blocking = &runtime->blocking;
  weft__this_thread()->runtime = runtime;
  pthread_mutex_lock(&blocking->lock);
  while (!blocking->stopping) {
    struct weft__blocking_call *call = blocking->oldest;
    if (!call) {
      pthread_cond_wait(&blocking->changed, &blocking->lock);
      continue;
    }
    blocking->oldest = call->next;
    if (!call->next) blocking->end = &blocking->oldest;
    pthread_mutex_unlock(&blocking->lock);
    run(call);
    pthread_mutex_lock(&blocking->lock);
    blocking->demand--;
    weft__wake(&call->task->work);
  }
  pthread_mutex_unlock(&blocking->lock);
  return NULL;
}

static weft_status reserve_thread(weft_runtime *runtime) {
  struct weft__blocking *blocking = &runtime->blocking;
  weft_status status = WEFT_OK;
  pthread_mutex_lock(&blocking->lock);
  int count = blocking->thread_count;
  if (blocking->demand >= count && count < WEFT__MAX_BLOCKING) {
    status = weft__thread_start(&blocking->threads[count], "weft-blocking", &blocking->cpus,
                                thread_main, runtime);
    blocking->thread_count += !status;
  }
  blocking->demand += !status;
  pthread_mutex_unlock(&blocking->lock);
  return status;
}

static void enqueue(weft_task *task, void *arg) {
  struct weft__blocking *blocking = &weft_task_runtime(task)->blocking;
  struct weft__blocking_call *call = arg;
  pthread_mutex_lock(&blocking->lock);
  *blocking->end = call;
  blocking->end = &call->next;
  pthread_mutex_unlock(&blocking->lock);
  pthread_cond_signal(&blocking->changed);
}

weft_status weft_blocking_call(weft_task *task, weft_status (*fn)(void *arg), void *arg) {
  if (!task || !fn) return WEFT__ERROR(WEFT_INVALID, "weft_blocking_call: task or call is NULL");
  WEFT_TRY(weft__prepare_to_park(task));
  WEFT_TRY(reserve_thread(weft_task_runtime(task)));
  struct weft__blocking_call call = {.task = task, .fn = fn, .arg = arg};
  WEFT__STORE(&task->source, &weft__blocking_source, RELAXED);
  weft__locals_take(&call.locals);
  weft__hooks_park(task, &call.hooks);
  weft__suspend(task, enqueue, &call);
  weft__hooks_resume(task, &call.hooks);
  weft__locals_put(&call.locals);
  WEFT__STORE(&task->source, NULL, RELAXED);
  return call.status;
}

void weft__blocking_stop(struct weft__blocking *blocking) {
  pthread_mutex_lock(&blocking->lock);
  blocking->stopping = true;
  pthread_mutex_unlock(&blocking->lock);
  pthread_cond_broadcast(&blocking->changed);
  for (int i = 0; i < blocking->thread_count; i++) pthread_join(blocking->threads[i], NULL);
}
