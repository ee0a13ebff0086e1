#include "runtime/scheduler/waiter.h"

#include "runtime/scheduler/ready.h"

void weft__waiter_signal(struct weft__waiter *waiter, uint32_t signal) {
  const uint32_t asleep = WEFT__PARKED | WEFT__BLOCKED;
  uint32_t state = WEFT__PARKED;  // a guess, which fetches the line once
  while (!WEFT__CAS(&waiter->state, &state, (state | signal) & ~asleep)) continue;
  // A parked owner cannot go on until this wakes it, so its waiter is still there.
  if (state & WEFT__PARKED) weft__wake(waiter->work);
  if (state & WEFT__BLOCKED) weft__futex_wake(&waiter->state, 1);
}

void weft__waiter_block(struct weft__waiter *waiter, uint32_t seen, int64_t deadline) {
  if (!WEFT__CAS(&waiter->state, &seen, seen | WEFT__BLOCKED)) return;
  weft__futex_wait(&waiter->state, seen | WEFT__BLOCKED, deadline);
  WEFT__AND(&waiter->state, ~(uint32_t)WEFT__BLOCKED);
}
