#include "cuda/watch.h"

#include <weft/internal/clock.h>

#include "cuda/device.h"
#include "cuda/selection.h"

// As long as an idle worker would poll anyway. Parking and resuming wakes a second thread, which
// adds 20 to 100 us to a wait.
#define LINGER (2 * WEFT_MILLISECOND)

bool weft__is_capturing(cudaStream_t stream) {
  enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  if (cudaStreamIsCapturing(stream, &capture) != cudaSuccess) cudaGetLastError();
  return capture != cudaStreamCaptureStatusNone;
}

// Parking frees a worker that may have nothing else to do, and a task that goes on on another one
// finds the driver's data cold. So the device's only waiter first asks for itself.
static bool ends_soon(const struct weft__marker *marker) {
  const weft_task *task = weft_task_current();
  const weft_group *group = task ? weft_task_group(task) : NULL;
  const int64_t until = weft__now() + LINGER;
  WEFT__RELAX_CAPTURE_MODE();
  while (weft__now() < until) {
    if (group && weft_group_has_work(group)) break;
    weft_status status = weft__marker_query(marker);
    if (weft_status_code(status) != WEFT_BUSY) return status == WEFT_OK;
  }
  return false;
}

static weft_status record(weft_device *device, cudaStream_t stream, struct weft__watch watch,
                          weft_completion *completion) {
  if (device->tracker.stopped) return weft_fail(WEFT_CLOSED, 0, "the runtime is being destroyed");
  struct weft__marker *marker = NULL;
  WEFT_TRY(weft__marker_take(device, &marker));
  if (!watch.lane) watch.lane = &marker->own_lane;
  if (!watch.event) {
    watch.event = marker->event;
    weft_status status = weft_cuda(cudaEventRecord(marker->event, stream));
    if (status) {
      weft__marker_unpin(marker);
      return status;
    }
  }
  weft__marker_begin(marker, watch);
  *completion = weft__marker_completion(marker);
  const bool alone = weft__tracker_count_in(&device->tracker);
  if (alone && watch.awaited && weft__has_workers(device->runtime) && ends_soon(marker))
    weft__tracker_finish(marker, WEFT_OK);
  else
    weft__tracker_submit(marker);
  return WEFT_OK;
}

weft_status weft__track(weft_device *device, cudaStream_t stream, struct weft__watch watch,
                        weft_completion *completion) {
  *completion = (weft_completion){0};
  WEFT_TRY(weft_device_fault(device));
  WEFT__ON_DEVICE(device);
  if (!watch.event && weft__is_capturing(stream))
    return weft_fail(WEFT_INVALID, 0, "a stream that is being captured has no work to wait for");
  weft_status status = record(device, stream, watch, completion);
  if (!status) return WEFT_OK;
  WEFT_TRY(weft_device_fault(device));
  WEFT__RELAX_CAPTURE_MODE();
  WEFT_TRY(watch.event ? weft_cuda(cudaEventSynchronize(watch.event))
                       : weft_cuda(cudaStreamSynchronize(stream)));
  return status;
}
