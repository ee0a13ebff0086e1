// A flow describes work, and does none until it is started. It ends in values, in an error, or
// "stopped", which is any status with the code WEFT_CANCELLED.
//
// A function that takes a `weft_flow *` consumes it, even if it fails; only weft_flow_copy does
// not. So pass each flow to exactly one call. Building needs no checks: a bad argument or a lack of
// memory spoils the whole flow, none of which then runs, and the call that starts it gives the
// error. An `arg` is not copied, and must last until the flow has ended.
//
// Any thread may call what is not marked otherwise.
#ifndef WEFT_FLOW_H_
#define WEFT_FLOW_H_

#include <weft/flow_values.h>
#include <weft/types.h>

WEFT__BEGIN

// How deep flows may nest in one another, at run time too. A chain of steps may have any length.
enum { WEFT_MAX_FLOW_DEPTH = 128 };

typedef struct weft_flow weft_flow;

// ---- Beginnings ----

// `values` is copied, and may be NULL for none.
WEFT_MUST_CHECK weft_flow *weft_flow_just(const weft_values *values);
WEFT_MUST_CHECK weft_flow *weft_flow_just_error(weft_status error);
WEFT_MUST_CHECK weft_flow *weft_flow_just_stopped(void);

// No values, on `group`. Later steps have `priority`.
WEFT_MUST_CHECK weft_flow *weft_flow_schedule(weft_group *group, weft_priority priority);

// ---- Steps ----
// Each handles one kind of outcome and passes the others on. Once the flow is asked to stop, a step
// that handles values gives "stopped" and does not run. A function runs as a task of the flow's
// current group, after all earlier work has really finished, and may wait.

// Changes `values` in place, or returns another outcome. After "stopped" there are none at first.
typedef weft_status (*weft_then_fn)(weft_task *task, void *arg, weft_values *values);
typedef weft_status (*weft_error_fn)(weft_task *task, void *arg, weft_status error,
                                     weft_values *values);

WEFT_MUST_CHECK weft_flow *weft_flow_then(weft_flow *flow, weft_then_fn fn, void *arg);
WEFT_MUST_CHECK weft_flow *weft_flow_upon_error(weft_flow *flow, weft_error_fn fn, void *arg);
WEFT_MUST_CHECK weft_flow *weft_flow_upon_stopped(weft_flow *flow, weft_then_fn fn, void *arg);

// Returns the flow to go on with. `values` stays in place until that flow has ended.
typedef weft_flow *(*weft_let_fn)(weft_task *task, void *arg, weft_values *values);
typedef weft_flow *(*weft_let_error_fn)(weft_task *task, void *arg, weft_status error);

WEFT_MUST_CHECK weft_flow *weft_flow_let_value(weft_flow *flow, weft_let_fn fn, void *arg);
WEFT_MUST_CHECK weft_flow *weft_flow_let_error(weft_flow *flow, weft_let_error_fn fn, void *arg);
WEFT_MUST_CHECK weft_flow *weft_flow_let_stopped(weft_flow *flow, weft_let_fn fn, void *arg);

typedef weft_status (*weft_bulk_fn)(weft_task *task, void *arg, const weft_values *values,
                                    size_t begin, size_t end);

// Calls `fn` in parallel, on ranges that cover each index below `count` once. Keeps the values.
WEFT_MUST_CHECK weft_flow *weft_flow_bulk(weft_flow *flow, size_t count, weft_bulk_fn fn,
                                          void *arg);

// Drops the values and goes on with `next`: a let_value whose choice is already made.
WEFT_MUST_CHECK weft_flow *weft_flow_sequence(weft_flow *flow, weft_flow *next);

// ---- Places ----
// A flow stays in the group where it was last sent, and so does the flow that it is part of.

WEFT_MUST_CHECK weft_flow *weft_flow_starts_on(weft_group *group, weft_flow *flow);

// Two spellings of one step, which applies to every outcome.
WEFT_MUST_CHECK weft_flow *weft_flow_continues_on(weft_flow *flow, weft_group *group);
WEFT_MUST_CHECK weft_flow *weft_flow_schedule_from(weft_group *group, weft_flow *flow);

// ---- Shapes ----

// Runs the branches side by side, and ends, in the group where it began, with all their values in
// order. A branch that fails or stops asks the rest to stop. The result is then the first error, or
// else "stopped". More than WEFT_MAX_VALUES values give WEFT_FULL. The array is copied.
WEFT_MUST_CHECK weft_flow *weft_flow_when_all(weft_flow *const *branches, size_t count);

// Runs `body` `count` times, each from the same group, until a round fails or stops. It ends with
// the last round's values, or with none if `count` is zero.
WEFT_MUST_CHECK weft_flow *weft_flow_repeat_n(weft_flow *body, size_t count);

// Makes a flow whose copies all end as one run of `flow` does. That run is part of the first copy
// to need it, and stops if that one is asked to. The copies must run in one runtime.
WEFT_MUST_CHECK weft_flow *weft_flow_split(weft_flow *flow);

// Another flow that does the same, at almost no cost. Leaves `flow` to the caller.
WEFT_MUST_CHECK weft_flow *weft_flow_copy(weft_flow *flow);

// ---- Ends ----
// `group` is where the flow begins, unless it says otherwise.

// Runs the flow and returns its outcome, once all its work has finished. Cancelling the task asks
// it to stop. A task may pass NULL for its own group. `values` may be NULL, and is empty after a
// failure. Waits, whatever is cancelled.
WEFT_MUST_CHECK weft_status weft_flow_sync_wait(weft_task *task, weft_group *group, weft_flow *flow,
                                                weft_values *values);

// Starts the flow now, and returns one that waits for its outcome. Asking that one to stop asks the
// work to. So does dropping its last copy, which does not wait and discards the outcome.
WEFT_MUST_CHECK weft_flow *weft_flow_ensure_started(weft_group *group, weft_flow *flow);

// Starts the flow now. Only a failure to start is returned; later errors go to the runtime's
// `on_error`.
WEFT_MUST_CHECK weft_status weft_flow_start_detached(weft_group *group, weft_flow *flow);

// Frees a flow that will not be started. NULL is allowed.
void weft_flow_drop(weft_flow *flow);

WEFT__END

#endif
