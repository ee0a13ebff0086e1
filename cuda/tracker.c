#include "cuda/tracker.h"

#include <weft/internal/clock.h>

#include "cuda/device.h"
#include "cuda/fault.h"
#include "cuda/selection.h"
#include "cuda/trim.h"

// Two or three batches.
#define REFILL_PATIENCE (200 * WEFT_MICROSECOND)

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

static bool has_ended(const struct weft__batches *batches, struct weft__marker *marker,
                      bool may_query, weft_status *status) {
  if (!weft__batch_has_ended(batches, marker))
    return may_query && !weft__batch_is_due(batches, marker) && query(marker, status);
  *status = weft__first(upstream_fault(marker), marker->query_error);
  return true;
}

static void admit_incoming(struct weft__tracker *tracker) {
  if (!atomic_load(&tracker->incoming)) return;
  struct weft__marker *newest = atomic_exchange(&tracker->incoming, NULL);  // pairs with submitting
  struct weft__marker *oldest = NULL;
  while (newest) {
    struct weft__marker *marker = newest;
    newest = marker->next;
    marker->next = oldest;
    oldest = marker;
  }
  struct weft__marker_queue **end = &tracker->lanes;
  while (*end) end = &(*end)->next;
  while (oldest) {
    struct weft__marker *marker = oldest;
    struct weft__marker_queue *lane = marker->watch.lane;
    oldest = marker->next;
    marker->next = NULL;
    if (lane->oldest) {
      lane->newest = lane->newest->next = marker;
    } else {
      *lane = (struct weft__marker_queue){.oldest = marker, .newest = marker};
      *end = lane;
      end = &lane->next;
    }
  }
}

void weft__tracker_finish(struct weft__marker *marker, weft_status status) {
  if (marker->watch.freed_bytes && !status)
    weft__trim_after_frees(marker->device, marker->event, marker->watch.freed_bytes);
  atomic_fetch_sub_explicit(&marker->device->tracker.unfinished, 1, memory_order_relaxed);
  weft__marker_finish(marker, status);
}

static bool finish_ended(struct weft__tracker *tracker, bool may_query) {
  bool finished = false;
  for (struct weft__marker_queue **link = &tracker->lanes; *link;) {
    struct weft__marker_queue *lane = *link;
    struct weft__marker *marker = lane->oldest;
    weft_status status = WEFT_OK;
    if (!has_ended(&tracker->batches, marker, may_query, &status)) {
      link = &lane->next;
      continue;
    }
    lane->oldest = marker->next;
    if (!lane->oldest) *link = lane->next;
    weft__tracker_finish(marker, status);
    finished = true;
  }
  return finished;
}

static weft_poll poll_lanes(struct weft__tracker *tracker) {
  WEFT__RELAX_CAPTURE_MODE();
  if (weft__batch_check(&tracker->batches)) return WEFT_POLL_PENDING;
  bool finished = finish_ended(tracker, false);
  admit_incoming(tracker);
  weft__batch_start(&tracker->batches, tracker->lanes);
  finished |= finish_ended(tracker, true);
  if (finished) atomic_store_explicit(&tracker->progressed_at, weft__now(), memory_order_relaxed);
  // A new batch counts as progress, so that the next poll comes soon.
  return finished || tracker->batches.due ? WEFT_POLL_PROGRESS : WEFT_POLL_PENDING;
}

static weft_poll poll_alone(struct weft__tracker *tracker) {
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

static weft_poll poll_device(void *arg) {
  struct weft__tracker *tracker = &((weft_device *)arg)->tracker;
  // The exchange and the store pair with each other.
  if (atomic_load_explicit(&tracker->polling, memory_order_relaxed) ||
      atomic_exchange_explicit(&tracker->polling, true, memory_order_acquire))
    return WEFT_POLL_PENDING;
  const weft_poll result = poll_alone(tracker);
  atomic_store_explicit(&tracker->polling, false, memory_order_release);
  return result;
}

// If workers went on to other tasks at once, they would soon have parked every task that wants a
// stream, each on a stack of its own.
void weft__tracker_refill(weft_device *device, const weft_pool *pool) {
  struct weft__tracker *tracker = &device->tracker;
  if (weft_pool_idle(pool) || !weft__has_workers(device->runtime)) return;
  weft__keep_last_error();
  const int64_t began = weft__now();
  while (!weft_pool_idle(pool) &&
         atomic_load_explicit(&tracker->unfinished, memory_order_relaxed)) {
    poll_device(device);
    const int64_t progressed = atomic_load_explicit(&tracker->progressed_at, memory_order_relaxed);
    if (weft__now() - (progressed < began ? progressed : began) > REFILL_PATIENCE) return;
  }
}

weft_status weft__tracker_start(weft_device *device) {
  return weft_poller_create(device->group, poll_device, device, &device->tracker.poller);
}

void weft__tracker_drain(weft_device *device) {
  weft_event drained = {0};
  atomic_store(&device->tracker.drained, &drained);  // pairs with poll_alone
  weft_poller_request(device->tracker.poller);
  weft_status status = weft_event_wait(NULL, &drained, WEFT_UNINTERRUPTIBLE);
  (void)status;  // such a wait cannot fail
}

void weft__tracker_submit(struct weft__marker *marker) {
  struct weft__tracker *tracker = &marker->device->tracker;
  struct weft__marker *newest = atomic_load_explicit(&tracker->incoming, memory_order_relaxed);
  do marker->next = newest;
  while (!atomic_compare_exchange_weak(&tracker->incoming, &newest, marker));  // to admit_incoming
  if (!newest) weft_poller_request(tracker->poller);
}
