#include "cuda/device/device.h"

#include <stdlib.h>

#include "cuda/base/errors.h"
#include "cuda/device/selection.h"
#include "cuda/device/state.h"

weft_status weft__device_create(weft_runtime *runtime, int ordinal,
                                void (*on_fault)(weft_device *, weft_status),
                                weft_device **device) {
  struct weft__driver driver;
  WEFT_TRY(weft__driver_load(&driver));
  // Never released, just as cudart never releases its own reference.
  CUcontext context = NULL;
  WEFT_TRY(weft_cuda_status((cudaError_t)driver.retain_primary_context(&context, ordinal),
                            "cuDevicePrimaryCtxRetain"));
  *device = malloc(sizeof **device);
  if (!*device) return weft__no_host_memory("a device");
  **device = (weft_device){.runtime = runtime,
                           .ordinal = ordinal,
                           .driver = driver,
                           .context = context,
                           .on_fault = on_fault};
  WEFT_TRY(weft__device_states_create(*device));
  WEFT__ON_DEVICE(*device);
  return weft_cuda(cudaStreamCreateWithFlags(&(*device)->utility_stream, cudaStreamNonBlocking));
}

void weft__device_close(weft_device *device) {
  if (!device->utility_stream) return;
  cudaStreamSynchronize(device->utility_stream);
  cudaStreamDestroy(device->utility_stream);
}

void weft__device_free(weft_device *device) {
  free(device->states);
  free(device->completions);
  free(device->stream_pools);
  free(device->memory);
  free(device);
}
