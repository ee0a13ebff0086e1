// Turning what the probes see into the events of a trace.
#ifndef WEFT_RUNTIME_INSPECT_TRACE_EVENTS_H_
#define WEFT_RUNTIME_INSPECT_TRACE_EVENTS_H_

#include "runtime/scheduler/probes.h"

void weft__note_task(struct weft__fiber *fiber, enum weft__trace_kind kind);
void weft__note_worker(const struct weft__worker *worker, enum weft__trace_kind kind,
                       const struct weft__worker *victim);

// A noun for what the task is waiting for, or NULL. It must be the caller, or be frozen.
const char *weft__waits_for(const struct weft__fiber *fiber);

#endif
