// A marker is a reusable CUDA event, and what a weft_completion points at. Work that succeeds moves
// its marker to the next generation. A marker whose work failed keeps its generation and its error
// for good.
#ifndef WEFT_CUDA_MARKER_H_
#define WEFT_CUDA_MARKER_H_

#include <pthread.h>
#include <stdatomic.h>
#include <weft/completion.h>
#include <weft/event.h>

// The markers of one stream, which finish in order, so that only the oldest needs asking about.
// The poller alone touches it.
struct weft__marker_queue {
  struct weft__marker *oldest, *newest;
  struct weft__marker_queue *next;
};

// What a marker stands for.
struct weft__watch {
  cudaEvent_t event;                // someone else's; default: the marker's own
  struct weft__marker_queue *lane;  // default: the marker's own
  uint64_t upstream;   // a bit for the ordinal of each other device that the work follows
  size_t freed_bytes;  // of pooled memory, on the stream since its last marker
  bool awaited;        // the caller has nothing to do until the work ends
  // Called when the work has ended, before waiters wake.
  void (*on_done)(void *arg, weft_status status);
  void *arg;
};

struct weft__marker {
  _Atomic uint64_t state;  // the generation, above the number of pins
  weft_device *device;
  cudaEvent_t event;
  struct weft__watch watch;
  weft_event done;

  // The poller's.
  weft_status query_error;
  bool was_queried;
  uint64_t batch;  // or 0

  struct weft__marker *next;  // among the idle or incoming markers, or in a lane
  struct weft__marker_queue own_lane;
  struct weft__marker *older;  // among all the device's markers
  int64_t traced_from;         // zero unless it was recorded during a trace
  char traced_name[40];
};

struct weft__markers {
  pthread_mutex_t lock;
  struct weft__marker *idle, *all;
};

// These three run on the device. Stocking adds an idle marker. Taking gives one with a single pin.
weft_status weft__marker_stock(weft_device *device);
weft_status weft__marker_take(weft_device *device, struct weft__marker **marker);
void weft__markers_destroy(weft_device *device);

// The completion of a marker that the caller has taken.
weft_completion weft__marker_completion(struct weft__marker *marker);

// Keeps the marker from being reused, or returns NULL because its work has succeeded.
struct weft__marker *weft__marker_pin(weft_completion completion);
void weft__marker_unpin(struct weft__marker *marker);

// Says what a marker that the caller has taken stands for.
void weft__marker_begin(struct weft__marker *marker, struct weft__watch watch);

// Ends the taker's pin.
void weft__marker_finish(struct weft__marker *marker, weft_status status);

#endif
