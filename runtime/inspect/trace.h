// Recording events, and writing them in the Trace Event Format.
#ifndef WEFT_RUNTIME_INSPECT_TRACE_H_
#define WEFT_RUNTIME_INSPECT_TRACE_H_

#include <weft/inspect.h>

#include "runtime/scheduler/probes.h"

enum { WEFT__NO_INDEX = -1, WEFT__GUEST_INDEX = INT16_MAX };

struct weft__trace_event {
  int64_t time;
  union {
    int64_t began;  // of a span
    int victim;     // of a steal
  };
  const void *key;  // of its row
  uint32_t task;
  int16_t index;  // of its worker, for the row's name
  uint8_t kind;
  char row[25];
  char name[40];
};

struct weft__trace {
  struct weft__trace_event *events;
  size_t count;
  size_t dropped;
  int64_t began;
  int64_t ended;
};

// Sets the time, and keeps a copy if a trace is being recorded.
void weft__trace_record(struct weft__trace_event *event);

// Reorders the events.
weft_status weft__trace_write(const struct weft__trace *trace, FILE *file);

#endif
