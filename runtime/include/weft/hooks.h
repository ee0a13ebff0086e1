// What a binding to a device or an I/O library is built from: hooks, pollers and scope holds.
// Hooks and pollers must not wait.
#ifndef WEFT_HOOKS_H_
#define WEFT_HOOKS_H_

#include <weft/types.h>

WEFT__BEGIN

enum { WEFT_MAX_HOOKS = 4 };

// Any field may be NULL. The first four run on the thread that the task is on.
typedef struct weft_hooks {
  // Around each spawned task, submission and stolen job. An error from `on_end` becomes the
  // task's, unless it has one.
  void (*on_start)(void *arg, weft_task *task);
  weft_status (*on_end)(void *arg, weft_task *task);
  // The task leaves its thread, and arrives on one. `saved` is what `on_park` returned. A
  // blocking call arrives on its spare thread and leaves it in the same way. A join that keeps its
  // thread is no park, though it may run its stolen job's descendants, with their own `on_start`.
  void *(*on_park)(void *arg, weft_task *task);
  void (*on_resume)(void *arg, weft_task *task, void *saved);
  // In weft_runtime_destroy: every task has ended, and workers and pollers still run. It may wait.
  void (*on_drained)(void *arg);
  // In weft_runtime_destroy: every thread has stopped. Later hooks are called first.
  void (*on_destroy)(void *arg);
} weft_hooks;

// Adds hooks for the tasks that start from now on. `hooks` is not copied, and can be added once.
// Any thread.
WEFT_MUST_CHECK weft_status weft_hooks_add(weft_runtime *runtime, const weft_hooks *hooks,
                                           void *arg);

// The `arg` that `hooks` was added with, or NULL: how a binding finds its state. Any thread.
void *weft_hooks_find(const weft_runtime *runtime, const weft_hooks *hooks);

typedef enum weft_poll {
  WEFT_POLL_IDLE,      // nothing is pending: do not call again until the next request
  WEFT_POLL_PENDING,   // nothing finished
  WEFT_POLL_PROGRESS,  // something finished, and more may be pending
} weft_poll;

typedef struct weft_poller weft_poller;

// Adds a poller, which lasts as long as the runtime. While it has something pending, idle workers
// of `group` call `poll` all the time and busy ones between tasks. When none does, a helper thread
// calls it, at gaps that grow to 6 ms. Calls never overlap, and run on a thread that has entered
// the group. Any thread.
WEFT_MUST_CHECK weft_status weft_poller_create(weft_group *group, weft_poll (*poll)(void *arg),
                                               void *arg, weft_poller **poller);

// Says that something is pending: `poll` runs again after this call starts. Any thread.
void weft_poller_request(weft_poller *poller);

// For upkeep that nothing requests, such as a health check. It keeps no worker awake, and runs even
// if all are stuck. The two calls never overlap, and run on threads that are in no group.
typedef struct weft_periodic_poller {
  weft_duration period;
  bool (*poll)(void *arg);    // whether there is anything to do; it must not block
  void (*handle)(void *arg);  // does it, on a thread of its own, so it may block in a system call
  void *arg;
} weft_periodic_poller;

// Adds a copy of `poller`, which runs until the runtime's threads stop. The debug scheduler never
// runs it, since its runs would then differ. Any thread.
WEFT_MUST_CHECK weft_status weft_poller_add_periodic(weft_runtime *runtime,
                                                     const weft_periodic_poller *poller);

// Whether a task or job is ready and no worker has taken it. While none is, a task that expects a
// very short wait loses nothing by polling in place. The answer may be out of date. Any thread.
bool weft_group_has_work(const weft_group *group);

// Until it is called again with NULL, the task's waits fail at once, with an error that ends in
// `why`: for a stretch that must stay on one thread. Scopes, WEFT_UNINTERRUPTIBLE waits and the
// join of a job that waits cannot fail, and still park. Tasks only.
void weft_task_forbid_waits(weft_task *task, const char *why);

// Keeps the task's innermost scope from ending, as a child would, until the matching drop: for
// work that goes on with no task. Tasks only.
weft_scope *weft_scope_hold(weft_task *task);

// Ends a hold. An error counts as a child's. Any thread.
void weft_scope_drop(weft_scope *scope, weft_status status);

WEFT__END

#endif
