// Asks about many markers with one query. A query holds up every thread that launches for half as
// long as a launch does, while making a stream wait for an event costs far less. So on a busy
// device an otherwise empty stream waits for each marker, and an event behind them answers for all.
//
// A batch only saves queries. One that is slow to end, or that CUDA refuses, leaves its markers to
// be asked about one by one.
#ifndef WEFT_CUDA_BATCH_H_
#define WEFT_CUDA_BATCH_H_

#include "cuda/marker.h"

struct weft__batches {
  cudaStream_t stream;  // NULL if the device makes no batches
  cudaEvent_t event;
  atomic_bool stalled;  // behind slow work, so joining is no use

  // The poller's.
  uint64_t newest;  // batches count from 1
  uint64_t ended;   // the work of this one, and of every earlier one, has succeeded
  bool wanted;      // a marker is in the one after the newest
  bool pending;     // the newest has yet to end
  bool due;         // and should do so too soon for other queries to pay
  int64_t patient_until;
};

// All of these run on the device.
weft_status weft__batches_create(struct weft__batches *batches);
void weft__batches_destroy(struct weft__batches *batches);

// Lets a batch answer for the marker, if the device has enough `others`. The marker's maker calls
// this, since one poller could not keep up with several of them. The rest are the poller's.
void weft__batch_join(struct weft__batches *batches, struct weft__marker *marker, size_t others);

// Puts a marker that has joined into the next batch.
void weft__batch_admit(struct weft__batches *batches, struct weft__marker *marker);

// Starts the next batch, if it is wanted and none is pending.
void weft__batch_start(struct weft__batches *batches);

// Asks about the pending batch, if there is one, and returns `due`. Runs beside captures.
bool weft__batch_check(struct weft__batches *batches);

static inline bool weft__batch_is_due(const struct weft__batches *batches,
                                      const struct weft__marker *marker) {
  return batches->due && marker->batch > batches->ended;
}

static inline bool weft__batch_has_ended(const struct weft__batches *batches,
                                         const struct weft__marker *marker) {
  return marker->batch && marker->batch <= batches->ended;
}

#endif
