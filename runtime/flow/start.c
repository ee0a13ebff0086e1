// The three ways to start a flow.
#include <stdlib.h>
#include <weft/group.h>
#include <weft/submit.h>

#include "runtime/flow/run.h"
#include "runtime/task/submit.h"

// A started flow and its result. It is on the heap, with two owners, only for ensure_started.
struct root {
  weft_flow *flow;
  struct weft__place place;  // where it begins, and afterwards where it ended
  weft_values values;
  int owners;
};

static weft_status run_root(weft_task *task, void *arg) {
  struct root *root = arg;
  if (!root->place.priority) root->place.priority = weft_task_priority(task);
  struct weft__run run = {.task = task, .place = root->place};
  weft__run_flow(&run, root->flow);
  weft__run_settle(&run);
  root->place = run.place;
  root->values = run.values;
  return run.outcome;
}

static weft_status check(const weft_group *group, const weft_flow *flow) {
  WEFT_TRY(weft__flow_error(flow));
  return group ? WEFT_OK : weft_fail(WEFT_INVALID, 0, "a flow needs a group to begin in");
}

static weft_options opening(weft_group *group, const weft_flow *flow) {
  const struct weft__place *place = &flow->opening;
  if (!place->group || weft_group_runtime(place->group) != weft_group_runtime(group))
    return (weft_options){.group = group, .name = "flow"};
  return (weft_options){.group = place->group, .priority = place->priority, .name = "flow"};
}

static weft_status wait_for(weft_task *task, struct root *root) {
  weft_group *group = root->place.group;
  WEFT_TRY(check(group, root->flow));
  weft_runtime *runtime = weft_group_runtime(group);
  if (task && weft_task_runtime(task) == runtime) return weft_scope_run(task, run_root, root, NULL);
  const weft_options options = opening(group, root->flow);
  return weft__run_for(task, runtime, run_root, root, &options);
}

weft_status weft_flow_sync_wait(weft_task *task, weft_group *group, weft_flow *flow,
                                weft_values *values) {
  if (!task) task = weft_task_current();
  struct root root = {.flow = flow, .place.group = task && !group ? weft_task_group(task) : group};
  const weft_status status = wait_for(task, &root);
  weft_flow_drop(flow);
  if (values) *values = status ? (weft_values){0} : root.values;
  return status;
}

static void release(struct root *root) {
  // Pairs with the other owner's release.
  if (WEFT__SUB(&root->owners, 1) == 1) free(root);
}

static void end_submission(void *arg, weft_status why) {
  (void)why;
  weft_flow_drop(((struct root *)arg)->flow);
  release(arg);
}

static weft_status run_submission(weft_task *task, void *root) {
  const weft_status outcome = run_root(task, root);
  end_submission(root, outcome);
  return outcome;
}

// The caller of ensure_started holds one of these.
struct started {
  struct weft__step step;
  struct root *root;
  weft_future *future;
  weft_runtime *runtime;
};

// `started` is NULL for a flow that nobody waits for.
static weft_status submit(weft_group *group, weft_flow *flow, struct started *started) {
  weft_status status = check(group, flow);
  struct root *root = status ? NULL : malloc(sizeof *root);
  if (root) {
    *root = (struct root){.flow = flow, .place.group = group, .owners = started ? 2 : 1};
    weft_options options = opening(group, flow);
    options.cleanup = end_submission;
    if (started) started->root = root;
    status = weft_submit(weft_group_runtime(group), run_submission, root, &options,
                         started ? &started->future : NULL);
    if (!status) return WEFT_OK;
  }
  free(root);
  weft_flow_drop(flow);
  return status ? status : &weft__flow_no_memory;
}

weft_status weft_flow_start_detached(weft_group *group, weft_flow *flow) {
  return submit(group, flow, NULL);
}

static weft_status run_started(struct weft__run *run, const struct weft__step *step) {
  const struct started *started = (const struct started *)step;
  WEFT_TRY(weft__run_close(run));
  // If this wait is cut short, the work must stop using the caller's memory before the flow ends.
  if (weft_future_wait(run->task, started->future, WEFT_FOREVER))
    weft_future_cancel(started->future);
  const weft_status outcome = weft_future_wait(run->task, started->future, WEFT_UNINTERRUPTIBLE);
  if (started->runtime == weft_task_runtime(run->task))
    run->place.group = started->root->place.group;
  weft__run_set(run, outcome ? NULL : &started->root->values);
  return outcome;
}

static void destroy_started(struct weft__step *step) {
  const struct started *started = (const struct started *)step;
  weft_future_cancel(started->future);
  weft_future_release(started->future);
  release(started->root);
}

weft_flow *weft_flow_ensure_started(weft_group *group, weft_flow *flow) {
  // All allocation comes first, so that a spoilt result means that nothing started.
  weft_flow *waiter = weft__flow_create();
  struct started *started = malloc(sizeof *started);
  weft_status status = started ? weft__flow_error(waiter) : &weft__flow_no_memory;
  const int depth = weft__flow_error(flow) ? 0 : flow->depth;
  waiter = weft__flow_deepen(waiter, depth);
  if (!status) status = weft__flow_error(waiter);
  if (status)
    weft_flow_drop(flow);
  else
    status = submit(group, flow, started);
  if (status) {
    free(started);
    return weft__flow_spoil(waiter, status);
  }
  started->step = (struct weft__step){.run = run_started, .destroy = destroy_started};
  started->runtime = weft_group_runtime(group);
  return weft__flow_adopt(waiter, &started->step);
}
