// Launching a kernel that is already loaded.
#ifndef WEFT_CUDA_KERNEL_LAUNCH_H_
#define WEFT_CUDA_KERNEL_LAUNCH_H_

#include <weft/cuda_status.h>
#include <weft/kernel.h>

// A weft_launch's grid or block, as CUDA takes it.
static inline dim3 weft__fill_shape(dim3 size) {
  return (dim3){size.x, size.y ? size.y : 1, size.z ? size.z : 1};
}

// Whether a kernel that waits for the one ahead in its own code may be launched before that one
// ends (programmatic dependent launch). What counts is the architecture that it was compiled for.
static inline bool weft__can_start_early(const struct cudaFuncAttributes *attributes) {
  return attributes->ptxVersion >= 90;
}

// Runs on the stream's device.
static inline weft_status weft__launch_loaded(cudaStream_t stream, cudaKernel_t kernel,
                                              weft_launch launch, void **args, bool starts_early) {
  cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                               .val.programmaticStreamSerializationAllowed = 1};
  const cudaLaunchConfig_t config = {.gridDim = weft__fill_shape(launch.grid),
                                     .blockDim = weft__fill_shape(launch.block),
                                     .dynamicSmemBytes = launch.shared_bytes,
                                     .stream = stream,
                                     .attrs = &early,
                                     .numAttrs = starts_early};
  return weft_cuda(cudaLaunchKernelExC(&config, kernel, args));
}

#endif
