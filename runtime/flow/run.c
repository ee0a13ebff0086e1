#include "runtime/flow/run.h"

#include <string.h>
#include <weft/task.h>

#include "runtime/scheduler/fiber.h"
#include "runtime/sync/claims.h"

// From about here, one more piece of work costs less than what it saves a single follower.
enum { MIN_MERGED = 8 };

void weft__run_set(struct weft__run *run, const weft_values *values) {
  memset((void *)run->promised, 0, sizeof run->promised);
  run->values.count = values ? values->count : 0;
  for (size_t i = 0; i < run->values.count; i++) run->values.at[i] = values->at[i];
}

weft_status weft__run_check_stop(const struct weft__run *run) {
  return !run->recording && weft_cancelled(run->task) ? &weft__flow_stopped : WEFT_OK;
}

weft_status weft__run_close(struct weft__run *run) {
  if (run->open) run->outcome = weft__worse(run->outcome, run->latest->kind->close(run->latest));
  run->open = run->steady = false;
  return run->outcome;
}

void weft__run_supersede(struct weft__run *run) {
  weft__async_prepend(&run->earlier, run->latest);
  run->latest = NULL;
  run->parent = NULL;
}

weft_status weft__run_settle(struct weft__run *run) {
  if (run->open)
    run->outcome = weft__worse(run->outcome, run->latest->kind->finish(run->task, run->latest));
  run->open = run->steady = false;
  for (const struct weft__run *from = run; from; from = from->parent) {
    const weft_status status = weft__async_wait_all(run->task, from->latest);
    run->outcome = weft__worse(run->outcome, status);
    // Work that faults ends early, maybe before other work that it should have followed.
    if (status && from != run) weft__async_wait_all(run->task, from->earlier);
  }
  if (run->outcome) weft__async_wait_all(run->task, run->earlier);  // likewise
  if (run->outcome) weft__run_set(run, NULL);
  for (size_t i = 0; i < run->values.count; i++) {
    if (run->promised[i]) run->values.at[i] = *run->promised[i];
    run->promised[i] = NULL;
  }
  weft__run_supersede(run);
  weft__async_destroy_all(&run->earlier);
  return run->outcome;
}

// The `nth` piece of work that the run's next step comes after, or NULL.
static const struct weft__async *nth_latest(const struct weft__run *run, int nth) {
  for (; run; run = run->parent)
    for (const struct weft__async *work = run->latest; work; work = work->next)
      if (--nth == 0) return work;
  return NULL;
}

weft_status weft__run_merge(struct weft__run *run) {
  const struct weft__async *work = nth_latest(run, MIN_MERGED);
  if (work) work->kind->merge(run, work);
  return run->outcome;
}

void weft__run_fork(const struct weft__run *parent, struct weft__run *child) {
  *child = (struct weft__run){
      .task = parent->task, .place = parent->place, .depth = parent->depth, .parent = parent};
}

void weft__run_join(struct weft__run *parent, struct weft__run *child) {
  weft__async_prepend(&parent->latest, child->latest);
  weft__async_prepend(&parent->earlier, child->earlier);
}

weft_status weft__run_scope(const struct weft__run *run, weft_fn body, void *arg) {
  const weft_scope_options options = {.priority = run->place.priority};
  const weft_status status = weft_scope_run(run->task, body, arg, &options);
  return weft__is_stop(status) || status == weft_cancelled(run->task) ? WEFT_OK : status;
}

uint64_t weft__run_mark(const struct weft__run *run) {
  return weft__fiber_of(run->task)->claims.next_serial;
}

weft_status weft__run_release_if_failed(const struct weft__run *run, uint64_t mark,
                                        weft_status outcome) {
  if (outcome) weft__claims_release_since(run->task, mark);
  return outcome;
}

struct call {
  struct weft__run *run;
  const struct weft__step *step;
  weft_status outcome;
};

static weft_status call_in_place(weft_task *task, void *arg) {
  struct call *call = arg;
  const uint64_t mark = weft__run_mark(call->run);
  call->outcome = weft_move(task, call->run->place.group);
  if (!call->outcome) call->outcome = call->step->run(call->run, call->step);
  weft__run_release_if_failed(call->run, mark, call->outcome);
  return WEFT_OK;
}

weft_status weft__run_on_host(struct weft__run *run, const struct weft__step *step) {
  struct call call = {run, step, WEFT_OK};
  // Only a scope can change a task's priority.
  const weft_status scope = run->place.priority == weft_task_priority(run->task)
                                ? call_in_place(run->task, &call)
                                : weft__run_scope(run, call_in_place, &call);
  return weft__worse(call.outcome, scope);
}

static bool handles(const struct weft__step *step, weft_status outcome) {
  if (step->trigger == WEFT__ON_ANY) return true;
  if (!outcome) return step->trigger == WEFT__ON_VALUES;
  return step->trigger == (weft__is_stop(outcome) ? WEFT__ON_STOPPED : WEFT__ON_ERROR);
}

static void run_step(struct weft__run *run, const struct weft__step *step) {
  // Whether a handler runs can differ from round to round.
  if (step->trigger == WEFT__ON_ERROR || step->trigger == WEFT__ON_STOPPED) run->steady = false;
  // Unfinished work may yet fail, which an error handler must see.
  if (step->on_host && (handles(step, run->outcome) || step->trigger == WEFT__ON_ERROR))
    weft__run_settle(run);
  if (step->trigger == WEFT__ON_VALUES && !run->outcome) run->outcome = weft__run_check_stop(run);
  if (!handles(step, run->outcome)) return;
  if (run->outcome) weft__run_set(run, NULL);
  const weft_status outcome = step->on_host ? weft__run_on_host(run, step) : step->run(run, step);
  // A wait that a timeout cut short has not failed: it was asked to stop.
  run->outcome = outcome && outcome == weft_cancelled(run->task) ? &weft__flow_stopped : outcome;
}

weft_status weft__run_flow(struct weft__run *run, const weft_flow *flow) {
  run->outcome = run->depth > WEFT_MAX_FLOW_DEPTH ? &weft__flow_too_deep : weft__flow_error(flow);
  weft__run_set(run, NULL);
  if (run->outcome) return run->outcome;
  run->depth++;
  for (const struct weft__step *step = flow->first; step; step = step->next) run_step(run, step);
  run->depth--;
  return run->outcome;
}
