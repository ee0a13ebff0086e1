// A slot is the resource behind a weft_stream's lease. A root slot has a stream, and a share points
// at its root. A slot goes back to its pool only when its work has finished, and a root only after
// its shares.
#ifndef WEFT_CUDA_STREAM_SLOT_H_
#define WEFT_CUDA_STREAM_SLOT_H_

#include <weft/stream.h>

#include "cuda/completion/completion.h"

// Hears that a lease has ended, which its work may not have. The first member of a larger struct.
struct weft__lease_observer {
  void (*on_end)(struct weft__lease_observer *observer, weft_completion completion,
                 weft_status status);
};

struct weft__stream_slot {
  // Written by whoever has the lease.
  struct weft__stream_slot *root;  // NULL until the lease is opened
  weft_device *device;
  struct weft__lease_observer *observer;  // of this lease, if any
  weft_lease lease;                       // from its end until it is back in the pool
  weft_scope *scope;                      // kept open for that long

  // For a root.
  cudaStream_t cuda;
  bool borrowed;
  bool borrowed_capturing;
  unsigned open;  // atomic: leases of this stream that have not ended
  unsigned busy;  // atomic: leases of this stream whose work has not finished
  struct weft__stream_markers markers;
  void *attachment;  // what the pool's kind keeps with this stream
};

// The stream must be held.
static inline struct weft__stream_slot *weft__stream_slot_of(const weft_stream *stream) {
  return stream->lease.resource;
}

weft_status weft__check_held(const weft_stream *stream);

// Opens the slot that `lease` grants: as a share of `root`, or as a root if that is the slot
// itself.
weft_stream weft__stream_slot_begin(weft_lease lease, weft_device *device,
                                    struct weft__stream_slot *root);

// As weft_completion_record. `awaited` is as in struct weft__marker_options, here and below.
weft_status weft__stream_slot_record(const weft_stream *stream, bool awaited,
                                     weft_completion *completion);

// Says that the stream has been given a free, which its next marker reports. Past `threshold`
// bytes, that marker is recorded now.
void weft__stream_slot_note_free(const weft_stream *stream, size_t bytes, size_t threshold);

// Ends a lease that has been renewed, and leaves the work's error to the caller.
weft_status weft__stream_slot_end(weft_lease lease, bool awaited, weft_completion *completion);

// The pools' `recycle`: ends the lease, and gives the work's error to the task's scope.
void weft__stream_slot_recycle(weft_task *task, weft_lease lease, void *unused);

#endif
