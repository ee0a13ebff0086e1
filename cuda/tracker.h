// Each device's poller, which learns that work has finished by querying markers.
#ifndef WEFT_CUDA_TRACKER_H_
#define WEFT_CUDA_TRACKER_H_

#include <weft/hooks.h>
#include <weft/pool.h>

#include "cuda/batch.h"
#include "cuda/marker.h"

struct weft__tracker {
  weft_poller *poller;
  bool stopped;                           // the runtime's threads are gone
  struct weft__marker *_Atomic incoming;  // newest first
  weft_event *_Atomic drained;            // to be set when nothing is pending
  atomic_size_t unfinished;
  _Atomic int64_t progressed_at;
  atomic_bool polling;  // whoever sets it has the rest

  struct weft__marker_queue *lanes;  // those with markers, oldest first
  struct weft__batches batches;
};

weft_status weft__tracker_start(weft_device *device);

// Waits until every marker has finished.
void weft__tracker_drain(weft_device *device);

// Counts a marker that has begun, and says whether it is the device's only one. The caller then
// either submits it to the poller or finishes it.
static inline bool weft__tracker_count_in(struct weft__tracker *tracker) {
  return atomic_fetch_add_explicit(&tracker->unfinished, 1, memory_order_relaxed) == 0;
}
void weft__tracker_submit(struct weft__marker *marker);
void weft__tracker_finish(struct weft__marker *marker, weft_status status);

// Polls on the caller's thread until `pool` has an idle lease, but only briefly, and only while
// work is ending fast. Runs on the device.
void weft__tracker_refill(weft_device *device, const weft_pool *pool);

// WEFT_BUSY, or the status of a pinned marker's work. Runs on the device, beside captures.
weft_status weft__marker_query(const struct weft__marker *marker);

#endif
