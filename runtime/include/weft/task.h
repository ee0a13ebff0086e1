// Spawning tasks into scopes, and what a running task can do to itself.
#ifndef WEFT_TASK_H_
#define WEFT_TASK_H_

#include <weft/types.h>

WEFT__BEGIN

enum { WEFT_MAX_COPY = 4096 };

// How a task starts. Zero in any field selects its default, which is mostly the parent's value.
typedef struct weft_options {
  weft_group *group;
  weft_priority priority;
  const char *name;  // not copied: it must outlive the task
  void *local;       // see weft_task_local
  size_t copy;       // the task gets its own copy of this many bytes at `arg`
  // Cancels the task and its children this long after the spawn. They get a scope of their own.
  weft_duration timeout;
  // The task queues for a lease of this pool, and takes a stack only once it holds one. This is
  // the callback form of weft_pool_acquire; see weft_task_lease.
  weft_pool *needs;
  // Runs instead of the task if that is cancelled before it starts. It must not wait.
  void (*cleanup)(void *arg, weft_status why);
  // Set to the task's status when it ends: a future for its result.
  weft_event *done;
} weft_options;

// Starts `fn` as a child of the task's innermost scope, in the floating-point modes of the
// runtime's creator. On failure neither `fn` nor the cleanup runs. `options` may be NULL. Tasks
// only; never parks.
WEFT_MUST_CHECK weft_status weft_spawn(weft_task *task, weft_fn fn, void *arg,
                                       const weft_options *options);

typedef struct weft_scope_options {
  weft_duration timeout;  // cancels the scope with WEFT_TIMED_OUT after this long
  weft_event *cancel;     // cancels the scope when it is set; it must outlive the scope
  bool keep_going;        // an error does not cancel the rest
  bool shielded;          // cancelling an outer scope does not reach this one
  weft_priority priority;
  void *local;
} weft_scope_options;

// Calls `body`, then waits for everything spawned inside it, and returns the first error. The
// body's locals die before its children do: keep shared data in the caller's frame. If `body`
// fails, the leases that the task took inside it are released before the wait. `options` may be
// NULL. Tasks only; may park, and cancellation does not cut that wait short.
WEFT_MUST_CHECK weft_status weft_scope_run(weft_task *task, weft_fn body, void *arg,
                                           const weft_scope_options *options);

// Cancels the task's innermost scope: waits in it fail, and its unstarted tasks never start.
// Tasks only.
void weft_cancel(weft_task *task);

// WEFT_OK, or why the task should stop. It costs a few loads. Tasks only.
WEFT_MUST_CHECK weft_status weft_cancelled(const weft_task *task);

// Lets other ready tasks run, then returns as weft_cancelled does. Tasks only; parks.
WEFT_MUST_CHECK weft_status weft_yield(weft_task *task);

// Fails early if the task is cancelled. Waits.
WEFT_MUST_CHECK weft_status weft_sleep(weft_task *task, weft_duration duration);

// Goes on in another group of the same runtime. A forked job, loop body or scope body that moved
// moves back when it returns. Tasks only; parks unless the task is already there.
WEFT_MUST_CHECK weft_status weft_move(weft_task *task, weft_group *group);

// Runs `call`, which may block, on a spare thread with the task's device selected, and returns its
// status and errno. Up to 512 run at once, and more if those wait in Weft, so calls may nest. Tasks
// only; parks, whatever is cancelled.
WEFT_MUST_CHECK weft_status weft_blocking_call(weft_task *task, weft_status (*call)(void *arg),
                                               void *arg);

// Tasks only.
weft_runtime *weft_task_runtime(const weft_task *task);
weft_group *weft_task_group(const weft_task *task);
weft_priority weft_task_priority(const weft_task *task);
const char *weft_task_name(const weft_task *task);

// The `local` of the nearest task or scope that gave one. Tasks only.
void *weft_task_local(const weft_task *task);

// From 0 to weft_group_workers() inclusive. No other running task of the group has this index until
// the caller next waits, forks or loops. From the first call on, the group starts no work while it
// has as many threads inside tasks as it has indices. Tasks only.
int weft_task_worker(const weft_task *task);

// The task that this thread is running, or NULL: for code that was not handed one. Any thread.
weft_task *weft_task_current(void);

WEFT__END

#endif
