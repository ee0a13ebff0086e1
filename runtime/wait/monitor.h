// One thread for each runtime rings its timers, polls when no worker does, and trims its stacks.
// monitor_wakeup.h says when.
#ifndef WEFT_RUNTIME_WAIT_MONITOR_H_
#define WEFT_RUNTIME_WAIT_MONITOR_H_

#include <pthread.h>
#include <weft/types.h>

struct weft__monitor {
  uint32_t stopping;
  struct weft__periodic *periodic;  // newest first; anyone adds
  bool started;
  pthread_t thread;
};

weft_status weft__monitor_start(weft_runtime *runtime);
void weft__monitor_stop(weft_runtime *runtime);

#endif
