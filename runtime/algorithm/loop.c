#include "runtime/algorithm/loop.h"

#include "runtime/algorithm/ranges.h"
#include "runtime/scheduler/group.h"
#include "runtime/task/submit.h"
#include "runtime/wait/cancellation.h"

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

void weft__loop_fail(struct weft__loop *loop, weft_status status) {
  weft_status none = WEFT_OK;
  if (status) WEFT__CAS(&loop->error, &none, status);
}

void weft__loop_call(weft_task *task, struct weft__loop *loop, weft_range_fn body, void *arg,
                     size_t grain, size_t first, size_t end) {
  if (weft__loop_error(loop)) return;
  weft_status status = weft__scope_why(weft__context_of(task)->scope);
  const struct weft__mark mark = weft__job_begin(task);
  if (!status) {
    const size_t last = (end - 1) * grain;
    status =
        body(task, arg, first * grain, loop->count - last < grain ? loop->count : last + grain);
    weft__set_modes(loop->modes);
  }
  // Before its leases go to other bodies, which then need not start.
  weft__loop_fail(loop, status);
  weft__job_end(task, mark, status);
}

// Its units are its chunks, which with an automatic grain are single indices.
struct plain_loop {
  struct weft__loop loop;
  weft_range_fn body;
};

static void run_chunks(weft_task *task, struct weft__loop *loop, size_t first, size_t end) {
  weft__loop_call(task, loop, WEFT__CONTAINER(loop, struct plain_loop, loop)->body, loop->arg,
                  weft__larger(loop->options.grain, 1), first, end);
}

static weft_status run(weft_task *task, void *arg) {
  struct weft__loop *loop = arg;
  loop->units =
      loop->options.grain ? weft__divide_up(loop->count, loop->options.grain) : loop->count;
  loop->run_units = run_chunks;
  return weft__ranges_run(task, loop);
}

weft_status weft_for(weft_task *task, size_t count, weft_range_fn body, void *arg,
                     const weft_loop_options *options) {
  if (!body) return WEFT__ERROR(WEFT_INVALID, "a loop's body is NULL");
  struct plain_loop plain = {{.count = count, .arg = arg}, body};
  return weft__loop_start(task, &plain.loop, options, run);
}
