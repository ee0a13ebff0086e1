// What CUDA keeps for each thread (the current context, the last error and NVTX ranges), made to
// follow tasks instead. The capture mode goes with the selection.
#ifndef WEFT_CUDA_DEVICE_SELECTION_H_
#define WEFT_CUDA_DEVICE_SELECTION_H_

#include <cuda_runtime_api.h>
#include <weft/device.h>

#include "cuda/base/capture.h"

// Makes `device`, or none, current, and returns the one that was.
weft_device *weft__select(weft_device *device);

static inline void weft__reselect(weft_device *const *device) {
  weft__select(*device);
}

// Selects `device` for the rest of the block, which must not wait.
#define WEFT__ON_DEVICE(device)                                                     \
  weft_device *const weft__outer __attribute__((cleanup(weft__reselect), unused)) = \
      weft__select(device)

// The current device, or an error that says `what` needs one.
weft_status weft__device_require(const char *what, weft_device **device);

// Puts the caller's cudaGetLastError aside, so that calls made for others cannot clear it.
void weft__keep_last_error(void);

// Returns and forgets the error that the caller left in cudaGetLastError, here or before it parked.
weft_status weft__take_last_error(void);

// A group's callbacks, whose argument is the device.
void weft__on_enter(void *device);
void weft__on_leave(void *device);

// The task hooks, whose argument is the struct weft__device_list.
void weft__on_start(void *list, weft_task *task);
weft_status weft__on_end(void *list, weft_task *task);
void *weft__on_park(void *list, weft_task *task);
void weft__on_resume(void *list, weft_task *task, void *saved);

// Looks for a profiler. Call it before any task hook.
void weft__ranges_init(void);

#endif
