// An access is one lease's use of its buffers. Each buffer remembers the last access that wrote it
// and the accesses that have read it since, and a new access follows those.
#ifndef WEFT_CUDA_BUFFER_ACCESS_H_
#define WEFT_CUDA_BUFFER_ACCESS_H_

#include <weft/buffer.h>
#include <weft/completion.h>
#include <weft/event.h>

#include "cuda/stream/slot.h"

// An access's place in a list of readers, which holds a reference to it.
struct weft__reader {
  struct weft__buffer_access *access;
  struct weft__reader *older;
};

// The accesses that a use must follow, with a reference to each.
struct weft__history {
  struct weft__buffer_access *writer;
  struct weft__reader *readers;
};

struct weft__buffer_access {
  struct weft__lease_observer observer;
  size_t references;           // atomic
  weft_lease lease;            // for catching a task that would wait for itself
  weft_status status;          // what went wrong in following earlier accesses
  weft_completion completion;  // written before `ended` is set
  weft_event ended;            // the lease has ended; its work may not have
  struct weft__reader readers[];
};

// Makes an access with one reference, or returns NULL.
struct weft__buffer_access *weft__buffer_access_create(weft_lease lease, size_t readers);
struct weft__buffer_access *weft__buffer_access_retain(struct weft__buffer_access *access);

// Lets later accesses follow `completion`, and gives up the maker's reference.
void weft__buffer_access_end(struct weft__buffer_access *access, weft_completion completion,
                             weft_status status);

// Whether following the history would make `task` wait for a lease that it, or its forker, has yet
// to end.
bool weft__history_waits_for(const struct weft__history *history, bool writing,
                             const weft_task *task);

// Forgets the readers that have finished, and returns how many are left.
size_t weft__history_prune(struct weft__history *history);

// Puts the stream, or the caller if that is NULL, after the work of the histories' accesses, and
// gives up the references. It does so even if it fails. Waits, whatever is cancelled.
weft_status weft__history_follow(weft_task *task, const weft_stream *stream,
                                 const struct weft__history *histories, size_t count);

#endif
