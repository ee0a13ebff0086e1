// Creating, pausing and ending a runtime. A program may have several.
//
// A runtime's threads block the program's signals, all but faults, profilers' and those that I/O
// causes. A child that a task starts by posix_spawn, system or popen inherits that mask: see
// "Signals" in docs/debugging.md.
//
// The child of a fork() does none of its parent's work. Its calls on the parent's runtime fail with
// WEFT_INVALID, and it may create its own.
#ifndef WEFT_LIFECYCLE_H_
#define WEFT_LIFECYCLE_H_

#include <weft/group.h>
#include <weft/types.h>

WEFT__BEGIN

// Every schedule but the first is the debug scheduler: no group has workers, and outside threads
// that wait run all tasks, one at a time. The environment variable WEFT_SCHEDULE (`fifo`, `lifo`,
// `random` or `random:SEED`) replaces WEFT_SCHEDULE_PARALLEL.
typedef enum weft_schedule {
  WEFT_SCHEDULE_PARALLEL,
  WEFT_SCHEDULE_FIFO,
  WEFT_SCHEDULE_LIFO,
  WEFT_SCHEDULE_RANDOM,
} weft_schedule;

// Zero in any field selects its default.
typedef struct weft_runtime_options {
  weft_group_options host;
  bool group_per_numa_node;  // a host group for each node; `host.workers` then counts per node
  // Reserved for each waiting task, above a guard of 1 MiB: 64 KiB to 1 GiB. The default is what a
  // thread gets from `ulimit -s`, but at least 8 MiB and at most 256 MiB.
  size_t stack_size;
  size_t max_submissions;  // unfinished submissions past which weft_submit says WEFT_FULL
  weft_schedule schedule;
  uint64_t seed;  // for WEFT_SCHEDULE_RANDOM
  // Gets each error that nobody waits for, cancellations aside. The default prints it to stderr.
  void (*on_error)(void *arg, weft_status status);
  void *on_error_arg;
  // Installs no SIGSEGV handler, so a stack overflow crashes without naming its task. The handler
  // is the process's: any runtime without this installs it.
  bool no_overflow_report;
} weft_runtime_options;

// `options` may be NULL. Any thread.
WEFT_MUST_CHECK weft_status weft_runtime_create(const weft_runtime_options *options,
                                                weft_runtime **runtime);

// Refuses submissions from outside and waits for the accepted ones. If `timeout` passes first, it
// cancels them all, stores their number in `unfinished` (which may be NULL) and returns
// WEFT_TIMED_OUT without waiting further. Not from the runtime's own tasks. Waits.
weft_status weft_runtime_shutdown(weft_runtime *runtime, weft_duration timeout, size_t *unfinished);

// Waits for every accepted task, then stops the threads and frees the runtime and its groups.
// NULL is allowed. Not from the runtime's own tasks. Waits.
weft_status weft_runtime_destroy(weft_runtime *runtime);

// While a runtime is paused, no task starts or resumes; running ones go on until they park or end.
// Shutting down resumes it. Any thread.
void weft_runtime_pause(weft_runtime *runtime);
void weft_runtime_resume(weft_runtime *runtime);

// Hands an error that nobody waits for to `on_error`. Any thread.
void weft_runtime_report(weft_runtime *runtime, weft_status status);

WEFT__END

#endif
