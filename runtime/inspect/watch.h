// The points at which the scheduler can be watched. While nobody is watching, each is one load.
//
// They also make it safe to read tasks from another thread. Whatever unpublishes something (a
// context, a parked task's frames, a waiter in a line) passes a point before that memory changes.
// A snapshot sets WEFT__FROZEN and issues the heavy barrier. So for anything that it then finds
// published, that point is still ahead, and will wait for the thaw.
#ifndef WEFT_RUNTIME_INSPECT_WATCH_H_
#define WEFT_RUNTIME_INSPECT_WATCH_H_

#include <weft/internal/job.h>

#include "runtime/inspect/trace.h"

struct weft__fiber;
struct weft__worker;

// Above these, the word counts thaws.
enum {
  WEFT__TRACING = 1,
  WEFT__WALKING = 2,  // some cursor of the registry is open, so tasks count their changes
  WEFT__FROZEN = 4,
  WEFT__WATCHING = 7,
};

extern uint32_t weft__watchers;

// The caller holds the registry's lock from one to the other.
void weft__freeze(void);
void weft__thaw(void);

__attribute__((cold)) void weft__await_thaw(void);
__attribute__((cold)) void weft__note_task(struct weft__fiber *fiber, enum weft__trace_kind kind);
__attribute__((cold)) void weft__note_worker(const struct weft__worker *worker,
                                             enum weft__trace_kind kind,
                                             const struct weft__worker *victim);

WEFT__INLINE bool weft__is_watched(void) {
  WEFT__LIGHT_BARRIER();
  return WEFT__RARELY(WEFT__LOAD(&weft__watchers, ACQUIRE) & WEFT__WATCHING);  // pairs with a thaw
}

WEFT__INLINE void weft__watch_point(void) {
  if (weft__is_watched()) weft__await_thaw();
}

// These two are also events in a trace.

WEFT__INLINE void weft__watch_task(struct weft__fiber *fiber, enum weft__trace_kind kind) {
  if (weft__is_watched()) weft__note_task(fiber, kind);
}

WEFT__INLINE void weft__watch_worker(const struct weft__worker *worker, enum weft__trace_kind kind,
                                     const struct weft__worker *victim) {
  if (weft__is_watched()) weft__note_worker(worker, kind, victim);
}

// A noun for what the task is waiting for, or NULL. It must be the caller, or be frozen.
const char *weft__waits_for(const struct weft__fiber *fiber);

#endif
