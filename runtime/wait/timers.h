// Alarms that ring at a time. Any thread adds to an inbox, and whoever rings them (the monitor, or
// the debug scheduler's driver) keeps them in a pairing heap.
#ifndef WEFT_RUNTIME_WAIT_TIMERS_H_
#define WEFT_RUNTIME_WAIT_TIMERS_H_

#include "runtime/wait/alarm.h"

struct weft__timers {
  struct weft__alarm *inbox;
  uint32_t armed;  // ever

  // The ringer's.
  struct weft__timer *earliest;
  size_t count;
  size_t prune_at;
};

// An allocated alarm that rings after `duration`, to be disarmed by the caller. NULL if there is no
// memory.
struct weft__alarm *weft__timer_arm(weft_runtime *runtime, weft_duration duration,
                                    uintptr_t target);

// Rings those that are due, and returns when to call again, which may be WEFT__NEVER.
int64_t weft__timers_ring(struct weft__timers *timers, int64_t now);

// Every timer must have been disarmed.
void weft__timers_destroy(struct weft__timers *timers);

#endif
