// What a binding to a device needs to add its own kinds of step to flows. It is no part of the
// installed API, and it is all that a binding may use of this folder.
#ifndef WEFT_RUNTIME_FLOW_EXTENSION_H_
#define WEFT_RUNTIME_FLOW_EXTENSION_H_

#include <weft/flow.h>

// ---- Steps, of which a flow is a list ----

struct weft__run;

// The outcome that a step handles.
enum weft__trigger { WEFT__ON_ANY, WEFT__ON_VALUES, WEFT__ON_ERROR, WEFT__ON_STOPPED };

// The first member of every step.
struct weft__step {
  // Returns the new outcome.
  weft_status (*run)(struct weft__run *run, const struct weft__step *step);
  void (*destroy)(struct weft__step *step);  // drops what it owns; may be NULL
  enum weft__trigger trigger;
  bool on_host;  // it calls the user's host code, so earlier work must finish first
  struct weft__step *next;
};

// Where steps run. Zero in either field means "as before".
struct weft__place {
  weft_group *group;
  weft_priority priority;
};

extern const weft_error weft__flow_no_memory;

// Drops `flow`, which may be NULL, and returns a flow that is spoilt by its error or by `error`.
weft_flow *weft__flow_spoil(weft_flow *flow, weft_status error);

// As weft__flow_spoil, for a bad argument.
weft_flow *weft__flow_refuse(weft_flow *flow, const char *why);

// Adds a copy of the `size` bytes that start with `step`. On failure it destroys the step.
weft_flow *weft__flow_add(weft_flow *flow, struct weft__step *step, size_t size);

// As weft__flow_add, for a step that came from malloc, or NULL if that failed.
weft_flow *weft__flow_adopt(weft_flow *flow, struct weft__step *step);

// A parallel loop on the host, which a device's bulk step falls back on.
struct weft__bulk {
  struct weft__step step;
  size_t count;
  weft_bulk_fn fn;
  void *arg;
};

struct weft__bulk weft__bulk_step(size_t count, weft_bulk_fn fn, void *arg);

// ---- Work that a step has left running on something other than a worker ----
//
// A binding makes it, and flows carry it along until a host step or the end needs it finished.

// The first member of a binding's own struct. Work is *open* while more can be added to it. Only
// then does it hold a lease, and a run closes it before it waits for anything but that work.
struct weft__async {
  const struct weft__async_kind *kind;
  struct weft__async *next;
};

struct weft__async_kind {
  // Does not wait.
  weft_status (*close)(struct weft__async *work);
  // Closes the work and waits for it, which is quicker than doing one and then the other.
  weft_status (*finish)(weft_task *task, struct weft__async *work);
  // For closed work, from any run. It ignores cancellation, and also gives the errors of the work
  // that this follows.
  weft_status (*wait)(weft_task *task, const struct weft__async *work);
  // A stand-in for closed work that owns nothing but itself, or NULL if memory ran out.
  struct weft__async *(*copy)(const struct weft__async *work);
  // For a closed run with work of this kind, such as `work`: adds one piece that follows it all,
  // and supersedes the rest. It waits for nothing but earlier work. If it cannot, it changes
  // nothing.
  void (*merge)(struct weft__run *run, const struct weft__async *work);
  // For finished work, or a stand-in.
  void (*destroy)(struct weft__async *work);
  // For open work, to which each round of `body` adds the same `steps` steps: runs `rounds` more.
  weft_status (*replay)(struct weft__run *run, const weft_flow *body, size_t steps, size_t rounds);
};

// ---- Runs ----

// One task's walk along a flow. Each branch of a when_all has a run of its own.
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

// For a closed run whose work several others are about to follow or wait for. If there is much, it
// becomes one piece, so that their costs do not multiply. Returns the outcome.
weft_status weft__run_merge(struct weft__run *run);

#endif
