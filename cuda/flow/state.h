// What flows keep for each device.
#ifndef WEFT_CUDA_FLOW_STATE_H_
#define WEFT_CUDA_FLOW_STATE_H_

#include <weft/device.h>
#include <weft/flow.h>

struct weft__flow_state {
  bool capture_broke;  // atomic and relaxed, as it publishes nothing
  // The cached scratch memory, which the runtime frees at its end.
  bool scratch_taken;  // atomic; whoever sets it has the next two
  weft_value *result;
  void *partials;
};

// NULL if it cannot be had, as in a flow that is being stopped. Callers then do without. Waits.
struct weft__flow_state *weft__flow_state_of(weft_task *task, weft_device *device);

#endif
