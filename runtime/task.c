#include "runtime/task.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/hooks.h"
#include "runtime/inspect/watch.h"
#include "runtime/ready.h"
#include "runtime/scope.h"
#include "runtime/spares.h"
#include "runtime/wait.h"

void weft__task_begin(weft_task *task, const struct weft__context *context) {
  weft__set_context(task, context);
  weft__watch_task(task, WEFT__TRACE_START);
  weft__hooks_start(task);
}

weft_status weft__task_end(weft_task *task, weft_status status) {
  if (WEFT__LOAD(&task->head.forks->newest, RELAXED)) {
    // A thief may already be using the dead frame, so there is nothing safe left to do.
    fprintf(stderr, "weft: task '%s' left a fork unjoined, by longjmp or an exception\n",
            weft_task_name(task));
    abort();
  }
  if (task->listens_to) weft__stop_listening(task);
  if (task->hook_count) status = weft__hooks_end(task, status);
  task->cannot_wait = task->waits_for = NULL;
  weft__set_context(task, NULL);
  weft__watch_task(task, WEFT__TRACE_END);
  return status;
}

static void enqueue_in(weft_task *task, void *group) {
  WEFT__STORE(&task->work.group, (weft_group *)group, RELAXED);
  weft__enqueue(&task->work, WEFT__FRESH);
}

void weft__requeue(weft_task *task, weft_group *group) {
  weft__park(task, enqueue_in, group);
}

weft_status weft_yield(weft_task *task) {
  if (!task) return WEFT__ERROR(WEFT_INVALID, "weft_yield: task is NULL");
  WEFT_TRY(weft__prepare_to_park(task));
  weft__requeue(task, task->work.group);
  return weft_cancelled(task);
}

weft_status weft_move(weft_task *task, weft_group *group) {
  if (!task || !group) return WEFT__ERROR(WEFT_INVALID, "weft_move: task or group is NULL");
  if (group == task->work.group) return WEFT_OK;
  WEFT_TRY(weft__check_group(weft_task_runtime(task), group));
  WEFT_TRY(weft__prepare_to_park(task));
  weft__requeue(task, group);
  return WEFT_OK;
}

void weft_task_forbid_waits(weft_task *task, const char *why) {
  task->cannot_wait = why;
}

weft_runtime *weft_task_runtime(const weft_task *task) {
  return task->work.group->runtime;
}

weft_group *weft_task_group(const weft_task *task) {
  return task->work.group;
}

weft_priority weft_task_priority(const weft_task *task) {
  return (weft_priority)(WEFT_PRIORITY_HIGH + task->context->rank);
}

const char *weft_task_name(const weft_task *task) {
  return task->context->name ? task->context->name : "task";
}

void *weft_task_local(const weft_task *task) {
  return task->context->local;
}

void **weft__catcher(weft_task *task) {
  return &((struct weft__context *)task->context)->catcher;
}

int weft_task_worker(const weft_task *task) {
  return weft__worker_of(task)->index;
}
