// Leases of CUDA streams. Each device has a pool of them for each priority.
#ifndef WEFT_STREAM_H_
#define WEFT_STREAM_H_

#include <cuda_runtime_api.h>
#include <weft/device.h>
#include <weft/pool.h>

WEFT__BEGIN

// The largest pool of streams or handles.
enum { WEFT_MAX_STREAMS = 4096 };

// The most shares and borrowed streams that one device has out at once.
enum { WEFT_MAX_SHARES = 16384 };

// A leased stream. `lease` is an ordinary lease: it can be detached and adopted, and the end of
// its task releases it as weft_stream_release does.
typedef struct weft_stream {
  cudaStream_t cuda;  // for CUDA calls; never destroy it
  weft_device *device;
  weft_lease lease;
} weft_stream;

// Leases an idle, non-blocking stream of the current device. With WEFT_NO_WAIT, any thread;
// otherwise waits.
WEFT_MUST_CHECK weft_status weft_stream_acquire(weft_task *task, weft_priority priority,
                                                weft_duration timeout, weft_stream *stream);

// The pool behind weft_stream_acquire: for its counts, weft_pool_acquire_all and
// weft_options.needs. Any thread.
weft_pool *weft_stream_pool(weft_device *device, weft_priority priority);

// The stream of a lease that came straight from such a pool. Any thread, on the device.
WEFT_MUST_CHECK weft_status weft_stream_open(weft_lease lease, weft_stream *stream);

// Makes another lease on the same stream, owned by `task`, or by nobody until it is adopted if that
// is NULL. The stream returns to its pool after the last lease and its work. Any thread.
WEFT_MUST_CHECK weft_status weft_stream_share(weft_task *task, const weft_stream *stream,
                                              weft_stream *share);

// Makes a lease on a stream of the current device that someone else owns, so that every call here
// takes it. That stream must exist until the lease is released. Any thread.
WEFT_MUST_CHECK weft_status weft_stream_borrow(weft_task *task, cudaStream_t cuda,
                                               weft_stream *stream);

// WEFT_OK if work may be enqueued: the stream is still held, and its device is current and has no
// fault. Any thread.
WEFT_MUST_CHECK weft_status weft_stream_check(const weft_stream *stream);

// Returns when the work enqueued so far has finished, with its error. Waits, whatever is cancelled.
WEFT_MUST_CHECK weft_status weft_stream_sync(weft_task *task, const weft_stream *stream);

// Ends the lease without waiting. Until the work enqueued so far has finished, the stream stays out
// of its pool and the task's scope stays open; the scope gets that work's error. Outside a task
// the runtime's `on_error` gets it. Any thread.
weft_status weft_stream_release(weft_task *task, const weft_stream *stream);

// Ends the lease, even if it fails, and returns as weft_stream_sync does.
WEFT_MUST_CHECK weft_status weft_stream_finish(weft_task *task, const weft_stream *stream);

WEFT__END

#endif
