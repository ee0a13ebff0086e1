// The look for deadlocks that a runtime takes once it has been idle for a while. Each has a thread
// of its own, so that timers go on ringing.
#ifndef WEFT_RUNTIME_INSPECT_DEADLOCK_H_
#define WEFT_RUNTIME_INSPECT_DEADLOCK_H_

#include <pthread.h>
#include <weft/types.h>

struct weft__detector {
  int64_t due;  // in real time; zero if nothing has happened since the last look
  uint32_t stopping;
  // The monitor's.
  pthread_t looker;
  bool has_looker;  // until it is joined
  // The looker's while there is one.
  int64_t rest_until;
  weft_status reported;
};

// A thread has stopped running the runtime's tasks, and may have been the last. Any thread.
void weft__detector_arm(weft_runtime *runtime);

// For the monitor, or the debug scheduler's driver. Returns when to call again.
int64_t weft__detector_tick(weft_runtime *runtime, int64_t now);

// Waits for a look that has begun. The monitor has stopped.
void weft__detector_stop(struct weft__detector *detector);

#endif
