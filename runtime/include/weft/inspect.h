// Seeing inside a process that uses Weft: snapshots, deadlocks and traces. Each covers all of the
// process's runtimes and pools. Nothing here may be called from a signal handler.
//
// Three environment variables, read when the first runtime is made, serve an unchanged program:
//   WEFT_SNAPSHOT=text|json|graphviz  write a snapshot to stderr on each SIGUSR1
//   WEFT_TRACE=FILE                   trace from then on, and write FILE at exit
//   WEFT_OVERFLOW_REPORT=off          install no SIGSEGV handler
#ifndef WEFT_INSPECT_H_
#define WEFT_INSPECT_H_

#include <stdio.h>
#include <weft/types.h>

WEFT__BEGIN

typedef enum weft_format { WEFT_FORMAT_TEXT, WEFT_FORMAT_JSON, WEFT_FORMAT_GRAPHVIZ } weft_format;

// Writes what each task is doing, who holds and wants each pool, each group's counts, and every
// deadlock. While that is gathered, but not while it is written, tasks stop as they start, end,
// park or resume. Any thread.
WEFT_MUST_CHECK weft_status weft_snapshot_write(FILE *file, weft_format format);

// From now on a thread of Weft's writes a snapshot whenever the process gets `signal`. This
// replaces that signal's handler, and the `file` and `format` of an earlier call. `file` must stay
// open. Any thread.
WEFT_MUST_CHECK weft_status weft_snapshot_on_signal(int signal, FILE *file, weft_format format);

// Looks for tasks that wait for each other in a cycle, through leases, mutexes, scopes, joins,
// futures and `done` events. If there are some, it returns WEFT_FAILED with `native` EDEADLK and
// the cycle as the message. A wait that a device, a timer or an outside thread may end is no
// deadlock. A runtime that has been idle for a second looks by itself, and tells `on_error`. Any
// thread.
WEFT_MUST_CHECK weft_status weft_deadlock_check(void);

// Makes snapshots and traces say that the task's waits are for `what`, a noun such as "a reply",
// which is not copied. Returns the earlier one, to be put back; NULL is the default. A NULL `task`
// stands for the thread's current one, if there is one.
const char *weft_task_describe_waits(weft_task *task, const char *what);

enum { WEFT_MAX_TRACE_EVENTS = 1 << 28 };

// Starts recording. Events past `max_events` (default 2^20; 96 bytes each) are counted and
// dropped. Fails with WEFT_BUSY if a trace is being recorded. Any thread.
WEFT_MUST_CHECK weft_status weft_trace_start(size_t max_events);

// Stops recording, and writes the trace as JSON that Perfetto opens. A NULL `file` discards it.
// Any thread.
WEFT_MUST_CHECK weft_status weft_trace_stop(FILE *file);

// The time, for weft_trace_span, or zero while no trace is being recorded. Any thread.
int64_t weft_trace_clock(void);

// Records a span from `began` until now: for work that runs outside Weft's workers. Spans with one
// `key` share a row called `row`, where each starts no earlier than the one before it ends. Both
// strings are copied. Does nothing if `began` is zero. Any thread.
void weft_trace_span(const void *key, const char *row, const char *name, int64_t began);

WEFT__END

#endif
