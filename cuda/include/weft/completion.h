// A completion stands for the work that a stream had been given at some moment.
#ifndef WEFT_COMPLETION_H_
#define WEFT_COMPLETION_H_

#include <cuda_runtime_api.h>
#include <weft/stream.h>

WEFT__BEGIN

// A plain value, good until its runtime is destroyed: copy it freely, and never free it. A zeroed
// one has finished.
typedef struct weft_completion {
  struct weft__marker *weft__marker;
  uint64_t weft__generation;
} weft_completion;

// Marks the work enqueued so far. The stream must not be capturing. Any thread.
WEFT_MUST_CHECK weft_status weft_completion_record(const weft_stream *stream,
                                                   weft_completion *completion);

// Ends the lease, even if it fails, and marks its work. Unlike weft_stream_release it keeps no
// scope open: the work's error is for whoever waits on `completion`, which is set even on failure.
// Any thread.
WEFT_MUST_CHECK weft_status weft_stream_leave(const weft_stream *stream,
                                              weft_completion *completion);

// WEFT_BUSY while the work is unfinished, and then its status. Any thread.
WEFT_MUST_CHECK weft_status weft_completion_query(weft_completion completion);

// Returns when the work has finished, with its error. Waits, whatever is cancelled.
WEFT_MUST_CHECK weft_status weft_completion_wait(weft_task *task, weft_completion completion);

// Makes the stream's later work start after `completion`, which may be another device's. The host
// does not wait. Any thread.
WEFT_MUST_CHECK weft_status weft_stream_after(const weft_stream *stream,
                                              weft_completion completion);

// As weft_completion_wait, for a stream or an event of `device` that someone else owns. The event
// must not be recorded again or destroyed until the call returns.
WEFT_MUST_CHECK weft_status weft_device_wait_stream(weft_task *task, weft_device *device,
                                                    cudaStream_t stream);
WEFT_MUST_CHECK weft_status weft_device_wait_event(weft_task *task, weft_device *device,
                                                   cudaEvent_t event);

WEFT__END

#endif
