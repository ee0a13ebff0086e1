#include "runtime/inspect/trace_events.h"

#include "runtime/inspect/output.h"
#include "runtime/inspect/trace.h"
#include "runtime/task/join.h"
#include "runtime/task/spawned.h"
#include "runtime/wait/wait.h"

const char *weft__waits_for(const struct weft__fiber *fiber) {
  if (!fiber->source) return NULL;
  return fiber->waits_for ? fiber->waits_for : fiber->source->name;
}

static struct weft__trace_event event_on(const struct weft__worker *worker,
                                         enum weft__trace_kind kind) {
  struct weft__trace_event event = {
      .key = worker,
      .index = (int16_t)(worker->position == worker->group->worker_count ? WEFT__GUEST_INDEX
                                                                         : worker->position),
      .kind = (uint8_t)kind};
  weft__copy_text(event.row, sizeof event.row, worker->group->name);
  return event;
}

// A task that is ending has no context any more.
static const char *name_of(const struct weft__fiber *fiber) {
  if (weft__is_job(fiber->origin)) {
    return weft__slot_of_job(fiber->origin)->context->name;
  }
  return WEFT__CONTAINER(fiber->origin, struct weft__spawned, work)->name;
}

void weft__note_task(struct weft__fiber *fiber, enum weft__trace_kind kind) {
  weft__await_thaw();
  WEFT__STORE(&fiber->listing.changes, fiber->listing.changes + 1, RELAXED);
  if (!(WEFT__LOAD(&weft__probe_state, RELAXED) & WEFT__TRACING)) return;
  struct weft__trace_event event = event_on(fiber->worker, kind);
  event.task = fiber->listing.id;
  const char *name = name_of(fiber);
  if (kind == WEFT__TRACE_PARK) name = fiber->source ? weft__waits_for(fiber) : "its turn";
  weft__copy_text(event.name, sizeof event.name, name);
  weft__trace_record(&event);
}

void weft__note_worker(const struct weft__worker *worker, enum weft__trace_kind kind,
                       const struct weft__worker *victim) {
  struct weft__trace_event event = event_on(worker, kind);
  if (victim) event.victim = victim->position;
  weft__trace_record(&event);
}
