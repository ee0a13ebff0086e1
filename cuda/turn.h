// A turn is one hold's use of its buffers. Each buffer remembers the last turn that wrote it and
// the turns that have read it since, and a new turn follows those.
#ifndef WEFT_CUDA_TURN_H_
#define WEFT_CUDA_TURN_H_

#include <stdatomic.h>
#include <weft/buffer.h>
#include <weft/completion.h>
#include <weft/event.h>

// A turn's place in a list of readers, which holds a reference to it.
struct weft__reading {
  struct weft__turn *turn;
  struct weft__reading *older;
};

// The turns that a use must follow, with a reference to each.
struct weft__history {
  struct weft__turn *writer;
  struct weft__reading *readers;
};

struct weft__turn {
  atomic_size_t references;
  weft_lease lease;  // for catching a task that would wait for itself
  weft_status status;          // what went wrong in following earlier turns
  weft_completion completion;  // written before `ended` is set
  weft_event ended;            // the hold has ended; its work may not have
  struct weft__reading readings[];
};

// Makes a turn with one reference, or returns NULL.
struct weft__turn *weft__turn_create(weft_lease lease, size_t readings);
struct weft__turn *weft__turn_retain(struct weft__turn *turn);

// Lets later turns follow `completion`, and gives up the maker's reference.
void weft__turn_end(struct weft__turn *turn, weft_completion completion, weft_status status);

// Whether following the history would make `task` wait for a hold that it, or its forker, has yet to end.
bool weft__history_waits_for(const struct weft__history *history, bool writing,
                             const weft_task *task);

// Forgets the readers that have finished, and returns how many are left.
size_t weft__history_prune(struct weft__history *history);

// Puts the stream, or the caller if that is NULL, after the work of the histories' turns, and gives
// up the references. It does so even if it fails. Waits, whatever is cancelled.
weft_status weft__history_follow(weft_task *task, const weft_stream *stream,
                                 const struct weft__history *histories, size_t count);

#endif
