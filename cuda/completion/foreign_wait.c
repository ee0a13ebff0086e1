// Waits for streams and events that others own. However many wait for one of them, a poll makes one
// query: an event's waiters share a marker, and a stream's markers share a queue.

#include <search.h>
#include <stdlib.h>

#include "cuda/completion/state.h"
#include "cuda/device/selection.h"

// An event or a stream that has waiters.
struct target {
  cudaEvent_t event;
  unsigned long long stream_id;  // a handle will not do: cudaStreamPerThread is many streams
  weft_device *device;
  size_t references;  // under the table's lock
  bool listed;        // likewise
  struct weft__marker_queue queue;
  weft_event done;  // for an event
};

static int compare(const void *left, const void *right) {
  const struct target *a = left;
  const struct target *b = right;
  if (a->event != b->event) return (uintptr_t)a->event < (uintptr_t)b->event ? -1 : 1;
  return (a->stream_id > b->stream_id) - (a->stream_id < b->stream_id);
}

// Returns `key`'s entry with one more reference, or else a new copy of `key`, or else NULL.
static struct target *retain(const struct target *key, bool *is_new) {
  struct weft__foreign_waits *table = &key->device->completions->foreign_waits;
  pthread_mutex_lock(&table->lock);
  struct target **node = tfind(key, &table->tree, compare);
  struct target *target = node ? *node : malloc(sizeof *target);
  *is_new = !node;
  if (target && !node) {
    *target = *key;
    target->listed = tsearch(target, &table->tree, compare) != NULL;
  }
  if (target) target->references++;
  pthread_mutex_unlock(&table->lock);
  return target;
}

// The caller has the table's lock.
static void unlist(struct target *target) {
  if (target->listed) tdelete(target, &target->device->completions->foreign_waits.tree, compare);
  target->listed = false;
}

static void release(struct target *target) {
  pthread_mutex_t *lock = &target->device->completions->foreign_waits.lock;
  pthread_mutex_lock(lock);
  const bool is_last = --target->references == 0;
  if (is_last) unlist(target);
  pthread_mutex_unlock(lock);
  if (is_last) free(target);
}

// The entry leaves the table first, since the event may be recorded again once a waiter returns.
// Waiters need the lock to free it.
static void wake_waiters(void *arg, weft_status status) {
  struct target *target = arg;
  pthread_mutex_t *lock = &target->device->completions->foreign_waits.lock;
  pthread_mutex_lock(lock);
  unlist(target);
  weft_event_set(&target->done, status);
  pthread_mutex_unlock(lock);
}

static weft_status check_device(const weft_device *device) {
  return device ? weft_device_fault(device)
                : weft_fail(WEFT_INVALID, 0, "the device to wait on is NULL");
}

static weft_status wait_for(weft_task *task, weft_device *device, cudaStream_t stream,
                            struct weft__marker_options options) {
  weft_completion completion;
  WEFT_TRY(weft__marker_record(device, stream, options, &completion));
  return weft_completion_wait(task, completion);
}

weft_status weft_device_wait_event(weft_task *task, weft_device *device, cudaEvent_t event) {
  if (!event) return weft_fail(WEFT_INVALID, 0, "the event to wait for is NULL");
  WEFT_TRY(check_device(device));
  bool is_new = false;
  struct target *target = retain(&(struct target){.event = event, .device = device}, &is_new);
  struct weft__marker_options options = {.event = event, .awaited = true};
  // The wait must not end before the work, so with no memory it only goes unshared.
  if (!target) return wait_for(task, device, NULL, options);
  if (is_new) {
    options.on_done = wake_waiters;
    options.arg = target;
    weft_completion completion;
    const weft_status status = weft__marker_record(device, NULL, options, &completion);
    if (status) wake_waiters(target, status);
  }
  const weft_status status = weft__wait_for_work(task, &target->done);
  release(target);
  return status;
}

// Asking a capturing stream for its id would destroy the capture.
static bool identify(weft_device *device, cudaStream_t stream, unsigned long long *id) {
  WEFT__ON_DEVICE(device);
  if (weft__is_capturing(stream)) return false;
  if (cudaStreamGetId(stream, id) == cudaSuccess) return true;
  cudaGetLastError();
  return false;
}

weft_status weft_device_wait_stream(weft_task *task, weft_device *device, cudaStream_t stream) {
  WEFT_TRY(check_device(device));
  struct target key = {.device = device};
  bool is_new = false;
  struct target *target = identify(device, stream, &key.stream_id) ? retain(&key, &is_new) : NULL;
  const struct weft__marker_options options = {.queue = target ? &target->queue : NULL,
                                               .awaited = true};
  const weft_status status = wait_for(task, device, stream, options);
  if (target) release(target);
  return status;
}
