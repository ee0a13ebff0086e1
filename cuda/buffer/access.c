
#include "cuda/buffer/access.h"

#include <stdlib.h>
#include <weft/inspect.h>
#include <weft/internal/atomic.h>
#include <weft/task.h>

#include "cuda/base/errors.h"

static void end_with_lease(struct weft__lease_observer *observer, weft_completion completion,
                           weft_status status) {
  weft__buffer_access_end((struct weft__buffer_access *)observer, completion, status);
}

struct weft__buffer_access *weft__buffer_access_create(weft_lease lease, size_t readers) {
  struct weft__buffer_access *access = malloc(sizeof *access + readers * sizeof *access->readers);
  if (access)
    *access = (struct weft__buffer_access){
        .observer.on_end = end_with_lease, .references = 1, .lease = lease};
  return access;
}

struct weft__buffer_access *weft__buffer_access_retain(struct weft__buffer_access *access) {
  if (access) WEFT__ADD(&access->references, 1);
  return access;
}

static void release(struct weft__buffer_access *access) {
  if (WEFT__SUB(&access->references, 1) == 1) free(access);  // pairs with the other releases
}

void weft__buffer_access_end(struct weft__buffer_access *access, weft_completion completion,
                             weft_status status) {
  access->completion = completion;
  weft_event_set(&access->ended, weft__first(access->status, status));
  release(access);
}

static bool is_open_in(const struct weft__buffer_access *access, const weft_task *task) {
  return access && !weft_event_is_set(&access->ended) && weft_lease_is_owned(task, access->lease);
}

bool weft__history_waits_for(const struct weft__history *history, bool writing,
                             const weft_task *task) {
  if (!task) return false;
  for (const struct weft__reader *at = writing ? history->readers : NULL; at; at = at->older)
    if (is_open_in(at->access, task)) return true;
  return is_open_in(history->writer, task);
}

static bool has_finished(const struct weft__buffer_access *access) {
  return weft_event_is_set(&access->ended) && weft__completion_has_ended(access->completion);
}

size_t weft__history_prune(struct weft__history *history) {
  size_t left = 0;
  for (struct weft__reader **link = &history->readers; *link;) {
    struct weft__reader *reader = *link;
    if (has_finished(reader->access)) {
      *link = reader->older;
      release(reader->access);
    } else {
      link = &reader->older;
      left++;
    }
  }
  return left;
}

// The same access often comes up again through another buffer, and each wait is a call into CUDA.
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

static void follow(struct follower *follower, struct weft__buffer_access *access) {
  const char *outer = weft_task_describe_waits(follower->task, "an earlier user of a buffer");
  weft_status status = weft_event_wait(follower->task, &access->ended, WEFT_UNINTERRUPTIBLE);
  weft_task_describe_waits(follower->task, outer);
  const weft_completion completion = access->completion;
  release(access);
  if (is_new(follower, completion)) {
    weft_status refusal =
        follower->stream ? weft_stream_after(follower->stream, completion) : WEFT_OK;
    // Later accesses rely on this one to have followed, so the host waits if the stream cannot.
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
    for (struct weft__reader *at = histories[i].readers, *older; at; at = older) {
      older = at->older;
      follow(&follower, at->access);
    }
  }
  return follower.status;
}
