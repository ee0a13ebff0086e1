// One device: its context, its group and its health.
#ifndef WEFT_CUDA_DEVICE_DEVICE_H_
#define WEFT_CUDA_DEVICE_DEVICE_H_

#include <weft/cuda_status.h>
#include <weft/device.h>
#include <weft/runtime.h>

#include "cuda/device/driver.h"

struct weft_device {
  // Fixed once enrolled.
  weft_runtime *runtime;
  weft_group *group;
  int ordinal;
  struct weft__driver driver;
  CUcontext context;
  cudaStream_t utility_stream;  // for calls that were given no stream, and for asking about faults
  uint64_t peers;      // a bit for the ordinal of each device whose memory this one can map
  weft_device *older;  // in weft__device_list.owned
  void (*on_fault)(weft_device *device, weft_status fault);  // called once, by whoever finds it

  // Each part is defined by the layer that makes it, and is one block from malloc. They are freed
  // with the device, so that a lease that outlives its runtime keeps them all.
  struct weft__device_states *states;
  struct weft__completions *completions;
  struct weft__stream_pools *stream_pools;
  struct weft__memory *memory;

  weft_status fault;  // atomic, and set once
};

// Makes a device with a context, but no group and none of the higher layers' parts. Once `*device`
// is set, the next two end it, even if this fails.
weft_status weft__device_create(weft_runtime *runtime, int ordinal,
                                void (*on_fault)(weft_device *, weft_status), weft_device **device);
// Runs on the device.
void weft__device_close(weft_device *device);
void weft__device_free(weft_device *device);

// False under the debug scheduler.
static inline bool weft__has_workers(weft_runtime *runtime) {
  return weft_group_workers(weft_runtime_host(runtime)) > 0;
}

#endif
