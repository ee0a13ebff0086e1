// A waiter is a word that signals set bits in. The first signal to find its owner asleep wakes it,
// so each sleep ends exactly once. The owner is a task, a task yet to start, or an outside thread.
#ifndef WEFT_RUNTIME_SCHEDULER_WAITER_H_
#define WEFT_RUNTIME_SCHEDULER_WAITER_H_

#include "runtime/base/work.h"

WEFT__BEGIN

enum {
  // Signals.
  WEFT__DONE = 1,  // what it waits for has happened
  WEFT__CANCELLED = 2,
  WEFT__EXPIRED = 4,
  // Set by the owner as it goes to sleep, and cleared by the next signal.
  WEFT__PARKED = 8,
  WEFT__BLOCKED = 16,
};

struct weft__waiter {
  uint32_t state;
  struct weft__work *work;  // what to make ready; NULL for a thread
};

// The waiter may be freed as soon as the signal is in. Any thread.
void weft__waiter_signal(struct weft__waiter *waiter, uint32_t signal);

static inline uint32_t weft__waiter_signals(const struct weft__waiter *waiter) {
  return WEFT__LOAD(&waiter->state, ACQUIRE);  // pairs with weft__waiter_signal
}

// Leaves `work` for the next signal to make ready, so it must be off its thread already. Returns
// false, having done nothing, if the signals are no longer `seen`.
static inline bool weft__waiter_try_park(struct weft__waiter *waiter, uint32_t seen) {
  return WEFT__CAS(&waiter->state, &seen, seen | WEFT__PARKED);
}

// Blocks the thread while the signals are `seen`, until the deadline. It may return early.
void weft__waiter_block(struct weft__waiter *waiter, uint32_t seen, int64_t deadline);

WEFT__END

#endif
