// Giving back the freed memory that the pools keep.
//
// CUDA releases a block only once a synchronizing call has covered its free, and a query does not
// count. So each device has a stream that follows every free known to have finished. Synchronizing
// with it covers them all, and never waits for a kernel.
#ifndef WEFT_CUDA_MEMORY_TRIM_H_
#define WEFT_CUDA_MEMORY_TRIM_H_

#include <cuda_runtime_api.h>
#include <weft/device.h>

// What a pool may always keep. Frees that come to less are not worth a look at the device.
size_t weft__trim_threshold(const weft_device *device);

// Says that frees of `bytes` on a stream of `device` have finished, and trims if the device lacks
// room. They came before `event`, or else were made on the device's `freed` stream.
void weft__trim_after_frees(weft_device *device, cudaEvent_t event, size_t bytes);

// Whether so much has been freed that a pool may be keeping enough to ask CUDA about.
bool weft__trim_is_worthwhile(const weft_runtime *runtime);

// For the watchdog: trims if others have taken the room, and if `end_period`, also gives back
// what has gone unused since the last period ended.
void weft__trim_periodically(weft_device *device, bool end_period);

// Gives back all that it can.
weft_status weft__trim_all(weft_device *device);

#endif
