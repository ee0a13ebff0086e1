// This layer's part of a device.
#ifndef WEFT_CUDA_MEMORY_STATE_H_
#define WEFT_CUDA_MEMORY_STATE_H_

#include "cuda/device/device.h"
#include "cuda/memory/memory.h"

enum { WEFT__MEMORY_KINDS = WEFT_MEMORY_MANAGED + 1 };

struct weft__memory {
  // Fixed once enrolled.
  struct weft__memory_options options;
  struct weft__allocations *allocations;
  cudaStream_t freed;  // see trim.h

  // Atomic.
  size_t used;
  cudaMemPool_t pools[WEFT__MEMORY_KINDS];  // each made on first use
  size_t freed_bytes;                       // by finished frees on this device's streams, in all
  size_t total;                             // the size of the device's memory
};

#endif
