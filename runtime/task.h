// The start and end of a task or stolen job on a fiber, and moving it.
#ifndef WEFT_RUNTIME_TASK_H_
#define WEFT_RUNTIME_TASK_H_

#include <weft/task.h>

#include "runtime/worker.h"

void weft__task_begin(weft_task *task, const struct weft__context *context);

// Returns `status`, or else a hook's error.
weft_status weft__task_end(weft_task *task, weft_status status);

// Parks the task, and puts it at the back of a group's queue.
void weft__requeue(weft_task *task, weft_group *group);

// weft_move that cannot fail.
static inline void weft__go_to(weft_task *task, weft_group *group) {
  if (task->work.group != group) weft__requeue(task, group);
}

#endif
