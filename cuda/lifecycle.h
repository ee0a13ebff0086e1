// Making and ending one device.
#ifndef WEFT_CUDA_LIFECYCLE_H_
#define WEFT_CUDA_LIFECYCLE_H_

#include <weft/enrol.h>

// Makes a device with its context and pools, but no group: the runtime does not know of it yet.
weft_status weft__device_create(weft_runtime *runtime, int ordinal,
                                const weft_cuda_options *options, weft_device **device);

// Ends a device that has no group, or whose runtime has stopped. NULL is allowed.
void weft__device_destroy(weft_device *device);

#endif
