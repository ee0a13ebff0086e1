#include "runtime/task/task.h"

#include "runtime/scheduler/fiber_cache.h"
#include "runtime/scheduler/hooks.h"
#include "runtime/scheduler/preempt.h"
#include "runtime/scheduler/probes.h"
#include "runtime/scheduler/ready.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/scheduler/worker_index.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/wait.h"

// Between tasks, a worker is in its group's modes.
void weft__task_begin(struct weft__fiber *fiber, const struct weft__context *context,
                      uint32_t modes) {
  weft__set_context(fiber, context);
  weft__set_priority(fiber->worker, context->priority);
  weft__probe_task(fiber, WEFT__TRACE_START);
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
  weft__probe_task(fiber, WEFT__TRACE_END);
  return status;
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
