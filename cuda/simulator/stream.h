#ifndef WEFT_CUDA_SIMULATOR_STREAM_H_
#define WEFT_CUDA_SIMULATOR_STREAM_H_

#include "cuda/simulator/executor.h"
#include "cuda/simulator/object.h"

// A place in a capture: the capture's number (0 for none), and the count of its nodes up to and
// including the one meant (0 for its start).
struct sim_capture_point {
  uint64_t capture;
  size_t node;
};

struct CUstream_st {
  struct sim_object object;
  unsigned flags;
  int priority;
  unsigned long long id;
  const struct sim_thread *thread;  // whose per-thread default stream it is, if anyone's
  struct sim_operation *last;
  struct sim_capture_point captured;
};

// Checks a handle, and replaces a default stream's by the stream that it stands for.
cudaError_t weft__sim_find_stream(cudaStream_t *stream);

// The next three take a stream that has been found.

// Appends `work` (NULL for a marker), which also waits for `after` if that is not NULL. The stream
// must not be capturing.
cudaError_t weft__sim_append(cudaStream_t stream, struct sim_work *work,
                             struct sim_operation *after);

// Appends `work` to the stream or to its capture, and releases it. NULL means "out of memory".
cudaError_t weft__sim_enqueue(cudaStream_t stream, struct sim_work *work);

// As weft__sim_enqueue, for work that CUDA runs as a kernel.
cudaError_t weft__sim_launch(cudaStream_t stream, struct sim_work *work);

// Waits for the stream's work, or only asks after it. Lets go of the lock.
cudaError_t weft__sim_synchronize(cudaStream_t stream, bool block);

#endif  // WEFT_CUDA_SIMULATOR_STREAM_H_
