// Sparing graph captures. While a capture is open, CUDA refuses the calls that it deems unsafe
// (allocating, freeing, trimming, querying, synchronizing, making a library's handle) and destroys
// the capture. Which captures count depends on the calling thread's mode.
//
// Other threads' captures need no guard: while Weft has a device current, the thread is in
// thread-local mode, for Weft's calls and the user's alike. The guard below also spares a capture
// that the calling thread has open. No mode spares a capture from cudaDeviceSynchronize.
#ifndef WEFT_CUDA_BASE_CAPTURE_H_
#define WEFT_CUDA_BASE_CAPTURE_H_

#include <cuda_runtime_api.h>
#include <stdbool.h>

static inline bool weft__is_capturing(cudaStream_t stream) {
  enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  if (cudaStreamIsCapturing(stream, &capture) != cudaSuccess) cudaGetLastError();
  return capture != cudaStreamCaptureStatusNone;
}

static inline enum cudaStreamCaptureMode weft__swap_capture_mode(enum cudaStreamCaptureMode mode) {
  if (cudaThreadExchangeStreamCaptureMode(&mode) != cudaSuccess) cudaGetLastError();
  return mode;
}

static inline void weft__restore_capture_mode(const enum cudaStreamCaptureMode *mode) {
  weft__swap_capture_mode(*mode);
}

// Relaxed mode for the rest of the block, which must not wait. A device must be current throughout,
// or CUDA makes a context on device 0.
#define WEFT__RELAX_CAPTURE_MODE()                                   \
  const enum cudaStreamCaptureMode weft__mode                        \
      __attribute__((cleanup(weft__restore_capture_mode), unused)) = \
          weft__swap_capture_mode(cudaStreamCaptureModeRelaxed)

#endif
