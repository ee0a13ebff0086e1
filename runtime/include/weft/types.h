// The names that every other header shares.
#ifndef WEFT_TYPES_H_
#define WEFT_TYPES_H_

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <weft/status.h>

WEFT__BEGIN

typedef struct weft_runtime weft_runtime;
typedef struct weft_group weft_group;
typedef struct weft_task weft_task;
typedef struct weft_scope weft_scope;
typedef struct weft_pool weft_pool;
typedef struct weft_event weft_event;

// The body of a task, job or scope. `task` is valid until the function returns, in it alone:
// a call that is given an outer function's task aborts with a message.
typedef weft_status (*weft_fn)(weft_task *task, void *arg);

// Nanoseconds. A wait takes one as its timeout, or one of the three values below.
typedef int64_t weft_duration;

#define WEFT_MICROSECOND INT64_C(1000)
#define WEFT_MILLISECOND INT64_C(1000000)
#define WEFT_SECOND INT64_C(1000000000)

// Fail with WEFT_BUSY rather than wait. A negative timeout does the same.
#define WEFT_NO_WAIT INT64_C(0)
// Wait until it happens or the task's scope is cancelled.
#define WEFT_FOREVER (INT64_MAX - 1)
// Wait until it happens, whatever is cancelled: for work that still uses the caller's memory.
#define WEFT_UNINTERRUPTIBLE INT64_MAX

// Higher priorities go first in queues and pools, but each is served at least once in 32 times.
typedef enum weft_priority {
  WEFT_PRIORITY_INHERIT,  // the parent's; normal for an outside thread
  WEFT_PRIORITY_HIGH,
  WEFT_PRIORITY_NORMAL,
  WEFT_PRIORITY_LOW,
} weft_priority;

// libc lets the compiler keep errno's address across a call, which is another thread's errno once
// the task has moved. This definition looks it up each time.
int *weft__errno(void);
#undef errno
#define errno (*weft__errno())

WEFT__END

#endif
