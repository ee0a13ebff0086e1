// Each device's poller, which learns that work has finished by querying markers.
#ifndef WEFT_CUDA_COMPLETION_POLLER_H_
#define WEFT_CUDA_COMPLETION_POLLER_H_

#include <weft/hooks.h>
#include <weft/internal/atomic.h>

#include "cuda/completion/batch.h"
#include "cuda/completion/marker.h"

struct weft__device_poller {
  weft_poller *registration;
  weft__frees_fn on_frees;
  bool stopped;  // the runtime's threads are gone

  // Atomic.
  struct weft__marker *incoming;  // newest first
  weft_event *drained;            // to be set when nothing is pending
  size_t unfinished;
  int64_t progressed_at;
  bool polling;  // whoever sets it has the rest

  struct weft__marker_queue *queues;  // those with markers, oldest first
  struct weft__batches batches;
};

// Counts a marker that has begun, and says whether it is the device's only one. The caller then
// either submits it to the poller or finishes it.
static inline bool weft__device_poller_count(struct weft__device_poller *poller) {
  return WEFT__ADD(&poller->unfinished, 1) == 0;
}
void weft__device_poller_submit(struct weft__marker *marker);
void weft__device_poller_finish(struct weft__marker *marker, weft_status status);

// WEFT_BUSY, or the status of a pinned marker's work. Runs on the device, beside captures.
weft_status weft__marker_query(const struct weft__marker *marker);

#endif
