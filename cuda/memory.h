// The books on a runtime's memory, and the allocator that it has by default.
#ifndef WEFT_CUDA_MEMORY_H_
#define WEFT_CUDA_MEMORY_H_

#include <pthread.h>
#include <stdatomic.h>
#include <weft/memory.h>

enum { WEFT__MEMORY_KINDS = WEFT_MEMORY_MANAGED + 1 };

// A device's.
struct weft__memory {
  atomic_size_t used;
  _Atomic(cudaMemPool_t) pools[WEFT__MEMORY_KINDS];  // each made on first use
  // See trim.h.
  cudaStream_t freed;
  atomic_size_t freed_bytes;  // by finished frees on this device's streams, in all
  atomic_size_t total;        // the size of the device's memory
};

// A runtime's, since one device's stream may free another's memory.
struct weft__allocations {
  pthread_mutex_t lock;
  void *tree;  // of weft_allocation, by address
};

// Frees what was never freed. No work may still use it.
void weft__allocations_destroy(struct weft__allocations *allocations);

// CUDA's stream-ordered pools. All of these run on the device.
weft_status weft__memory_pools_init(weft_device *device);
weft_status weft__memory_pools_allocate(weft_allocation *allocation, cudaStream_t stream);
weft_status weft__memory_pools_free(const weft_allocation *allocation, cudaStream_t stream);
void weft__memory_pools_destroy(weft_device *device);

// NULL before first use, and if the device has no pools of that kind. Any thread.
cudaMemPool_t weft__memory_pool(const weft_device *device, weft_memory_kind kind);

#endif
