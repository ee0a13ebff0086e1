#include "runtime/task.h"

#include "runtime/hooks.h"
#include "runtime/inspect/watch.h"
#include "runtime/preempt.h"
#include "runtime/ready.h"
#include "runtime/runtime.h"
#include "runtime/scope.h"
#include "runtime/spares.h"
#include "runtime/wait.h"
#include "runtime/worker_index.h"

// Between tasks, a worker is in its group's modes.
void weft__task_begin(struct weft__fiber *fiber, const struct weft__context *context,
                      uint32_t modes) {
  weft__set_context(fiber, context);
  weft__set_rank(fiber->worker, context->rank);
  weft__watch_task(fiber, WEFT__TRACE_START);
  weft__hooks_start(weft__base_of(fiber));
  if (modes != fiber->work.group->modes) weft__write_modes(modes);
}

weft_status weft__task_end(struct weft__fiber *fiber, weft_status status) {
  weft_task *task = weft__base_of(fiber);
  // A thief may already be using the dead frame, so there is nothing safe left to do.
  if (WEFT__LOAD(&task->weft__job, RELAXED)) {
    weft__die("task '%s' left a fork unjoined, by longjmp or an exception", weft_task_name(task));
  }
  weft__set_modes(fiber->work.group->modes);
  if (fiber->listens_to) weft__stop_listening(task);
  if (fiber->hook_count) status = weft__hooks_end(task, status);
  if (fiber->claims.count) weft__claims_release_all(task);
  weft__forget_state(&fiber->slots[0]);
  weft__index_release(fiber->worker);
  fiber->cannot_wait = fiber->waits_for = NULL;
  fiber->checked = WEFT__CHECKED_LEVELS;
  fiber->ready_waits = 0;
  weft__set_context(fiber, NULL);
  weft__watch_task(fiber, WEFT__TRACE_END);
  return status;
}

void weft__die_of_captured_task(void) {
  weft__die(
      "a call was given a captured task, which belongs to an outer function or to another thread: "
      "use the task that the body itself was given");
}

void weft__check_thread(const struct weft__fiber *fiber) {
  const struct weft__worker *worker = weft__this_thread()->worker;
  if (!worker || worker->running != fiber) weft__die_of_captured_task();
}

weft_status weft__check_task_slow(const weft_task *task) {
  const struct weft__fiber *fiber = weft__fiber_of(task);
  if (!fiber->extent) return &weft__made_before_fork;
  if (WEFT__LOAD(&task->weft__job, RELAXED)) weft__die_of_captured_task();
  weft__check_thread(fiber);
  return WEFT_OK;
}

static void enqueue_in(struct weft__fiber *fiber, void *group) {
  WEFT__STORE(&fiber->work.group, (weft_group *)group, RELAXED);
  weft__enqueue(&fiber->work, WEFT__FRESH);
}

void weft__requeue(weft_task *task, weft_group *group) {
  weft__park(task, enqueue_in, group);
}

weft_status weft_yield(weft_task *task) {
  if (!task) return WEFT__ERROR(WEFT_INVALID, "weft_yield: task is NULL");
  WEFT_TRY(weft__check_task(task));
  WEFT_TRY(weft__prepare_to_park(task));
  weft__requeue(task, weft_task_group(task));
  return weft_cancelled(task);
}

weft_status weft_move(weft_task *task, weft_group *group) {
  if (!task || !group) return WEFT__ERROR(WEFT_INVALID, "weft_move: task or group is NULL");
  WEFT_TRY(weft__check_task(task));
  if (group == weft_task_group(task)) return WEFT_OK;
  WEFT_TRY(weft__check_group(weft_task_runtime(task), group));
  WEFT_TRY(weft__prepare_to_park(task));
  struct weft__slot *slot = weft__slot_of(task);
  if (!slot->home) slot->home = weft_task_group(task);
  weft__note_state(task);
  weft__requeue(task, group);
  return WEFT_OK;
}

void weft_task_forbid_waits(weft_task *task, const char *why) {
  weft__fiber_of(task)->cannot_wait = why;
}

weft_runtime *weft_task_runtime(const weft_task *task) {
  return weft_task_group(task)->runtime;
}

weft_group *weft_task_group(const weft_task *task) {
  return weft__fiber_of(task)->work.group;
}

weft_priority weft_task_priority(const weft_task *task) {
  return (weft_priority)(WEFT_PRIORITY_HIGH + weft__context_of(task)->rank);
}

const char *weft_task_name(const weft_task *task) {
  const char *name = weft__context_of(task)->name;
  return name ? name : "task";
}

void *weft_task_local(const weft_task *task) {
  return weft__context_of(task)->local;
}

void **weft__catcher(weft_task *task) {
  return &((struct weft__context *)weft__context_of(task))->catcher;
}

int weft__forkers_uncaught(const weft_task *task) {
  return weft__fiber_of(task)->forkers_uncaught;
}
