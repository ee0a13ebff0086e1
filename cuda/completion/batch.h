// Asks about many markers with one query. A query costs the driver as much as half a launch, and
// holds up every thread that launches, while making a stream wait for an event costs far less. So
// an otherwise empty stream waits for a batch of markers, and an event behind them answers for all.
//
// A batch only saves queries. One that is slow to end, or that CUDA refuses, leaves its markers to
// be asked about one by one. The poller alone touches it: several threads that made one stream
// wait would contend for it.
#ifndef WEFT_CUDA_COMPLETION_BATCH_H_
#define WEFT_CUDA_COMPLETION_BATCH_H_

#include "cuda/completion/marker.h"

struct weft__batches {
  cudaStream_t stream;  // NULL if the device makes no batches
  cudaEvent_t event;
  uint64_t newest;  // batches count from 1
  uint64_t ended;   // the work of this one, and of every earlier one, has succeeded
  bool pending;     // the newest has yet to end
  bool due;         // and should do so too soon for other queries to pay
  int64_t due_until;
};

// All of these run on the device.
weft_status weft__batches_create(struct weft__batches *batches);
void weft__batches_destroy(struct weft__batches *batches);

// Starts a batch if none is pending and enough queues have new markers.
void weft__batch_start(struct weft__batches *batches, const struct weft__marker_queue *queues);

// Asks about the pending batch, if there is one, and returns `due`. Runs beside captures.
bool weft__batch_check(struct weft__batches *batches);

static inline bool weft__batch_is_due(const struct weft__batches *batches,
                                      const struct weft__marker *marker) {
  return batches->due && marker->batch == batches->newest;
}

static inline bool weft__batch_has_ended(const struct weft__batches *batches,
                                         const struct weft__marker *marker) {
  return marker->batch && marker->batch <= batches->ended;
}

#endif
