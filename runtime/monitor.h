// One thread for each runtime rings its timers, polls when no worker does, and trims its stacks.
// It sleeps until the earliest time that anyone has asked for.
#ifndef WEFT_RUNTIME_MONITOR_H_
#define WEFT_RUNTIME_MONITOR_H_

#include <pthread.h>
#include <weft/types.h>

struct weft__monitor {
  int64_t due;         // lowered by anyone; raised by the monitor as it starts a round
  int64_t stirred_at;  // when polling was last handed over, or bore fruit
  uint32_t calls;      // counts changes that the monitor must wake for
  uint32_t stopping;
  struct weft__periodic *periodic;  // newest first; anyone adds
  bool started;
  pthread_t thread;
};

weft_status weft__monitor_start(weft_runtime *runtime);
void weft__monitor_stop(weft_runtime *runtime);

// A round starts after this call and no later than `time`. Any thread.
void weft__monitor_call_by(weft_runtime *runtime, int64_t time);

// A worker that was polling is going to sleep.
void weft__monitor_take_over(weft_runtime *runtime);

#endif
