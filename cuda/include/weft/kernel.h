// Launching kernels from C. The Bazel rule weft_fatbin turns a .cu file into an image.
#ifndef WEFT_KERNEL_H_
#define WEFT_KERNEL_H_

#include <cuda_runtime_api.h>
#include <weft/stream.h>

WEFT__BEGIN

// A kernel by name, loaded on first use for every device and runtime:
//
//   static weft_kernel scale = {.image = kernels_fatbin, .name = "scale"};
typedef struct weft_kernel {
  const void *image;  // a fatbin, cubin or PTX text, which stays for the rest of the process
  const char *name;   // declared extern "C", or mangled
  cudaKernel_t weft__loaded;
} weft_kernel;

// A zero in `y` or `z` counts as 1, so {.grid = {blocks}, .block = {256}} is a 1-D launch.
typedef struct weft_launch {
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
} weft_launch;

// `args[i]` points at argument i, which is copied. Any thread, on the stream's device.
WEFT_MUST_CHECK weft_status weft_kernel_launch(const weft_stream *stream, weft_kernel *kernel,
                                               weft_launch launch, void **args);

// CUDA's handle, for cudaLaunchKernelExC, attributes and graphs. Any thread.
WEFT_MUST_CHECK weft_status weft_kernel_load(weft_kernel *kernel, cudaKernel_t *loaded);

WEFT__END

#endif
