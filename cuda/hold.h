// A hold is the resource behind a weft_stream's lease. A root hold has a stream, and a share points
// at its root. A hold goes back to its pool only when its work has finished, and a root only after
// its shares.
#ifndef WEFT_CUDA_HOLD_H_
#define WEFT_CUDA_HOLD_H_

#include <weft/stream.h>

#include "cuda/marker.h"

struct weft__hold {
  // Written by whoever has the lease.
  struct weft__hold *root;  // NULL until the lease is opened
  weft_device *device;
  struct weft__turn *turn;  // its use of buffers, if any
  weft_lease lease;         // from its end until it is restocked
  weft_scope *scope;        // kept open for that long

  // For a root.
  cudaStream_t cuda;
  bool borrowed;
  bool borrowed_capturing;
  atomic_uint open;           // holds on this stream that have not ended
  atomic_uint busy;           // holds on this stream whose work has not finished
  _Atomic uint64_t upstream;  // as in struct weft__watch
  atomic_size_t freed_bytes;  // likewise
  struct weft__marker_queue lane;
  void *handle;
  void *workspace;
  bool has_handle;
};

// The stream must be held.
static inline struct weft__hold *weft__hold_of(const weft_stream *stream) {
  return stream->lease.resource;
}

weft_status weft__check_held(const weft_stream *stream);

// Starts the hold that `lease` grants: a share of `root`, or a root if that is the hold itself.
weft_stream weft__hold_begin(weft_lease lease, weft_device *device, struct weft__hold *root);

// As weft_completion_record. `awaited` is as in struct weft__watch, here and below.
weft_status weft__hold_record(const weft_stream *stream, bool awaited, weft_completion *completion);

// Says that the stream has been given a free, for trim.h to hear of when it has finished.
void weft__hold_note_free(const weft_stream *stream, size_t bytes);

// Ends a hold whose lease has been renewed, and leaves the work's error to the caller.
weft_status weft__hold_end(weft_lease lease, bool awaited, weft_completion *completion);

// The pools' `recycle`: ends the hold, and gives the work's error to the task's scope.
void weft__hold_recycle(weft_task *task, weft_lease lease, void *unused);

#endif
