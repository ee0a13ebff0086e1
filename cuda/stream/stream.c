#include <weft/stream.h>

#include "cuda/base/errors.h"
#include "cuda/device/device.h"
#include "cuda/device/selection.h"
#include "cuda/stream/pool.h"

weft_pool *weft_stream_pool(weft_device *device, weft_priority priority) {
  const struct weft__stream_pool *pool = device ? weft__stream_pool_at(device, priority) : NULL;
  return pool ? pool->leases : NULL;
}

weft_status weft_stream_acquire(weft_task *task, weft_priority priority, weft_duration timeout,
                                weft_stream *stream) {
  *stream = (weft_stream){0};
  weft_device *device = NULL;
  WEFT_TRY(weft__device_require("leasing a stream", &device));
  if (!task) task = weft_task_current();
  if (priority == WEFT_PRIORITY_INHERIT && task) priority = weft_task_priority(task);
  const struct weft__stream_pool *pool = weft__stream_pool_at(device, priority);
  if (!pool) return weft_fail(WEFT_INVALID, 0, "%d is not a priority", (int)priority);
  weft_lease lease;
  WEFT_TRY(weft__stream_pool_acquire(task, pool, timeout, &lease));
  weft_status status = weft__stream_pool_open(pool, lease, stream);
  if (status) weft_lease_release(task, lease);
  return status;
}

weft_status weft_stream_open(weft_lease lease, weft_stream *stream) {
  *stream = (weft_stream){0};
  struct weft__stream_pool *pool = NULL;
  WEFT_TRY(weft__stream_pool_of_lease(lease, &pool));
  if (pool->kind.key) return weft_fail(WEFT_INVALID, 0, "the lease is not from a pool of streams");
  return weft__stream_pool_open(pool, lease, stream);
}

weft_status weft_stream_check(const weft_stream *stream) {
  WEFT_TRY(weft__check_held(stream));
  const weft_device *current = weft_device_current();
  if (current == stream->device) return weft_device_fault(current);
  const int ordinal = stream->device->ordinal;
  if (!current)
    return weft_fail(WEFT_INVALID, 0, "a stream of device %d was used with no current device",
                     ordinal);
  return weft_fail(WEFT_INVALID, 0, "a stream of device %d was used on device %d", ordinal,
                   current->ordinal);
}

weft_status weft_completion_record(const weft_stream *stream, weft_completion *completion) {
  return weft__stream_slot_record(stream, false, completion);
}

weft_status weft_stream_after(const weft_stream *stream, weft_completion completion) {
  WEFT_TRY(weft__check_held(stream));
  return weft__completion_follow(stream, &weft__stream_slot_of(stream)->root->markers, completion);
}

weft_status weft_stream_sync(weft_task *task, const weft_stream *stream) {
  weft_status launch_error = weft__take_last_error();
  weft_completion completion;
  weft_status status = weft__stream_slot_record(stream, true, &completion);
  if (!status) status = weft_completion_wait(task, completion);
  return weft__first(launch_error, status);
}

weft_status weft_stream_release(weft_task *task, const weft_stream *stream) {
  WEFT_TRY(weft__check_held(stream));
  weft_status launch_error = weft__take_last_error();
  return weft__first(launch_error, weft_lease_release(task, stream->lease));
}

static weft_status leave(const weft_stream *stream, bool awaited, weft_completion *completion) {
  *completion = (weft_completion){0};
  WEFT_TRY(weft__check_held(stream));
  weft_lease lease = stream->lease;
  WEFT_TRY(weft_lease_detach(&lease));
  weft_status launch_error = weft__take_last_error();
  return weft__first(launch_error, weft__stream_slot_end(lease, awaited, completion));
}

weft_status weft_stream_leave(const weft_stream *stream, weft_completion *completion) {
  return leave(stream, false, completion);
}

weft_status weft_stream_finish(weft_task *task, const weft_stream *stream) {
  weft_completion completion;
  weft_status status = leave(stream, true, &completion);
  return weft__first(status, weft_completion_wait(task, completion));
}
