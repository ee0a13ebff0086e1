// The start and end of a task or stolen job on a fiber, and moving it.
#ifndef WEFT_RUNTIME_TASK_TASK_H_
#define WEFT_RUNTIME_TASK_TASK_H_

#include <weft/task.h>

#include "runtime/scheduler/current.h"
#include "runtime/sync/claims.h"

void weft__task_begin(struct weft__fiber *fiber, const struct weft__context *context,
                      uint32_t modes);

// Returns `status`, or else a hook's error.
weft_status weft__task_end(struct weft__fiber *fiber, weft_status status);

// weft_move that cannot fail.
static inline void weft__go_to(weft_task *task, weft_group *group) {
  if (weft__fiber_of(task)->work.group != group) weft__requeue(task, group);
}

// Where a job or loop body began, that runs at its caller's level.
struct weft__mark {
  uint64_t serial;
  weft_group *group;
  weft_group *home;
};

static inline struct weft__mark weft__job_begin(const weft_task *task) {
  const struct weft__slot *slot = weft__slot_of(task);
  return (struct weft__mark){slot->fiber->claims.next_serial, slot->fiber->work.group, slot->home};
}

// Releases what it took if it failed, and moves back. Returns `status`.
static inline weft_status weft__job_end(weft_task *task, struct weft__mark mark,
                                        weft_status status) {
  struct weft__slot *slot = weft__slot_of(task);
  weft__end_if_in_child(slot->fiber);
  if (status) weft__claims_release_since(task, mark.serial);
  weft__go_to(task, mark.group);
  slot->home = mark.home;
  return status;
}

static inline weft_status weft__call_job(weft_task *task, weft_fn fn, void *arg) {
  const struct weft__mark mark = weft__job_begin(task);
  return weft__job_end(task, mark, fn(task, arg));
}

#endif
