// The default allocator.
#ifndef WEFT_CUDA_MEMORY_POOLS_H_
#define WEFT_CUDA_MEMORY_POOLS_H_

#include <weft/memory.h>

// CUDA's stream-ordered pools. All of these run on the device.
weft_status weft__memory_pools_create(weft_device *device);
weft_status weft__memory_pools_allocate(weft_allocation *allocation, cudaStream_t stream);
weft_status weft__memory_pools_free(const weft_allocation *allocation, cudaStream_t stream);
void weft__memory_pools_destroy(weft_device *device);

// NULL before first use, and if the device has no pools of that kind. Any thread.
cudaMemPool_t weft__memory_pool(const weft_device *device, weft_memory_kind kind);

#endif
