#include <weft/event.h>
#include <weft/task.h>

#include "runtime/flow/run.h"

// Copies of a flow share its steps, so this is all the sharing that a split needs.
struct split {
  struct weft__step step;
  weft_flow *inner;
  weft_runtime *runtime;  // the first consumer's; it publishes nothing
  // The first consumer writes the rest before it sets `done`.
  weft_event done;
  weft_status outcome;
  weft_values values;
  struct weft__place place;
  struct weft__async *unfinished;
};

static bool has_promises(const struct weft__run *run) {
  for (size_t i = 0; i < WEFT_MAX_VALUES; i++)
    if (run->promised[i]) return true;
  return false;
}

static weft_status produce(struct weft__run *run, struct split *split) {
  weft__run_flow(run, split->inner);
  weft__run_close(run);
  // Other consumers can follow this run's work, but a promise dies when this run collects it.
  bool must_settle = run->outcome || has_promises(run) || weft__run_merge(run);
  for (const struct weft__run *from = run; from && !must_settle; from = from->parent)
    must_settle = weft__async_copy_all(&split->unfinished, from->latest) != WEFT_OK;
  if (must_settle) weft__run_settle(run);
  split->outcome = run->outcome;
  split->values = run->values;
  split->place = run->place;
  weft_event_set(&split->done, WEFT_OK);
  return run->outcome;
}

static weft_status run_split(struct weft__run *run, const struct weft__step *step) {
  struct split *split = (struct split *)step;
  weft_runtime *runtime = weft_task_runtime(run->task);
  weft_runtime *first = NULL;
  if (WEFT__CAS(&split->runtime, &first, runtime)) return produce(run, split);
  if (first != runtime) return weft_fail(WEFT_INVALID, 0, "a split's copies ran in two runtimes");
  WEFT_TRY(weft__run_close(run));
  if (!weft_event_is_set(&split->done))
    WEFT_TRY(weft_event_wait(run->task, &split->done, WEFT_FOREVER));
  run->place = split->place;
  weft__run_set(run, split->outcome ? NULL : &split->values);
  if (weft__async_copy_all(&run->latest, split->unfinished))
    WEFT_TRY(weft__async_wait_all(run->task, split->unfinished));
  return split->outcome;
}

static void destroy(struct weft__step *step) {
  struct split *split = (struct split *)step;
  weft_flow_drop(split->inner);
  weft__async_destroy_all(&split->unfinished);
}

weft_flow *weft_flow_split(weft_flow *flow) {
  if (weft__flow_error(flow)) return weft__flow_spoil(flow, weft__flow_error(flow));
  const int depth = flow->depth;
  struct split split = {.step = {.run = run_split, .destroy = destroy}, .inner = flow};
  return weft__flow_deepen(weft__flow_add(weft__flow_create(), &split.step, sizeof split), depth);
}
