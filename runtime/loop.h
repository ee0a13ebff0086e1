// What weft_for and weft_reduce share.
#ifndef WEFT_RUNTIME_LOOP_H_
#define WEFT_RUNTIME_LOOP_H_

#include <weft/loop.h>

#include "runtime/task.h"

// Sharing a loop costs steals, a join and the data's move between caches, so for about that long
// the caller has it to itself.
#define WEFT__HEAD_START (3 * WEFT_MICROSECOND)

struct weft__loop {
  size_t count;
  void *arg;
  weft_loop_options options;
  uint32_t modes;
  weft_status error;  // the first
};

static inline size_t weft__divide_up(size_t total, size_t parts) {
  return total / parts + (total % parts != 0);
}

// Checks the options, and unless the count is zero calls `run` with `loop`, in a task of its group.
weft_status weft__loop_start(weft_task *task, struct weft__loop *loop,
                             const weft_loop_options *options, weft_fn run);

// Opens the loop to up to `max_runners` threads, the caller included, which each call `runner`.
// Returns the slot for the caller's own part, which weft__loop_join follows.
weft_task *weft__loop_open(weft_task *task, struct weft__loop *loop, weft_fn runner,
                           uint32_t max_runners);
weft_status weft__loop_join(weft_task *task, struct weft__loop *loop);

static inline weft_status weft__loop_error(const struct weft__loop *loop) {
  return WEFT__LOAD(&loop->error, RELAXED);
}

// Calls `body` as a job of its own on the indices of these chunks, unless the loop has failed or
// the task is cancelled. Returns whether to go on.
bool weft__loop_call(weft_task *task, struct weft__loop *loop, weft_range_fn body, void *arg,
                     size_t grain, size_t first, size_t end);

#endif
