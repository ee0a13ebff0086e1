// Recording a marker, and handing it to the device's poller.
#include <weft/internal/clock.h>

#include "cuda/completion/state.h"
#include "cuda/device/selection.h"

// As long as an idle worker would poll anyway. Parking and resuming wakes a second thread, which
// adds 20 to 100 us to a wait.
#define MAX_SPIN (2 * WEFT_MILLISECOND)

// Parking frees a worker that may have nothing else to do, and a task that goes on on another one
// finds the driver's data cold. So the device's only waiter first asks for itself.
static bool ends_soon(const struct weft__marker *marker) {
  const weft_task *task = weft_task_current();
  const weft_group *group = task ? weft_task_group(task) : NULL;
  const int64_t until = weft__now() + MAX_SPIN;
  WEFT__RELAX_CAPTURE_MODE();
  while (weft__now() < until) {
    if (group && weft_group_has_work(group)) break;
    weft_status status = weft__marker_query(marker);
    if (weft_status_code(status) != WEFT_BUSY) return status == WEFT_OK;
  }
  return false;
}

static weft_status record(weft_device *device, cudaStream_t stream,
                          struct weft__marker_options options, weft_completion *completion) {
  if (device->completions->poller.stopped)
    return weft_fail(WEFT_CLOSED, 0, "the runtime is being destroyed");
  struct weft__marker *marker = NULL;
  WEFT_TRY(weft__marker_take(device, &marker));
  if (!options.queue) options.queue = &marker->own_queue;
  if (!options.event) {
    options.event = marker->event;
    weft_status status = weft_cuda(cudaEventRecord(marker->event, stream));
    if (status) {
      weft__marker_unpin(marker);
      return status;
    }
  }
  weft__marker_begin(marker, options);
  *completion = weft__marker_completion(marker);
  const bool alone = weft__device_poller_count(&device->completions->poller);
  if (alone && options.awaited && weft__has_workers(device->runtime) && ends_soon(marker))
    weft__device_poller_finish(marker, WEFT_OK);
  else
    weft__device_poller_submit(marker);
  return WEFT_OK;
}

weft_status weft__marker_record(weft_device *device, cudaStream_t stream,
                                struct weft__marker_options options, weft_completion *completion) {
  *completion = (weft_completion){0};
  WEFT_TRY(weft_device_fault(device));
  WEFT__ON_DEVICE(device);
  if (!options.event && weft__is_capturing(stream))
    return weft_fail(WEFT_INVALID, 0, "a stream that is being captured has no work to wait for");
  weft_status status = record(device, stream, options, completion);
  if (!status) return WEFT_OK;
  WEFT_TRY(weft_device_fault(device));
  WEFT__RELAX_CAPTURE_MODE();
  WEFT_TRY(options.event ? weft_cuda(cudaEventSynchronize(options.event))
                         : weft_cuda(cudaStreamSynchronize(stream)));
  return status;
}
