// Making and ending devices, with every layer's part.
#ifndef WEFT_CUDA_ENROL_LIFECYCLE_H_
#define WEFT_CUDA_ENROL_LIFECYCLE_H_

#include <weft/enrol.h>

#include "cuda/device/list.h"
#include "cuda/enrol/watchdog.h"
#include "cuda/memory/memory.h"

// What a runtime has once it has tried to enrol devices. It is freed with the runtime.
struct weft__enrolled {
  struct weft__device_list list;
  struct weft__allocations allocations;
  struct weft__watchdog watchdog;
};

// Made on first use.
weft_status weft__enrolled_of(weft_runtime *runtime, struct weft__enrolled **enrolled);

// Makes a device with its context and pools, but no group: the runtime does not know of it yet.
// `options` has its defaults filled in.
weft_status weft__device_set_up(weft_runtime *runtime, int ordinal,
                                const weft_cuda_options *options, weft_device **device);

// Ends a device that has no group, or whose runtime has stopped. NULL is allowed.
void weft__device_tear_down(weft_device *device);

#endif
