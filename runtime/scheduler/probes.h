// The probes: all that the lower layers know of inspect/. While they are off, each is one load.
//
// They also make it safe to read tasks from another thread. Whatever unpublishes something (a
// context, a parked task's frames, a waiter in a list) passes a probe before that memory changes.
// A snapshot sets WEFT__FROZEN and issues the heavy barrier. So for anything that it then finds
// published, that probe is still ahead, and will wait for the thaw.
#ifndef WEFT_RUNTIME_SCHEDULER_PROBES_H_
#define WEFT_RUNTIME_SCHEDULER_PROBES_H_

#include "runtime/scheduler/scheduler.h"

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

// Room for the kernel's frame with every vector register, and for the program's own crash handler.
enum { WEFT__SIGNAL_STACK_SIZE = 128 << 10 };

// What the lower layers tell inspect/.
struct weft__probes {
  // Only while weft__probes_are_on.
  void (*on_task)(struct weft__fiber *fiber, enum weft__trace_kind kind);
  void (*on_worker)(const struct weft__worker *worker, enum weft__trace_kind kind,
                    const struct weft__worker *victim);

  // A thread has stopped running the runtime's tasks, and may have been the last. Any thread.
  void (*on_idle)(weft_runtime *runtime);
  // In each round of the monitor. Returns when to call again.
  int64_t (*on_tick)(weft_runtime *runtime, int64_t now);

  // A worker's thread offers a stack for signals. If it is taken, on_thread_end must follow.
  bool (*on_thread_start)(void *signal_stack);
  void (*on_thread_end)(void);
  // An outside thread is a guest for the first time.
  void (*on_new_guest)(void);
};

static inline const struct weft__probes *weft__probes_of(const weft_runtime *runtime) {
  return weft__scheduler_of(runtime)->probes;
}

// Above these, the word counts thaws.
enum {
  WEFT__TRACING = 1,
  WEFT__WALKING = 2,  // some cursor of the registry is open, so tasks count their changes
  WEFT__FROZEN = 4,
  WEFT__PROBES_ON = 7,
};

extern uint32_t weft__probe_state;

// The caller holds the registry's lock from one to the other.
void weft__freeze(void);
void weft__thaw(void);

__attribute__((cold)) void weft__await_thaw(void);

WEFT__INLINE bool weft__probes_are_on(void) {
  WEFT__LIGHT_BARRIER();
  return WEFT__RARELY(WEFT__LOAD(&weft__probe_state, ACQUIRE) &
                      WEFT__PROBES_ON);  // pairs with a thaw
}

WEFT__INLINE void weft__probe(void) {
  if (weft__probes_are_on()) weft__await_thaw();
}

// These two are also events in a trace.

WEFT__INLINE void weft__probe_task(struct weft__fiber *fiber, enum weft__trace_kind kind) {
  if (weft__probes_are_on()) weft__probes_of(fiber->worker->runtime)->on_task(fiber, kind);
}

WEFT__INLINE void weft__probe_worker(const struct weft__worker *worker, enum weft__trace_kind kind,
                                     const struct weft__worker *victim) {
  if (weft__probes_are_on()) weft__probes_of(worker->runtime)->on_worker(worker, kind, victim);
}

#endif
