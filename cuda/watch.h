// Starting to watch a stream's work: recording a marker, and handing it to the device's tracker.
#ifndef WEFT_CUDA_WATCH_H_
#define WEFT_CUDA_WATCH_H_

#include "cuda/marker.h"

// Marks the work enqueued on `stream` so far, or `watch.event` if there is one. If that fails,
// `on_done` is not called, and the work has ended all the same: the thread blocks for it. The
// exception is a capturing stream, which fails with WEFT_INVALID at once.
weft_status weft__track(weft_device *device, cudaStream_t stream, struct weft__watch watch,
                        weft_completion *completion);

// Waits, whatever is cancelled, for an event that the end of device work sets.
weft_status weft__wait_for_work(weft_task *task, weft_event *done);

bool weft__is_capturing(cudaStream_t stream);

#endif
