#include "runtime/inspect/watch.h"

#include <limits.h>
#include <weft/task.h>

#include "runtime/group.h"
#include "runtime/inspect/output.h"
#include "runtime/join.h"
#include "runtime/spawned.h"
#include "runtime/wait.h"

alignas(WEFT__LINE) uint32_t weft__watchers;

void weft__freeze(void) {
  WEFT__OR(&weft__watchers, WEFT__FROZEN);
  weft__heavy_barrier();
}

void weft__thaw(void) {
  WEFT__ADD(&weft__watchers, WEFT__FROZEN);  // carries into the count
  weft__futex_wake(&weft__watchers, INT_MAX);
}

// A later freeze has seen what this thread did before it came here, so snapshots cannot starve it.
void weft__await_thaw(void) {
  const uint32_t first = WEFT__LOAD(&weft__watchers, ACQUIRE);  // both pair with weft__thaw
  for (uint32_t seen = first; seen & WEFT__FROZEN && (seen ^ first) < WEFT__FROZEN;
       seen = WEFT__LOAD(&weft__watchers, ACQUIRE)) {
    weft__futex_wait(&weft__watchers, seen, WEFT__NEVER);
  }
}

const char *weft__waits_for(const struct weft__fiber *fiber) {
  if (!fiber->source) return NULL;
  return fiber->waits_for ? fiber->waits_for : fiber->source->name;
}

const char *weft_task_describe_waits(weft_task *task, const char *what) {
  if (!task) task = weft_task_current();
  if (!task) return NULL;
  const char *before = weft__fiber_of(task)->waits_for;
  weft__fiber_of(task)->waits_for = what;
  return before;
}

static struct weft__trace_event event_on(const struct weft__worker *worker,
                                         enum weft__trace_kind kind) {
  struct weft__trace_event event = {
      .key = worker,
      .index = (int16_t)(worker->position == worker->group->worker_count ? WEFT__SEAT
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
  if (!(WEFT__LOAD(&weft__watchers, RELAXED) & WEFT__TRACING)) return;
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
