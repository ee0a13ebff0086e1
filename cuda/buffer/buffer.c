#include <pthread.h>
#include <stdlib.h>
#include <weft/buffer.h>
#include <weft/task.h>

#include "cuda/base/errors.h"
#include "cuda/buffer/access.h"
#include "cuda/device/selection.h"

// Pruning when the readers have doubled, plus this many, costs each read a constant.
enum { PRUNE_SLACK = 16 };

struct weft_buffer {
  void *data;
  size_t bytes;
  weft_device *device;   // NULL if the memory is someone else's
  pthread_mutex_t lock;  // for the rest; taken in order of address
  struct weft__history history;
  size_t reads_until_prune;
};

weft_status weft_buffer_wrap(void *data, size_t bytes, weft_buffer **buffer) {
  *buffer = malloc(sizeof **buffer);
  if (!*buffer) return weft__no_host_memory("a buffer");
  **buffer =
      (weft_buffer){.data = data, .bytes = bytes, .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
  return WEFT_OK;
}

weft_status weft_buffer_create(weft_task *task, weft_memory_kind kind, size_t bytes,
                               weft_buffer **buffer) {
  WEFT_TRY(weft_buffer_wrap(NULL, bytes, buffer));
  (*buffer)->device = weft_device_current();
  weft_status status = weft_memory_alloc(task, NULL, kind, bytes, &(*buffer)->data);
  if (status) {
    free(*buffer);
    *buffer = NULL;
  }
  return status;
}

static weft_status waits_for_itself(void) {
  return weft_fail(
      WEFT_INVALID, 0,
      "the task still holds a stream that uses this buffer, and would wait for itself");
}

weft_status weft_buffer_destroy(weft_task *task, weft_buffer *buffer) {
  if (!buffer) return WEFT_OK;
  if (!task) task = weft_task_current();
  if (weft__history_waits_for(&buffer->history, true, task)) return waits_for_itself();
  weft_status status = weft__history_follow(task, NULL, &buffer->history, 1);
  if (buffer->device) {
    WEFT__ON_DEVICE(buffer->device);
    status = weft__first(status, weft_memory_free(NULL, buffer->data));
  }
  pthread_mutex_destroy(&buffer->lock);
  free(buffer);
  return status;
}

void *weft_buffer_data(const weft_buffer *buffer) {
  return buffer->data;
}

size_t weft_buffer_size(const weft_buffer *buffer) {
  return buffer->bytes;
}

static int in_lock_order(const void *left, const void *right) {
  const weft_use *a = left;
  const weft_use *b = right;
  if (a->buffer != b->buffer) return (uintptr_t)a->buffer < (uintptr_t)b->buffer ? -1 : 1;
  return (int)b->access - (int)a->access;
}

// Copies the uses in lock order, one for each buffer. A write covers a read.
static weft_status arrange(const weft_use *uses, size_t *count, weft_use *arranged) {
  if (*count > WEFT_MAX_USES)
    return weft_fail(WEFT_FULL, 0, "a lease uses up to %d buffers, not %zu", WEFT_MAX_USES, *count);
  for (size_t i = 0; i < *count; i++) {
    if (!uses[i].buffer || (uses[i].access != WEFT_READ && uses[i].access != WEFT_WRITE))
      return weft_fail(WEFT_INVALID, 0, "use %zu needs a buffer, and WEFT_READ or WEFT_WRITE", i);
    arranged[i] = uses[i];
  }
  qsort(arranged, *count, sizeof *arranged, in_lock_order);
  size_t kept = 0;
  for (size_t i = 0; i < *count; i++)
    if (kept == 0 || arranged[kept - 1].buffer != arranged[i].buffer)
      arranged[kept++] = arranged[i];
  *count = kept;
  return WEFT_OK;
}

// Enters the access in the buffer's history, and returns what it must follow.
static struct weft__history append(weft_use use, struct weft__buffer_access *access,
                                   struct weft__reader *reader) {
  struct weft__history *history = &use.buffer->history;
  if (use.access == WEFT_WRITE) {
    const struct weft__history earlier = *history;
    *history = (struct weft__history){.writer = weft__buffer_access_retain(access)};
    use.buffer->reads_until_prune = PRUNE_SLACK;
    return earlier;
  }
  if (use.buffer->reads_until_prune-- == 0)
    use.buffer->reads_until_prune = weft__history_prune(history) + PRUNE_SLACK;
  *reader = (struct weft__reader){weft__buffer_access_retain(access), history->readers};
  history->readers = reader;
  return (struct weft__history){.writer = weft__buffer_access_retain(history->writer)};
}

// All the appends are one step, so accesses have one order and cannot wait for each other.
static weft_status begin_access(weft_task *task, const weft_stream *stream, const weft_use *uses,
                                size_t count, struct weft__buffer_access **access) {
  if (!task) task = weft_task_current();
  weft_use arranged[WEFT_MAX_USES];
  WEFT_TRY(arrange(uses, &count, arranged));
  *access = weft__buffer_access_create(stream ? stream->lease : (weft_lease){0}, count);
  if (!*access) return weft__no_host_memory("a use of buffers");
  struct weft__history earlier[WEFT_MAX_USES];
  bool circular = false;
  for (size_t i = 0; i < count; i++) {
    pthread_mutex_lock(&arranged[i].buffer->lock);
    circular |= weft__history_waits_for(&arranged[i].buffer->history,
                                        arranged[i].access == WEFT_WRITE, task);
  }
  for (size_t i = 0; i < count; i++) {
    if (!circular) earlier[i] = append(arranged[i], *access, &(*access)->readers[i]);
    pthread_mutex_unlock(&arranged[i].buffer->lock);
  }
  if (circular) {
    weft__buffer_access_end(*access, (weft_completion){0}, WEFT_OK);
    *access = NULL;
    return waits_for_itself();
  }
  return (*access)->status = weft__history_follow(task, stream, earlier, count);
}

weft_status weft_buffer_use(weft_task *task, const weft_stream *stream, const weft_use *uses,
                            size_t count) {
  WEFT_TRY(weft__check_held(stream));
  struct weft__stream_slot *slot = weft__stream_slot_of(stream);
  if (slot->observer) return weft_fail(WEFT_INVALID, 0, "this lease has already named its buffers");
  struct weft__buffer_access *access = NULL;
  const weft_status status = begin_access(task, stream, uses, count, &access);
  if (access) slot->observer = &access->observer;
  return status;
}

weft_status weft_buffer_wait(weft_task *task, weft_buffer *buffer, weft_access access) {
  struct weft__buffer_access *begun = NULL;
  weft_status status = begin_access(task, NULL, &(weft_use){buffer, access}, 1, &begun);
  if (begun) weft__buffer_access_end(begun, (weft_completion){0}, WEFT_OK);
  return status;
}
