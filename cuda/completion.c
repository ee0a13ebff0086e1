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

weft_status weft__wait_for_work(weft_task *task, weft_event *done) {
  const char *described = weft_task_describe_waits(task, "GPU work");
  weft_status status = weft_event_wait(task, done, WEFT_UNINTERRUPTIBLE);
  weft_task_describe_waits(task, described);
  return status;
}

weft_status weft_completion_wait(weft_task *task, weft_completion completion) {
  struct weft__marker *marker = weft__marker_pin(completion);
  if (!marker) return WEFT_OK;
  weft_status status = weft__wait_for_work(task, &marker->done);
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
