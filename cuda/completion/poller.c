
#include "cuda/completion/poller.h"

#include <weft/internal/clock.h>

#include "cuda/base/errors.h"
#include "cuda/completion/state.h"
#include "cuda/device/fault.h"
#include "cuda/device/selection.h"

// Two or three batches.
#define MAX_IDLE_POLLING (200 * WEFT_MICROSECOND)

static const weft_error unfinished = {WEFT_BUSY, cudaErrorNotReady, "the work has not finished"};

// A stream that waits for another device goes on when that one faults, and computes from garbage.
static weft_status upstream_fault(const struct weft__marker *marker) {
  for (uint64_t left = marker->options.upstream; left; left &= left - 1) {
    weft_device *upstream = NULL;
    if (weft_device_find(marker->device->runtime, __builtin_ctzll(left), &upstream) == WEFT_OK)
      WEFT_TRY(weft__fault_probe(upstream));
  }
  return WEFT_OK;
}

weft_status weft__marker_query(const struct weft__marker *marker) {
  WEFT_TRY(weft_device_fault(marker->device));
  cudaError_t error = cudaEventQuery(marker->options.event);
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

static void take_incoming(struct weft__device_poller *poller) {
  if (!WEFT__LOAD(&poller->incoming, SEQ_CST)) return;
  struct weft__marker *newest = WEFT__SWAP(&poller->incoming, NULL);  // pairs with submitting
  struct weft__marker *oldest = NULL;
  while (newest) {
    struct weft__marker *marker = newest;
    newest = marker->next;
    marker->next = oldest;
    oldest = marker;
  }
  struct weft__marker_queue **end = &poller->queues;
  while (*end) end = &(*end)->next;
  while (oldest) {
    struct weft__marker *marker = oldest;
    struct weft__marker_queue *queue = marker->options.queue;
    oldest = marker->next;
    marker->next = NULL;
    if (queue->oldest) {
      queue->newest = queue->newest->next = marker;
    } else {
      *queue = (struct weft__marker_queue){.oldest = marker, .newest = marker};
      *end = queue;
      end = &queue->next;
    }
  }
}

void weft__device_poller_finish(struct weft__marker *marker, weft_status status) {
  struct weft__device_poller *poller = &marker->device->completions->poller;
  if (marker->options.freed_bytes && !status)
    poller->on_frees(marker->device, marker->event, marker->options.freed_bytes);
  WEFT__SUB(&poller->unfinished, 1);
  weft__marker_finish(marker, status);
}

static bool finish_ended(struct weft__device_poller *poller, bool may_query) {
  bool finished = false;
  for (struct weft__marker_queue **link = &poller->queues; *link;) {
    struct weft__marker_queue *queue = *link;
    struct weft__marker *marker = queue->oldest;
    weft_status status = WEFT_OK;
    if (!has_ended(&poller->batches, marker, may_query, &status)) {
      link = &queue->next;
      continue;
    }
    queue->oldest = marker->next;
    if (!queue->oldest) *link = queue->next;
    weft__device_poller_finish(marker, status);
    finished = true;
  }
  return finished;
}

static weft_poll poll_queues(struct weft__device_poller *poller) {
  WEFT__RELAX_CAPTURE_MODE();
  if (weft__batch_check(&poller->batches)) return WEFT_POLL_PENDING;
  bool finished = finish_ended(poller, false);
  take_incoming(poller);
  weft__batch_start(&poller->batches, poller->queues);
  finished |= finish_ended(poller, true);
  if (finished) WEFT__STORE(&poller->progressed_at, weft__now(), RELAXED);
  // A new batch counts as progress, so that the next poll comes soon.
  return finished || poller->batches.due ? WEFT_POLL_PROGRESS : WEFT_POLL_PENDING;
}

static weft_poll poll_exclusively(struct weft__device_poller *poller) {
  // Pairs with weft__completions_drain. Read first, so that every marker before the drain is taken.
  weft_event *drained = WEFT__LOAD(&poller->drained, SEQ_CST);
  take_incoming(poller);
  if (poller->queues) return poll_queues(poller);
  if (drained) {
    WEFT__STORE(&poller->drained, NULL, RELAXED);
    weft_event_set(drained, WEFT_OK);
  }
  return WEFT_POLL_IDLE;
}

static weft_poll poll_device(void *arg) {
  struct weft__device_poller *poller = &((weft_device *)arg)->completions->poller;
  // The exchange and the store pair with each other.
  if (WEFT__LOAD(&poller->polling, RELAXED) || WEFT__SWAP(&poller->polling, true))
    return WEFT_POLL_PENDING;
  const weft_poll result = poll_exclusively(poller);
  WEFT__STORE(&poller->polling, false, RELEASE);
  return result;
}

// If workers went on to other tasks at once, they would soon have parked every task that wants a
// stream, each on a stack of its own.
void weft__completions_poll_for_lease(weft_device *device, const weft_pool *pool) {
  struct weft__device_poller *poller = &device->completions->poller;
  if (weft_pool_idle(pool) || !weft__has_workers(device->runtime)) return;
  weft__keep_last_error();
  const int64_t began = weft__now();
  while (!weft_pool_idle(pool) && WEFT__LOAD(&poller->unfinished, RELAXED)) {
    poll_device(device);
    const int64_t progressed = WEFT__LOAD(&poller->progressed_at, RELAXED);
    if (weft__now() - (progressed < began ? progressed : began) > MAX_IDLE_POLLING) return;
  }
}

weft_status weft__completions_start(weft_device *device) {
  return weft_poller_create(device->group, poll_device, device,
                            &device->completions->poller.registration);
}

void weft__completions_drain(weft_device *device) {
  if (!device->completions->poller.registration) return;
  weft_event drained = {0};
  WEFT__STORE(&device->completions->poller.drained, &drained,
              SEQ_CST);  // pairs with poll_exclusively
  weft_poller_request(device->completions->poller.registration);
  weft_status status = weft_event_wait(NULL, &drained, WEFT_UNINTERRUPTIBLE);
  (void)status;  // such a wait cannot fail
}

void weft__completions_stop(weft_device *device) {
  device->completions->poller.stopped = true;
}

void weft__device_poller_submit(struct weft__marker *marker) {
  struct weft__device_poller *poller = &marker->device->completions->poller;
  struct weft__marker *newest = WEFT__LOAD(&poller->incoming, RELAXED);
  do marker->next = newest;
  while (!WEFT__CAS(&poller->incoming, &newest, marker));  // to take_incoming
  if (!newest) weft_poller_request(poller->registration);
}
