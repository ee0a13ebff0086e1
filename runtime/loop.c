#include "runtime/loop.h"

#include <string.h>
#include <weft/fork.h>

#include "runtime/forks.h"
#include "runtime/group.h"
#include "runtime/join.h"
#include "runtime/scope.h"
#include "runtime/submit.h"

weft_status weft__loop_start(weft_task *task, struct weft__loop *loop,
                             const weft_loop_options *options, weft_fn run) {
  if (options) loop->options = *options;
  weft_group *group = loop->options.group;
  const bool implicit = !task;
  WEFT_TRY(weft__resolve(&task));
  if (!task && !group) {
    return WEFT__ERROR(WEFT_INVALID, "a loop that is given no task must name a group");
  }
  if (loop->options.max_concurrency < 0) {
    return weft_fail(WEFT_INVALID, 0, "a loop's max_concurrency cannot be negative, but is %d",
                     loop->options.max_concurrency);
  }
  if (loop->count == 0) return WEFT_OK;
  if (!task || (implicit && group && group->runtime != weft_task_runtime(task))) {
    return weft__run_for(task, group->runtime, run, loop, &(weft_options){.group = group});
  }
  const struct weft__mark mark = weft__job_begin(task);
  weft_status status = group ? weft_move(task, group) : WEFT_OK;
  if (!status) status = run(task, loop);
  weft__job_end(task, mark, WEFT_OK);
  return status;
}

weft_task *weft__loop_open(weft_task *task, struct weft__loop *loop, weft_fn runner,
                           uint32_t max_runners) {
  const bool timed = !loop->options.grain && weft_task_group(task)->worker_count;
  loop->modes = weft__modes();
  memcpy(task->weft__data, &(struct weft__args__plain){runner, loop},
         sizeof(struct weft__args__plain));
  weft_task *child = weft__share(task, weft__job__plain, loop->modes, max_runners,
                                 timed ? weft__now() + WEFT__HEAD_START : 0);
  weft__after_push(child);
  return child;
}

weft_status weft__loop_join(weft_task *task, struct weft__loop *loop) {
  weft_status hooks = WEFT_OK;
  weft__end_left(task, WEFT_OK);
  weft__join(task, &hooks);
  return weft__loop_error(loop) ? weft__loop_error(loop) : hooks;
}

bool weft__loop_call(weft_task *task, struct weft__loop *loop, weft_range_fn body, void *arg,
                     size_t grain, size_t first, size_t end) {
  if (weft__loop_error(loop)) return false;
  weft_status status = weft__scope_why(weft__context_of(task)->scope), none = WEFT_OK;
  const struct weft__mark mark = weft__job_begin(task);
  if (!status) {
    const size_t last = (end - 1) * grain;
    status =
        body(task, arg, first * grain, loop->count - last < grain ? loop->count : last + grain);
    weft__set_modes(loop->modes);
  }
  // Before its leases go to other bodies, which then need not start.
  if (status) WEFT__CAS(&loop->error, &none, status);
  return !weft__job_end(task, mark, status);
}
