#include "cuda/device/fault.h"

#include <weft/internal/atomic.h>

#include "cuda/device/device.h"
#include "cuda/device/selection.h"

// By number, since older toolkits lack some of the names.
bool weft__is_sticky(cudaError_t error) {
  if (error == cudaErrorCudartUnloading) return true;
  static const int sticky[] = {214, 220, 226, 700, 702, 710, 714, 715,
                               716, 717, 718, 719, 721, 810, 911};
  for (size_t i = 0; i < sizeof sticky / sizeof *sticky; i++)
    if ((int)error == sticky[i]) return true;
  return false;
}

weft_status weft_device_fault(const weft_device *device) {
  return WEFT__LOAD(&device->fault, SEQ_CST);  // pairs with `declare`
}

// Of this and a new stream pool's look at the fault, at least one sees the other.
static void declare(weft_device *device, cudaError_t error) {
  weft_status none = WEFT_OK;
  weft_status fault =
      weft_fail(weft__code_of(error), (int)error, "device %d has %s: %s (%s)", device->ordinal,
                error == cudaErrorCudartUnloading ? "shut down" : "faulted",
                cudaGetErrorString(error), cudaGetErrorName(error));
  if (!WEFT__CAS(&device->fault, &none, fault)) return;
  device->on_fault(device, fault);
}

weft_status weft__fault_probe(weft_device *device) {
  WEFT_TRY(weft_device_fault(device));
  WEFT__ON_DEVICE(device);
  WEFT__RELAX_CAPTURE_MODE();
  cudaError_t error = cudaStreamQuery(device->utility_stream);
  if (error != cudaSuccess && error != cudaErrorNotReady) cudaGetLastError();
  if (weft__is_sticky(error)) declare(device, error);
  return weft_device_fault(device);
}
