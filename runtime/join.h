// What happens to a fork once it has left the fast path in <weft/fork.h>.
#ifndef WEFT_RUNTIME_JOIN_H_
#define WEFT_RUNTIME_JOIN_H_

#include "runtime/worker.h"

extern const struct weft__source weft__join_source;

static inline struct weft__slot *weft__slot_of_job(struct weft__work *job) {
  return job->kind == WEFT__STOLEN_JOB ? WEFT__CONTAINER(job, struct weft__slot, stolen)
                                       : WEFT__CONTAINER(job, struct weft__slot, queued);
}

// Runs a job that its forker did not take back.
void weft__job_run(struct weft__fiber *fiber, struct weft__work *job);

// Leaves a queued job to its joiner.
void weft__job_abandon(struct weft__work *job);

// Follows the push of the job before `child`, which is the first free slot: sees to requests.
void weft__after_push(weft_task *child);

// Ends the code that ran at the level after the task's, with this status.
void weft__end_left(weft_task *task, weft_status status);

// Joins the job in the task's slot, whose left side has ended, and frees the slot. Returns whether
// it is the caller's to run. If not, `*status` becomes the job's, unless it is an error already.
bool weft__join(weft_task *task, weft_status *status);

// Both steps, for a job that has been popped.
bool weft__join_popped(weft_task *task, weft_fn job, weft_status left, weft_status *status);

#endif
