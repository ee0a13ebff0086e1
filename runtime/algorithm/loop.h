// What weft_for and weft_reduce share.
#ifndef WEFT_RUNTIME_ALGORITHM_LOOP_H_
#define WEFT_RUNTIME_ALGORITHM_LOOP_H_

#include <weft/loop.h>

#include "runtime/task/task.h"

struct weft__loop {
  size_t count;
  void *arg;
  weft_loop_options options;
  uint32_t modes;
  weft_status error;  // the first

  // What threads share out. `run_units` calls the user's function for some of them.
  size_t units;
  void (*run_units)(weft_task *task, struct weft__loop *loop, size_t first, size_t end);
};

static inline size_t weft__divide_up(size_t total, size_t parts) {
  return total / parts + (total % parts != 0);
}

// Checks the options, and unless the count is zero calls `run` with `loop`, in a task of its group.
weft_status weft__loop_start(weft_task *task, struct weft__loop *loop,
                             const weft_loop_options *options, weft_fn run);

static inline weft_status weft__loop_error(const struct weft__loop *loop) {
  return WEFT__LOAD(&loop->error, RELAXED);
}

// Keeps the first error.
void weft__loop_fail(struct weft__loop *loop, weft_status status);

// Calls `body` as a job of its own on the indices of these chunks, unless the loop has failed or
// the task is cancelled.
void weft__loop_call(weft_task *task, struct weft__loop *loop, weft_range_fn body, void *arg,
                     size_t grain, size_t first, size_t end);

#endif
