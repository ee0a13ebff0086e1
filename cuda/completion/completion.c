#include "cuda/completion/completion.h"

#include <stdlib.h>
#include <weft/internal/atomic.h>

#include "cuda/base/errors.h"
#include "cuda/completion/state.h"
#include "cuda/device/selection.h"

weft_status weft__completions_create(weft_device *device, weft__frees_fn on_frees) {
  device->completions = malloc(sizeof *device->completions);
  if (!device->completions) return weft__no_host_memory("a device");
  *device->completions =
      (struct weft__completions){.markers.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                                 .poller.on_frees = on_frees,
                                 .foreign_waits.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
  // Batches go by the clock, which would make the debug scheduler's runs differ.
  if (!weft__has_workers(device->runtime)) return WEFT_OK;
  return weft__batches_create(&device->completions->poller.batches);
}

void weft__completions_close(weft_device *device) {
  if (!device->completions) return;
  weft__batches_destroy(&device->completions->poller.batches);
  weft__markers_destroy(device);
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
  weft_status status = weft__wait_for_work(task, &marker->done);
  weft__marker_unpin(marker);
  return status;
}

bool weft__completion_has_ended(weft_completion completion) {
  struct weft__marker *marker = weft__marker_pin(completion);
  if (!marker) return true;
  const bool ended = weft_event_is_set(&marker->done);
  weft__marker_unpin(marker);
  return ended;
}

static weft_status follow(const weft_stream *stream, struct weft__stream_markers *markers,
                          struct weft__marker *marker) {
  if (weft_event_is_set(&marker->done)) return query(marker);
  if (marker->options.queue == &markers->queue) return WEFT_OK;
  WEFT_TRY(weft_device_fault(marker->device));
  uint64_t upstream = marker->options.upstream;
  if (marker->device != stream->device) upstream |= UINT64_C(1) << marker->device->ordinal;
  if (upstream) WEFT__OR(&markers->upstream, upstream);  // publishes nothing
  WEFT__ON_DEVICE(stream->device);
  return weft_cuda(cudaStreamWaitEvent(stream->cuda, marker->options.event, cudaEventWaitDefault));
}

weft_status weft__completion_follow(const weft_stream *stream, struct weft__stream_markers *markers,
                                    weft_completion completion) {
  struct weft__marker *marker = weft__marker_pin(completion);
  if (!marker) return WEFT_OK;
  weft_status status = follow(stream, markers, marker);
  weft__marker_unpin(marker);
  return status;
}
