// Each device's poller, which learns that work has finished by querying markers.
#ifndef WEFT_CUDA_TRACKER_H_
#define WEFT_CUDA_TRACKER_H_

#include <weft/hooks.h>

#include "cuda/batch.h"
#include "cuda/marker.h"

struct weft__tracker {
  weft_poller *poller;
  bool stopped;                           // the runtime's threads are gone
  struct weft__marker *_Atomic incoming;  // newest first
  weft_event *_Atomic drained;            // to be set when nothing is pending
  struct weft__lane *lanes;               // the poller's: those with markers, oldest first
  struct weft__batches batches;
};

weft_status weft__tracker_start(weft_device *device);

// Waits until every marker has finished.
void weft__tracker_drain(weft_device *device);

// Marks the work enqueued on `stream` so far, or `watch.event` if there is one. If that fails,
// `on_done` is not called, and the work has ended all the same: the thread blocks for it. The
// exception is a capturing stream, which fails with WEFT_INVALID at once.
weft_status weft__track(weft_device *device, cudaStream_t stream, struct weft__watch watch,
                        weft_completion *completion);

// WEFT_BUSY, or the status of a pinned marker's work. Runs on the device, beside captures.
weft_status weft__marker_query(const struct weft__marker *marker);

bool weft__is_capturing(cudaStream_t stream);

#endif
