#include "runtime/inspect/trace.h"

#include <stdlib.h>

#include "runtime/base/system.h"
#include "runtime/inspect/output.h"
#include "runtime/scheduler/probes.h"

// Each thread writes through one stripe, which takes a block of the buffer at a time. So threads
// seldom share a cache line, and stopping need only take each stripe's lock.
enum { STRIPES = 64, BLOCK = 64, DEFAULT_EVENTS = 1 << 20 };

enum state { IDLE, CHANGING, RECORDING };

struct stripe {
  alignas(WEFT__LINE) uint32_t lock;
  size_t next;
  size_t end;
  size_t dropped;
};

static struct recorder {
  uint32_t state;
  struct weft__trace_event *events;
  size_t capacity;
  int64_t began;
  size_t claimed;
  struct stripe stripes[STRIPES];
} recorder;

static struct stripe *own_stripe(void) {
  static unsigned threads;
  static _Thread_local struct stripe *own;
  if (!own) own = &recorder.stripes[WEFT__ADD(&threads, 1) % STRIPES];
  return own;
}

static void append(struct stripe *stripe, const struct weft__trace_event *event) {
  if (stripe->next == stripe->end && !stripe->dropped) {
    stripe->next = WEFT__ADD(&recorder.claimed, BLOCK);
    stripe->end = stripe->next + BLOCK;
  }
  if (stripe->next < recorder.capacity) {
    recorder.events[stripe->next++] = *event;
  } else {
    stripe->dropped++;
  }
}

// Never inlined, so that no caller keeps a thread-local address across a park.
__attribute__((noinline)) void weft__trace_record(struct weft__trace_event *event) {
  struct stripe *stripe = own_stripe();
  weft__spin_lock(&stripe->lock);
  if (WEFT__LOAD(&recorder.state, ACQUIRE) == RECORDING) {  // pairs with weft_trace_start
    event->time = weft__now();
    append(stripe, event);
  }
  weft__spin_unlock(&stripe->lock);
}

static bool begin_change(uint32_t from) {
  return WEFT__CAS(&recorder.state, &from, CHANGING);
}

weft_status weft_trace_start(size_t max_events) {
  if (max_events > WEFT_MAX_TRACE_EVENTS) {
    return weft_fail(WEFT_INVALID, 0, "max_events is %zu, but must be at most %d", max_events,
                     WEFT_MAX_TRACE_EVENTS);
  }
  if (!begin_change(IDLE)) return WEFT__ERROR(WEFT_BUSY, "a trace is already being recorded");
  recorder.capacity = max_events ? max_events : DEFAULT_EVENTS;
  recorder.events = calloc(recorder.capacity, sizeof *recorder.events);
  if (!recorder.events) {
    WEFT__SWAP(&recorder.state, IDLE);
    return &weft__no_memory;
  }
  recorder.claimed = 0;
  recorder.began = weft__now();
  WEFT__OR(&weft__probe_state, WEFT__TRACING);
  WEFT__SWAP(&recorder.state, RECORDING);
  return WEFT_OK;
}

weft_status weft_trace_stop(FILE *file) {
  if (!begin_change(RECORDING)) return WEFT__ERROR(WEFT_INVALID, "no trace is being recorded");
  WEFT__AND(&weft__probe_state, ~(uint32_t)WEFT__TRACING);
  struct weft__trace trace = {.events = recorder.events, .began = recorder.began};
  for (struct stripe *stripe = recorder.stripes; stripe < recorder.stripes + STRIPES; stripe++) {
    weft__spin_lock(&stripe->lock);
    trace.dropped += stripe->dropped;
    stripe->next = stripe->end = stripe->dropped = 0;
    weft__spin_unlock(&stripe->lock);
  }
  trace.count = recorder.claimed < recorder.capacity ? recorder.claimed : recorder.capacity;
  trace.ended = weft__now();
  WEFT__SWAP(&recorder.state, IDLE);
  weft_status status = file ? weft__trace_write(&trace, file) : WEFT_OK;
  free(trace.events);
  return status;
}

static void forget_in_child(void) {
  if (recorder.state == IDLE) return;
  weft__probe_state = 0;
  if (recorder.state == RECORDING) free(recorder.events);
  memset(&recorder, 0, sizeof recorder);
}

int64_t weft_trace_clock(void) {
  return WEFT__LOAD(&weft__probe_state, RELAXED) & WEFT__TRACING ? weft__now() : 0;
}

void weft_trace_span(const void *key, const char *row, const char *name, int64_t began) {
  if (!began) return;
  struct weft__trace_event event = {
      .began = began, .key = key, .index = WEFT__NO_INDEX, .kind = WEFT__TRACE_SPAN};
  weft__copy_text(event.row, sizeof event.row, row);
  weft__copy_text(event.name, sizeof event.name, name);
  weft__trace_record(&event);
}

__attribute__((constructor)) static void register_fork_handler(void) {
  pthread_atfork(NULL, NULL, forget_in_child);
}
