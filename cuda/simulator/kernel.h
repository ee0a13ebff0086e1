#ifndef WEFT_CUDA_SIMULATOR_KERNEL_H_
#define WEFT_CUDA_SIMULATOR_KERNEL_H_

#include "cuda/simulator/work.h"

// Checks a launch on the current device, and makes the work that runs its twin.
cudaError_t weft__sim_kernel_work(const cudaLaunchConfig_t *config, const void *function,
                                  void **arguments, struct sim_work **work);

#endif  // WEFT_CUDA_SIMULATOR_KERNEL_H_
