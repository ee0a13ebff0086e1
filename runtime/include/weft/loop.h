// Parallel loops and reductions over the indices 0 to count - 1. They nest, and they stop at the
// first error or when the task is cancelled. They keep no history between calls, and step aside
// for urgent or starved work. Bodies run in the caller's floating-point modes. A call in the task's
// own group returns on the thread that made it, unless a body waits.
#ifndef WEFT_LOOP_H_
#define WEFT_LOOP_H_

#include <weft/types.h>

WEFT__BEGIN

enum { WEFT_MAX_REDUCE_SIZE = 4096 };

// Zero in any field selects its default.
typedef struct weft_loop_options {
  weft_group *group;    // default: the task's. An outside thread must name one.
  size_t grain;         // the most indices that one call of the body gets; default: automatic
  int max_concurrency;  // the most calls in progress at once
} weft_loop_options;

typedef weft_status (*weft_range_fn)(weft_task *task, void *arg, size_t begin, size_t end);

// Calls `body` on ranges that cover each index once. With an automatic grain one call may get many
// indices, so give a grain if they wait for each other. `options` may be NULL. Waits.
WEFT_MUST_CHECK weft_status weft_for(weft_task *task, size_t count, weft_range_fn body, void *arg,
                                     const weft_loop_options *options);

typedef struct weft_reducer {
  size_t size;  // of one value, whose alignment is at most max_align_t's
  const void *identity;
  // Adds a range's terms to `value`, which starts as the identity.
  weft_status (*fold)(weft_task *task, void *arg, size_t begin, size_t end, void *value);
  // Adds `right`, the value of the indices that follow, to `left`.
  void (*combine)(void *arg, void *left, const void *right);
} weft_reducer;

// Stores the combined value in `result`. The ranges and the order of combining depend only on
// `count` and the grain, so floating-point results have the same bits at any worker count and
// concurrency. `options` may be NULL. Waits.
WEFT_MUST_CHECK weft_status weft_reduce(weft_task *task, size_t count, const weft_reducer *reducer,
                                        void *arg, const weft_loop_options *options, void *result);

WEFT__END

#endif
