// What higher layers use to learn that a stream's work has ended. They record a marker, which is an
// event behind that work, and the device's poller queries it.
#ifndef WEFT_CUDA_COMPLETION_COMPLETION_H_
#define WEFT_CUDA_COMPLETION_COMPLETION_H_

#include <weft/completion.h>

// The markers of one stream, which finish in order, so that only the oldest needs asking about.
// The poller alone touches it.
struct weft__marker_queue {
  struct weft__marker *oldest, *newest;
  struct weft__marker_queue *next;
};

// What a marker stands for.
struct weft__marker_options {
  cudaEvent_t event;                 // someone else's; default: the marker's own
  struct weft__marker_queue *queue;  // default: the marker's own
  uint64_t upstream;   // a bit for the ordinal of each other device that the work follows
  size_t freed_bytes;  // of pooled memory, on the stream since its last marker
  bool awaited;        // the caller has nothing to do until the work ends
  // Called when the work has ended, before waiters wake.
  void (*on_done)(void *arg, weft_status status);
  void *arg;
};

// What a stream keeps for its markers.
struct weft__stream_markers {
  struct weft__marker_queue queue;
  // Both atomic, and as in struct weft__marker_options.
  uint64_t upstream;
  size_t freed_bytes;
};

// Marks the work enqueued on `stream` so far, or `options.event` if there is one. If that fails,
// `on_done` is not called, and the work has ended all the same: the thread blocks for it. The
// exception is a capturing stream, which fails with WEFT_INVALID at once.
weft_status weft__marker_record(weft_device *device, cudaStream_t stream,
                                struct weft__marker_options options, weft_completion *completion);

// Adds an idle marker, so that a later recording need not make one. Runs on the device.
weft_status weft__marker_reserve(weft_device *device);

// As weft_stream_after, for a stream that is known to be leased.
weft_status weft__completion_follow(const weft_stream *stream, struct weft__stream_markers *markers,
                                    weft_completion completion);

// Whether the poller has seen the work end. It makes no CUDA call.
bool weft__completion_has_ended(weft_completion completion);

// Polls on the caller's thread until `pool` has an idle lease, but only briefly, and only while
// work is ending fast. Runs on the device.
void weft__completions_poll_for_lease(weft_device *device, const weft_pool *pool);

// Hears that frees of `bytes`, which came before `event`, have finished. Runs on the device.
typedef void (*weft__frees_fn)(weft_device *device, cudaEvent_t event, size_t bytes);

// A device's life, in order. The first and the last run on the device.
weft_status weft__completions_create(weft_device *device, weft__frees_fn on_frees);
weft_status weft__completions_start(weft_device *device);  // once it has a group
void weft__completions_drain(weft_device *device);         // waits for every marker
void weft__completions_stop(weft_device *device);          // the runtime's threads are gone
void weft__completions_close(weft_device *device);

#endif
