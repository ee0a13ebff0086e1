#ifndef WEFT_RUNTIME_TASK_SUBMIT_H_
#define WEFT_RUNTIME_TASK_SUBMIT_H_

#include "runtime/task/spawned.h"

// Gives out the result of a submission whose scope has closed, and lets go of its record.
void weft__submission_end(struct weft__spawned *spawned, weft_status status);

// weft_run for a call that `task`, which may be NULL, makes into another runtime. Cancelling the
// task cancels the submission.
weft_status weft__run_for(weft_task *task, weft_runtime *runtime, weft_fn fn, void *arg,
                          const weft_options *options);

#endif
