// A marker is a reusable CUDA event, and what a weft_completion points at. Work that succeeds moves
// its marker to the next generation. A marker whose work failed keeps its generation and its error
// for good.
#ifndef WEFT_CUDA_COMPLETION_MARKER_H_
#define WEFT_CUDA_COMPLETION_MARKER_H_

#include <pthread.h>
#include <weft/completion.h>
#include <weft/event.h>

#include "cuda/completion/completion.h"

struct weft__marker {
  uint64_t state;  // atomic: the generation, above the number of pins
  weft_device *device;
  cudaEvent_t event;
  struct weft__marker_options options;
  weft_event done;

  // The poller's.
  weft_status query_error;
  bool was_queried;
  uint64_t batch;  // or 0

  struct weft__marker *next;  // among the idle or incoming markers, or in a queue
  struct weft__marker_queue own_queue;
  struct weft__marker *older;  // among all the device's markers
  int64_t traced_from;         // zero unless it was recorded during a trace
  char traced_name[40];
};

struct weft__markers {
  pthread_mutex_t lock;
  struct weft__marker *idle, *all;
};

// These two run on the device. Taking gives one with a single pin.
weft_status weft__marker_take(weft_device *device, struct weft__marker **marker);
void weft__markers_destroy(weft_device *device);

// The completion of a marker that the caller has taken.
weft_completion weft__marker_completion(struct weft__marker *marker);

// Keeps the marker from being reused, or returns NULL because its work has succeeded.
struct weft__marker *weft__marker_pin(weft_completion completion);
void weft__marker_unpin(struct weft__marker *marker);

// Says what a marker that the caller has taken stands for.
void weft__marker_begin(struct weft__marker *marker, struct weft__marker_options options);

// Ends the taker's pin.
void weft__marker_finish(struct weft__marker *marker, weft_status status);

// Waits, whatever is cancelled, for an event that the end of device work sets.
weft_status weft__wait_for_work(weft_task *task, weft_event *done);

#endif
