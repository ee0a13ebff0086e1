#include "cuda/turn.h"

#include <stdlib.h>

#include "cuda/device.h"

struct weft__turn *weft__turn_create(weft_lease lease, size_t readings) {
  struct weft__turn *turn = malloc(sizeof *turn + readings * sizeof *turn->readings);
  if (turn) *turn = (struct weft__turn){.references = 1, .lease = lease};
  return turn;
}

struct weft__turn *weft__turn_retain(struct weft__turn *turn) {
  if (turn) atomic_fetch_add_explicit(&turn->references, 1, memory_order_relaxed);
  return turn;
}

static void release(struct weft__turn *turn) {
  if (atomic_fetch_sub(&turn->references, 1) == 1) free(turn);  // pairs with the other releases
}

void weft__turn_end(struct weft__turn *turn, weft_completion completion, weft_status status) {
  turn->completion = completion;
  weft_event_set(&turn->ended, weft__first(turn->status, status));
  release(turn);
}

static bool is_open_in(const struct weft__turn *turn, const weft_task *task) {
  return turn && !weft_event_is_set(&turn->ended) && weft_lease_is_owned(task, turn->lease);
}

bool weft__history_waits_for(const struct weft__history *history, bool writing,
                             const weft_task *task) {
  if (!task) return false;
  for (const struct weft__reading *at = writing ? history->readers : NULL; at; at = at->older)
    if (is_open_in(at->turn, task)) return true;
  return is_open_in(history->writer, task);
}

static bool has_finished(const struct weft__turn *turn) {
  if (!weft_event_is_set(&turn->ended)) return false;
  struct weft__marker *marker = weft__marker_pin(turn->completion);
  if (!marker) return true;
  const bool finished = weft_event_is_set(&marker->done);
  weft__marker_unpin(marker);
  return finished;
}

size_t weft__history_prune(struct weft__history *history) {
  size_t left = 0;
  for (struct weft__reading **link = &history->readers; *link;) {
    struct weft__reading *reading = *link;
    if (has_finished(reading->turn)) {
      *link = reading->older;
      release(reading->turn);
    } else {
      link = &reading->older;
      left++;
    }
  }
  return left;
}

// The same turn often comes up again through another buffer, and each wait is a call into CUDA.
enum { REMEMBERED = 8 };

struct follower {
  weft_task *task;
  const weft_stream *stream;
  weft_status status;
  size_t followed;
  weft_completion recent[REMEMBERED];
};

static bool is_new(struct follower *follower, weft_completion completion) {
  for (size_t i = 0; i < REMEMBERED; i++) {
    if (follower->recent[i].weft__marker == completion.weft__marker &&
        follower->recent[i].weft__generation == completion.weft__generation)
      return false;
  }
  follower->recent[follower->followed++ % REMEMBERED] = completion;
  return true;
}

static void follow(struct follower *follower, struct weft__turn *turn) {
  const char *outer = weft_task_describe_waits(follower->task, "an earlier user of a buffer");
  weft_status status = weft_event_wait(follower->task, &turn->ended, WEFT_UNINTERRUPTIBLE);
  weft_task_describe_waits(follower->task, outer);
  const weft_completion completion = turn->completion;
  release(turn);
  if (is_new(follower, completion)) {
    weft_status refusal =
        follower->stream ? weft_stream_after(follower->stream, completion) : WEFT_OK;
    // Later turns rely on this one to have followed, so the host waits if the stream cannot.
    if (!follower->stream || refusal)
      status = weft__first(status, weft_completion_wait(follower->task, completion));
    status = weft__first(status, refusal);
  }
  follower->status = weft__first(follower->status, status);
}

weft_status weft__history_follow(weft_task *task, const weft_stream *stream,
                                 const struct weft__history *histories, size_t count) {
  struct follower follower = {.task = task, .stream = stream};
  for (size_t i = 0; i < count; i++) {
    if (histories[i].writer) follow(&follower, histories[i].writer);
    for (struct weft__reading *at = histories[i].readers, *older; at; at = older) {
      older = at->older;
      follow(&follower, at->turn);
    }
  }
  return follower.status;
}
