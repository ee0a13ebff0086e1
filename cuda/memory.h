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
};

// A runtime's, since one device's stream may free another's memory.
struct weft__allocations {
  pthread_mutex_t lock;
  void *tree;  // of weft_allocation, by address
};

// Frees what was never freed. No work may still use it.
void weft__allocations_destroy(struct weft__allocations *allocations);

// CUDA's stream-ordered pools.
weft_status weft__memory_pools_allocate(weft_allocation *allocation, cudaStream_t stream);
weft_status weft__memory_pools_free(const weft_allocation *allocation, cudaStream_t stream);
weft_status weft__memory_pools_trim(weft_device *device);
void weft__memory_pools_destroy(weft_device *device);

#endif
