// Starting work from outside a runtime. Each submission is a task with a scope of its own.
#ifndef WEFT_SUBMIT_H_
#define WEFT_SUBMIT_H_

#include <weft/task.h>
#include <weft/types.h>

WEFT__BEGIN

typedef struct weft_future weft_future;

// Runs `fn` in the caller's floating-point modes, and returns its scope's status once every child
// has ended. Several outside threads may be in it at once, and each may run its task itself until
// that first parks. `options` may be NULL. Waits, whatever is cancelled.
WEFT_MUST_CHECK weft_status weft_run(weft_runtime *runtime, weft_fn fn, void *arg,
                                     const weft_options *options);

// Queues `fn` and returns. It fails with WEFT_FULL past `max_submissions` and with WEFT_CLOSED
// after shutdown; then neither `fn` nor the cleanup runs. `options` and `future` may be NULL. With
// no future and no `done` event, the task's error goes to the runtime's `on_error`. The task starts
// in the floating-point modes of the runtime's creator. Any thread.
WEFT_MUST_CHECK weft_status weft_submit(weft_runtime *runtime, weft_fn fn, void *arg,
                                        const weft_options *options, weft_future **future);

// The submission's status, or why the wait ended first. Waits.
WEFT_MUST_CHECK weft_status weft_future_wait(weft_task *task, weft_future *future,
                                             weft_duration timeout);

// Any thread.
bool weft_future_is_done(const weft_future *future);
void weft_future_cancel(weft_future *future);

// Gives up the future, which may outlive its runtime. The task goes on. Any thread.
void weft_future_release(weft_future *future);

WEFT__END

#endif
