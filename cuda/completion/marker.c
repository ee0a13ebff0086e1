
#include "cuda/completion/marker.h"

#include <stdio.h>
#include <stdlib.h>
#include <weft/internal/atomic.h>

#include "cuda/base/errors.h"
#include "cuda/completion/state.h"

// More pins than there can be stacks to wait on.
enum { PIN_BITS = 24, GENERATION = 1 << PIN_BITS };

static weft_status create(weft_device *device, struct weft__marker **out) {
  struct weft__marker *marker = calloc(1, sizeof *marker);
  if (!marker) return weft__no_host_memory("a completion");
  weft_status status = weft_cuda(cudaEventCreateWithFlags(&marker->event, cudaEventDisableTiming));
  if (status) {
    free(marker);
    return status;
  }
  marker->device = device;
  pthread_mutex_lock(&device->completions->markers.lock);
  marker->older = device->completions->markers.all;
  device->completions->markers.all = marker;
  pthread_mutex_unlock(&device->completions->markers.lock);
  *out = marker;
  return WEFT_OK;
}

static void make_idle(struct weft__marker *marker) {
  struct weft__markers *markers = &marker->device->completions->markers;
  marker->done = (weft_event){0};
  marker->was_queried = false;
  marker->batch = 0;
  pthread_mutex_lock(&markers->lock);
  marker->next = markers->idle;
  markers->idle = marker;
  pthread_mutex_unlock(&markers->lock);
}

weft_status weft__marker_reserve(weft_device *device) {
  struct weft__marker *marker = NULL;
  WEFT_TRY(create(device, &marker));
  make_idle(marker);
  return WEFT_OK;
}

weft_status weft__marker_take(weft_device *device, struct weft__marker **marker) {
  pthread_mutex_lock(&device->completions->markers.lock);
  *marker = device->completions->markers.idle;
  if (*marker) device->completions->markers.idle = (*marker)->next;
  pthread_mutex_unlock(&device->completions->markers.lock);
  if (!*marker) WEFT_TRY(create(device, marker));
  WEFT__ADD(&(*marker)->state, 1);
  return WEFT_OK;
}

void weft__markers_destroy(weft_device *device) {
  while (device->completions->markers.all) {
    struct weft__marker *marker = device->completions->markers.all;
    device->completions->markers.all = marker->older;
    cudaEventDestroy(marker->event);
    free(marker);
  }
}

weft_completion weft__marker_completion(struct weft__marker *marker) {
  return (weft_completion){marker, WEFT__LOAD(&marker->state, RELAXED) >> PIN_BITS};
}

struct weft__marker *weft__marker_pin(weft_completion completion) {
  struct weft__marker *marker = completion.weft__marker;
  if (!marker) return NULL;
  // Seeing a later generation pairs with weft__marker_finish, and shows the work's results.
  uint64_t state = WEFT__LOAD(&marker->state, SEQ_CST);
  while (state >> PIN_BITS == completion.weft__generation)
    if (WEFT__CAS(&marker->state, &state, state + 1)) return marker;
  return NULL;
}

void weft__marker_unpin(struct weft__marker *marker) {
  // Pairs with the other unpins: the last one reuses the marker.
  if (WEFT__SUB(&marker->state, 1) % GENERATION == 1) make_idle(marker);
}

void weft__marker_begin(struct weft__marker *marker, struct weft__marker_options options) {
  marker->options = options;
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
  weft_trace_span(marker->options.queue, row, marker->traced_name, marker->traced_from);
}

void weft__marker_finish(struct weft__marker *marker, weft_status status) {
  trace_end(marker);
  if (marker->options.on_done) marker->options.on_done(marker->options.arg, status);
  if (!status) WEFT__ADD(&marker->state, GENERATION);  // pairs with weft__marker_pin
  weft_event_set(&marker->done, status);
  if (!status) weft__marker_unpin(marker);
}

weft_status weft__wait_for_work(weft_task *task, weft_event *done) {
  const char *described = weft_task_describe_waits(task, "GPU work");
  weft_status status = weft_event_wait(task, done, WEFT_UNINTERRUPTIBLE);
  weft_task_describe_waits(task, described);
  return status;
}
