// One-thread kernels that turn an outcome into a value.
#include "cuda/flow/arguments.h"
#include "cuda/flow/kernel.h"
#include "cuda/flow/segment.h"

struct then {
  struct weft__step step;
  weft_kernel *kernel;
  weft_argument args[];
};

static weft_status run_then(struct weft__run *run, const struct weft__step *step) {
  const struct then *then = (const struct then *)step;
  const weft_status handled = run->outcome;
  if (handled) {
    weft__run_set(run,
                  &(weft_values){2, {{.i32 = (int32_t)handled->code}, {.i32 = handled->native}}});
    run->outcome = WEFT_OK;
  }
  struct weft__inputs inputs;
  weft__inputs_of(run, &inputs);
  struct weft__segment *segment = NULL;
  // A handler runs even if the flow has been asked to stop.
  WEFT_TRY(weft__segment_enter(run, handled ? WEFT_UNINTERRUPTIBLE : WEFT_FOREVER, &segment));
  WEFT_TRY(weft__segment_promise(run, segment));
  return weft__launch_with_inputs(segment, then->kernel, (weft_launch){.grid.x = 1, .block.x = 1},
                                  &inputs, then->args[0],
                                  (weft_argument){&segment->scratch.result, sizeof(void *)});
}

static weft_flow *add(weft_flow *flow, enum weft__trigger trigger, weft_kernel *kernel,
                      weft_argument args) {
  const struct then model = {{.run = run_then, .trigger = trigger}, kernel};
  struct weft__step *step = weft__kernel_step(&flow, &model, sizeof model, kernel, &args, 1);
  return weft__flow_adopt(flow, step);
}

weft_flow *weft_flow_then_kernel(weft_flow *flow, weft_kernel *kernel, weft_argument args) {
  return add(flow, WEFT__ON_VALUES, kernel, args);
}

weft_flow *weft_flow_upon_error_kernel(weft_flow *flow, weft_kernel *kernel, weft_argument args) {
  return add(flow, WEFT__ON_ERROR, kernel, args);
}

weft_flow *weft_flow_upon_stopped_kernel(weft_flow *flow, weft_kernel *kernel, weft_argument args) {
  return add(flow, WEFT__ON_STOPPED, kernel, args);
}
