// Recording events, and writing them in the Trace Event Format.
#ifndef WEFT_RUNTIME_INSPECT_TRACE_H_
#define WEFT_RUNTIME_INSPECT_TRACE_H_

#include <weft/inspect.h>

enum weft__trace_kind {
  WEFT__TRACE_UNUSED,
  // Each of these ends what its row was doing, and the first three begin something.
  WEFT__TRACE_START,
  WEFT__TRACE_RESUME,
  WEFT__TRACE_SLEEP,
  WEFT__TRACE_END,
  WEFT__TRACE_PARK,  // `name` is what it waits for
  WEFT__TRACE_WAKE,
  // These stand alone.
  WEFT__TRACE_STEAL,
  WEFT__TRACE_SPAN,
};

enum { WEFT__NO_INDEX = -1, WEFT__SEAT = INT16_MAX };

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

// In the child of a fork().
void weft__trace_forget(void);

#endif
