#include <weft/completion.h>

#include "cuda/device.h"
#include "cuda/hold.h"
#include "cuda/selection.h"

weft_status weft_completion_record(const weft_stream *stream, weft_completion *completion) {
  return weft__hold_record(stream, false, completion);
}

static weft_status query(struct weft__marker *marker) {
  if (weft_event_is_set(&marker->done)) return weft_event_wait(NULL, &marker->done, WEFT_NO_WAIT);
  WEFT__ON_DEVICE(marker->device);
  WEFT__RELAX_CAPTURE_MODE();
  return weft__marker_query(marker);
}

weft_status weft_completion_query(weft_completion completion) {
  struct weft__marker *marker = weft__marker_pin(completion);
  if (!marker) return WEFT_OK;
  weft_status status = query(marker);
  weft__marker_unpin(marker);
  return status;
}

weft_status weft_completion_wait(weft_task *task, weft_completion completion) {
  struct weft__marker *marker = weft__marker_pin(completion);
  if (!marker) return WEFT_OK;
  const char *described = weft_task_describe_waits(task, "GPU work");
  weft_status status = weft_event_wait(task, &marker->done, WEFT_UNINTERRUPTIBLE);
  weft_task_describe_waits(task, described);
  weft__marker_unpin(marker);
  return status;
}

static weft_status follow(const weft_stream *stream, struct weft__marker *marker) {
  if (weft_event_is_set(&marker->done)) return query(marker);
  struct weft__hold *root = weft__hold_of(stream)->root;
  if (marker->watch.lane == &root->lane) return WEFT_OK;
  WEFT_TRY(weft_device_fault(marker->device));
  uint64_t upstream = marker->watch.upstream;
  if (marker->device != stream->device) upstream |= UINT64_C(1) << marker->device->ordinal;
  if (upstream) atomic_fetch_or_explicit(&root->upstream, upstream, memory_order_relaxed);
  WEFT__ON_DEVICE(stream->device);
  return weft_cuda(cudaStreamWaitEvent(stream->cuda, marker->watch.event, cudaEventWaitDefault));
}

weft_status weft_stream_after(const weft_stream *stream, weft_completion completion) {
  WEFT_TRY(weft__check_held(stream));
  struct weft__marker *marker = weft__marker_pin(completion);
  if (!marker) return WEFT_OK;
  weft_status status = follow(stream, marker);
  weft__marker_unpin(marker);
  return status;
}

static weft_status wait_foreign(weft_task *task, weft_device *device, cudaStream_t stream,
                                cudaEvent_t event) {
  if (!device) return weft_fail(WEFT_INVALID, 0, "the device to wait on is NULL");
  weft_completion completion;
  WEFT_TRY(weft__track(device, stream, (struct weft__watch){.event = event, .awaited = true},
                       &completion));
  return weft_completion_wait(task, completion);
}

weft_status weft_device_wait_stream(weft_task *task, weft_device *device, cudaStream_t stream) {
  return wait_foreign(task, device, stream, NULL);
}

weft_status weft_device_wait_event(weft_task *task, weft_device *device, cudaEvent_t event) {
  if (!event) return weft_fail(WEFT_INVALID, 0, "the event to wait for is NULL");
  return wait_foreign(task, device, NULL, event);
}
