// Sticky errors, after which a device runs nothing more in this process.
#ifndef WEFT_CUDA_DEVICE_FAULT_H_
#define WEFT_CUDA_DEVICE_FAULT_H_

#include <cuda_runtime_api.h>
#include <weft/device.h>

// CUDA's own shutdown, at exit, counts as one.
bool weft__is_sticky(cudaError_t error);

weft_code weft__code_of(cudaError_t error);

// Asks CUDA, and returns as weft_device_fault does. A fault that it finds goes to the device's
// `on_fault`, and fails its completions.
weft_status weft__fault_probe(weft_device *device);

#endif
