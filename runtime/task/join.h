// What happens to a fork once it has left the fast path in <weft/fork.h>.
#ifndef WEFT_RUNTIME_TASK_JOIN_H_
#define WEFT_RUNTIME_TASK_JOIN_H_

#include "runtime/scheduler/worker.h"

extern const struct weft__source weft__join_source;

static inline struct weft__slot *weft__slot_of_job(struct weft__work *job) {
  return job->kind == WEFT__STOLEN_JOB ? WEFT__CONTAINER(job, struct weft__slot, stolen)
                                       : WEFT__CONTAINER(job, struct weft__slot, queued);
}

// Runs a job that its forker did not take back.
void weft__job_run(struct weft__fiber *fiber, struct weft__work *job);

// Leaves a queued job to its joiner.
void weft__job_abandon(struct weft__work *job);

// Answers the worker's requests, and steps aside if it is outranked.
void weft__make_way(weft_task *task);

// The same, after the push of the job before `child`.
void weft__after_push(weft_task *child);

// Ends the code that ran at the level after the task's, with this status.
void weft__end_left(weft_task *task, weft_status status);

// Ends the left side of a job that has been popped, joins the job, and frees the slot. Returns
// whether it is the caller's to run. If not, `*status` becomes the job's, unless it is an error.
bool weft__join_popped(weft_task *task, weft_fn job, weft_status left, weft_status *status);

// The same for a shared job, whose invitations are closed. Returns the error of a runner's hook.
weft_status weft__join_shared(weft_task *task);

#endif
