// Stream capture, and the calls that it forbids.
#ifndef WEFT_CUDA_SIMULATOR_CAPTURE_H_
#define WEFT_CUDA_SIMULATOR_CAPTURE_H_

#include "cuda/simulator/stream.h"

// Says whether `point` belongs to a capture that has not ended.
bool weft__sim_is_capturing(struct sim_capture_point point);

// If `point` belongs to an open capture, invalidates that and returns `error`.
cudaError_t weft__sim_forbid_capture(struct sim_capture_point point, cudaError_t error);

// Refuses a call that CUDA deems unsafe if this thread's capture mode objects to an open capture.
cudaError_t weft__sim_check_unsafe_call(void);

// Exchanges the thread's capture mode.
cudaError_t weft__sim_swap_capture_mode(enum cudaStreamCaptureMode *mode);

// Adds a node to a capturing stream. `work` may be NULL.
cudaError_t weft__sim_capture_work(cudaStream_t stream, struct sim_work *work);

// Makes `stream` follow `point`, drawing it into that capture.
cudaError_t weft__sim_capture_wait(cudaStream_t stream, struct sim_capture_point point);

#endif  // WEFT_CUDA_SIMULATOR_CAPTURE_H_
