#include <stdio.h>
#include <string.h>
#include <weft/cuda_status.h>

#include "cuda/device/fault.h"

weft_code weft__code_of(cudaError_t error) {
  switch (error) {
    case cudaErrorInitializationError:
    case cudaErrorSystemNotReady:
    case cudaErrorCompatNotSupportedOnDevice:
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
    case cudaErrorSystemDriverMismatch:
    case cudaErrorNoDevice:
    case cudaErrorDevicesUnavailable:
      return WEFT_UNAVAILABLE;
    case cudaErrorMemoryAllocation:
      return WEFT_NO_MEMORY;
    case cudaErrorCudartUnloading:  // the process is exiting, which is no task's failure
      return WEFT_CANCELLED;
    default:
      return WEFT_DEVICE;
  }
}

static weft_status describe(weft_code code, int native, const char *call, const char *text) {
  const weft_device *device = weft_device_current();
  const int length = (int)strcspn(call, "(");
  if (!device) return weft_fail(code, native, "%.*s: %s", length, call, text);
  return weft_fail(code, native, "%.*s on device %d: %s", length, call, weft_device_ordinal(device),
                   text);
}

weft_status weft_cuda_status(cudaError_t error, const char *call) {
  if (error == cudaSuccess) return WEFT_OK;
  cudaGetLastError();
  // The call may have been about another device, so the code alone does not condemn this one.
  weft_device *device = weft_device_current();
  if (device && weft__is_sticky(error)) weft__fault_probe(device);
  char text[256];
  snprintf(text, sizeof text, "%s (%s)",
           error == cudaErrorInsufficientDriver
               ? "there is no CUDA driver, or it is older than the CUDA runtime"
               : cudaGetErrorString(error),
           cudaGetErrorName(error));
  return describe(weft__code_of(error), (int)error, call, text);
}

weft_status weft_cuda_library_error(int code, const char *text, const char *call) {
  cudaGetLastError();
  weft_device *device = weft_device_current();
  if (device) WEFT_TRY(weft__fault_probe(device));
  return describe(WEFT_LIBRARY, code, call, text);
}
