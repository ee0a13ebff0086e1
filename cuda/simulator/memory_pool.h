#ifndef WEFT_CUDA_SIMULATOR_MEMORY_POOL_H_
#define WEFT_CUDA_SIMULATOR_MEMORY_POOL_H_

#include "cuda/simulator/machine.h"

// For a synchronizing call: lets pools release what was freed, and applies their thresholds.
void weft__sim_observe_frees(void);

// The device's memory that pools other than `except` keep for reuse, and so deny to others.
size_t weft__sim_kept_bytes(int device, cudaMemPool_t except);

#endif  // WEFT_CUDA_SIMULATOR_MEMORY_POOL_H_
