// A run is one task's walk along a flow. Each branch of a when_all has a run of its own.
#ifndef WEFT_RUNTIME_FLOW_RUN_H_
#define WEFT_RUNTIME_FLOW_RUN_H_

#include "runtime/flow/async.h"

struct weft__run {
  weft_task *task;
  // Where the next step runs. The task moves only when a step has something to do there.
  struct weft__place place;
  int depth;

  weft_status outcome;
  weft_values values;
  // Not NULL: value i is still being computed, and will be here when the work has finished.
  const weft_value *promised[WEFT_MAX_VALUES];

  // The next step comes after the work in `latest`, and in that of `parent` and its parents.
  struct weft__async *latest;
  const struct weft__run *parent;
  struct weft__async *earlier;  // `latest` follows all of this, which is kept for its promises
  bool open;                    // `latest` is one piece of open work

  // A repeat sets this, and anything but adding fixed steps to the open work clears it.
  bool steady;
  size_t enqueued;  // counts the steps added to open work
  bool recording;   // steps only describe work, so nothing looks for a request to stop
};

static inline bool weft__is_stop(weft_status status) {
  return weft_status_code(status) == WEFT_CANCELLED;
}

// An error outranks "stopped", which outranks values. Of two errors, the first stays.
static inline weft_status weft__worse(weft_status first, weft_status second) {
  return second && (!first || (weft__is_stop(first) && !weft__is_stop(second))) ? second : first;
}

// Runs the flow's steps, from no values, and returns the outcome.
weft_status weft__run_flow(struct weft__run *run, const weft_flow *flow);

// Replaces the values. NULL means none.
void weft__run_set(struct weft__run *run, const weft_values *values);

// "Stopped" if the flow has been asked to stop, for whatever reason.
weft_status weft__run_check_stop(const struct weft__run *run);

// Closes the open work, if any. An error becomes the outcome, which these two return.
weft_status weft__run_close(struct weft__run *run);

// Waits for all earlier work, and collects the values that it promised.
weft_status weft__run_settle(struct weft__run *run);

// Calls `body` in a scope with the run's priority. Returns the first error in it, if that is more
// than a cancellation.
weft_status weft__run_scope(const struct weft__run *run, weft_fn body, void *arg);

// A flow's step or branch that fails releases what it has taken since its mark.
uint64_t weft__run_mark(const struct weft__run *run);
weft_status weft__run_release_if_failed(const struct weft__run *run, uint64_t mark,
                                        weft_status outcome);

// Calls the step at the run's place. The run must be settled.
weft_status weft__run_on_host(struct weft__run *run, const struct weft__step *step);

// A run that begins where `parent`, which must be closed, has got to.
void weft__run_fork(const struct weft__run *parent, struct weft__run *child);

// Makes the parent's next step follow the work of a closed child. Leaves outcome and values alone.
void weft__run_join(struct weft__run *parent, struct weft__run *child);

// Notes that the run's next work follows everything so far.
void weft__run_supersede(struct weft__run *run);

#endif
