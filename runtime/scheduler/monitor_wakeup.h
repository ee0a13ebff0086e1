// Telling the monitor when it is needed. It sleeps until the earliest time that anyone has asked
// for.
#ifndef WEFT_RUNTIME_SCHEDULER_MONITOR_WAKEUP_H_
#define WEFT_RUNTIME_SCHEDULER_MONITOR_WAKEUP_H_

#include <weft/types.h>

struct weft__monitor_wakeup {
  int64_t due;          // lowered by anyone; raised by the monitor as it starts a round
  int64_t progress_at;  // when polling was last handed over, or bore fruit
  uint32_t calls;       // counts changes that the monitor must wake for
};

// The shortest gap between the monitor's polls.
#define WEFT__MIN_POLL_GAP (100 * WEFT_MICROSECOND)

// Returns whether `time` was earlier than what was due.
bool weft__wakeup_lower(struct weft__monitor_wakeup *wakeup, int64_t time);
void weft__wakeup_call(struct weft__monitor_wakeup *wakeup);

// A round starts after this call and no later than `time`. Any thread.
void weft__monitor_call_by(weft_runtime *runtime, int64_t time);

// A worker that was polling is going to sleep.
void weft__monitor_take_over(weft_runtime *runtime);

#endif
