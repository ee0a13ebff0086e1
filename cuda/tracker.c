#include "cuda/tracker.h"

#include <stdio.h>

#include "cuda/device.h"
#include "cuda/fault.h"
#include "cuda/selection.h"

static const weft_error unfinished = {WEFT_BUSY, cudaErrorNotReady, "the work has not finished"};

// A stream that waits for another device goes on when that one faults, and computes from garbage.
static weft_status upstream_fault(const struct weft__marker *marker) {
  for (uint64_t left = marker->watch.upstream; left; left &= left - 1) {
    weft_device *upstream = NULL;
    if (weft_device_find(marker->device->runtime, __builtin_ctzll(left), &upstream) == WEFT_OK)
      WEFT_TRY(weft__fault_probe(upstream));
  }
  return WEFT_OK;
}

weft_status weft__marker_query(const struct weft__marker *marker) {
  WEFT_TRY(weft_device_fault(marker->device));
  cudaError_t error = cudaEventQuery(marker->watch.event);
  if (error == cudaErrorNotReady) return &unfinished;
  if (error == cudaSuccess) return upstream_fault(marker);
  weft_status status = weft_cuda_status(error, "cudaEventQuery");
  return weft__first(weft_device_fault(marker->device), status);
}

// A query that fails on a healthy device says nothing about the work, so the first such error waits
// for the work's end.
static bool query(struct weft__marker *marker, weft_status *status) {
  marker->was_queried = true;
  *status = weft__marker_query(marker);
  if (*status == &unfinished) return false;
  if (*status && !marker->query_error && !weft_device_fault(marker->device)) {
    marker->query_error = *status;
    return false;
  }
  *status = weft__first(*status, marker->query_error);
  return true;
}

static void trace_begin(struct weft__marker *marker) {
  marker->traced_from = weft_trace_clock();
  if (!marker->traced_from) return;
  const weft_task *task = weft_task_current();
  snprintf(marker->traced_name, sizeof marker->traced_name, "%s",
           task ? weft_task_name(task) : "outside thread");
}

static void trace_end(const struct weft__marker *marker) {
  if (!marker->traced_from) return;
  char row[32];
  snprintf(row, sizeof row, "gpu%d stream", marker->device->ordinal);
  weft_trace_span(marker->watch.lane, row, marker->traced_name, marker->traced_from);
}

static bool has_ended(const struct weft__batches *batches, struct weft__marker *marker,
                      bool may_query, weft_status *status) {
  if (!weft__batch_has_ended(batches, marker))
    return may_query && !weft__batch_is_due(batches, marker) && query(marker, status);
  *status = weft__first(upstream_fault(marker), marker->query_error);
  return true;
}

static void admit_incoming(struct weft__tracker *tracker) {
  if (!atomic_load(&tracker->incoming)) return;
  struct weft__marker *newest = atomic_exchange(&tracker->incoming, NULL);  // pairs with `submit`
  struct weft__marker *oldest = NULL;
  while (newest) {
    struct weft__marker *marker = newest;
    newest = marker->next;
    marker->next = oldest;
    oldest = marker;
  }
  struct weft__lane **end = &tracker->lanes;
  while (*end) end = &(*end)->next;
  while (oldest) {
    struct weft__marker *marker = oldest;
    struct weft__lane *lane = marker->watch.lane;
    oldest = marker->next;
    marker->next = NULL;
    if (lane->oldest) {
      lane->newest = lane->newest->next = marker;
    } else {
      *lane = (struct weft__lane){.oldest = marker, .newest = marker};
      *end = lane;
      end = &lane->next;
    }
  }
}

static bool finish_ended(struct weft__tracker *tracker, bool may_query) {
  bool finished = false;
  for (struct weft__lane **link = &tracker->lanes; *link;) {
    struct weft__lane *lane = *link;
    struct weft__marker *marker = lane->oldest;
    weft_status status = WEFT_OK;
    if (!has_ended(&tracker->batches, marker, may_query, &status)) {
      link = &lane->next;
      continue;
    }
    lane->oldest = marker->next;
    if (!lane->oldest) *link = lane->next;
    trace_end(marker);
    weft__marker_finish(marker, status);
    finished = true;
  }
  return finished;
}

static weft_poll poll_lanes(struct weft__tracker *tracker) {
  WEFT__BESIDE_CAPTURES();
  if (weft__batch_check(&tracker->batches)) return WEFT_POLL_PENDING;
  bool finished = finish_ended(tracker, false);
  admit_incoming(tracker);
  weft__batch_start(&tracker->batches, tracker->lanes);
  finished |= finish_ended(tracker, true);
  return finished ? WEFT_POLL_PROGRESS : WEFT_POLL_PENDING;
}

static weft_poll poll_device(void *arg) {
  struct weft__tracker *tracker = &((weft_device *)arg)->tracker;
  // Pairs with weft__tracker_drain. Read first, so that every marker before the drain is admitted.
  weft_event *drained = atomic_load(&tracker->drained);
  admit_incoming(tracker);
  if (tracker->lanes) return poll_lanes(tracker);
  if (drained) {
    atomic_store_explicit(&tracker->drained, NULL, memory_order_relaxed);
    weft_event_set(drained, WEFT_OK);
  }
  return WEFT_POLL_IDLE;
}

weft_status weft__tracker_start(weft_device *device) {
  return weft_poller_create(device->group, poll_device, device, &device->tracker.poller);
}

void weft__tracker_drain(weft_device *device) {
  weft_event drained = {0};
  atomic_store(&device->tracker.drained, &drained);  // pairs with poll_device
  weft_poller_request(device->tracker.poller);
  weft_status status = weft_event_wait(NULL, &drained, WEFT_UNINTERRUPTIBLE);
  (void)status;  // such a wait cannot fail
}

static void submit(struct weft__tracker *tracker, struct weft__marker *marker) {
  struct weft__marker *newest = atomic_load_explicit(&tracker->incoming, memory_order_relaxed);
  do marker->next = newest;
  while (!atomic_compare_exchange_weak(&tracker->incoming, &newest, marker));  // to admit_incoming
  if (!newest) weft_poller_request(tracker->poller);
}

bool weft__is_capturing(cudaStream_t stream) {
  enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  if (cudaStreamIsCapturing(stream, &capture) != cudaSuccess) cudaGetLastError();
  return capture != cudaStreamCaptureStatusNone;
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
  marker->watch = watch;
  trace_begin(marker);
  *completion = weft__marker_completion(marker);
  submit(&device->tracker, marker);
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
  WEFT__BESIDE_CAPTURES();
  WEFT_TRY(watch.event ? weft_cuda(cudaEventSynchronize(watch.event))
                       : weft_cuda(cudaStreamSynchronize(stream)));
  return status;
}
