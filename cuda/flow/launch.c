// Steps that put the user's own work on the flow's stream.
#include <weft/cuda_status.h>

#include "cuda/flow/arguments.h"
#include "cuda/flow/kernel.h"
#include "cuda/flow/segment.h"

struct launch {
  struct weft__step step;
  weft_kernel *kernel;
  weft_launch shape;
  size_t count;
  weft_argument args[];
};

static weft_status run_launch(struct weft__run *run, const struct weft__step *step) {
  const struct launch *launch = (const struct launch *)step;
  struct weft__segment *segment = NULL;
  WEFT_TRY(weft__segment_enter(run, WEFT_FOREVER, &segment));
  return weft__launch_plain(segment, launch->kernel, launch->shape, launch->args, launch->count);
}

weft_flow *weft_flow_launch(weft_flow *flow, weft_kernel *kernel, weft_launch launch,
                            const weft_argument *args, size_t count) {
  const struct launch model = {
      {.run = run_launch, .trigger = WEFT__ON_VALUES}, kernel, launch, count};
  struct weft__step *step = weft__kernel_step(&flow, &model, sizeof model, kernel, args, count);
  return weft__flow_adopt(flow, step);
}

// Exactly one of the functions is set.
struct enqueue {
  struct weft__step step;
  weft_enqueue_fn fn;
  weft_enqueue_fixed_fn fixed;
  void *arg;
};

static weft_status run_enqueue(struct weft__run *run, const struct weft__step *step) {
  const struct enqueue *enqueue = (const struct enqueue *)step;
  struct weft__segment *segment = NULL;
  WEFT_TRY(weft__segment_enter(run, WEFT_FOREVER, &segment));
  if (segment->graph) return &weft__needs_capture;
  run->steady &= !enqueue->fn;
  const uint64_t mark = weft__run_mark(run);  // after the flow's own lease
  weft_status status = enqueue->fn ? enqueue->fn(run->task, enqueue->arg, &segment->stream)
                                   : enqueue->fixed(enqueue->arg, &segment->stream);
  // A bad <<<launch>>> shows only here.
  status = weft__worse(status, weft_cuda_status(cudaGetLastError(), "a flow's enqueue step"));
  return weft__run_release_if_failed(run, mark, status);
}

static weft_flow *add_enqueue(weft_flow *flow, struct enqueue enqueue) {
  if (!enqueue.fn && !enqueue.fixed)
    return weft__flow_refuse(flow, "the function of an enqueue step is NULL");
  enqueue.step = (struct weft__step){.run = run_enqueue, .trigger = WEFT__ON_VALUES};
  return weft__flow_add(flow, &enqueue.step, sizeof enqueue);
}

weft_flow *weft_flow_enqueue(weft_flow *flow, weft_enqueue_fn fn, void *arg) {
  return add_enqueue(flow, (struct enqueue){.fn = fn, .arg = arg});
}

weft_flow *weft_flow_enqueue_fixed(weft_flow *flow, weft_enqueue_fixed_fn fn, void *arg) {
  return add_enqueue(flow, (struct enqueue){.fixed = fn, .arg = arg});
}
