// Finds the faults that no poller would: a kernel faults, its task keeps the lease and does
// something else, and others wait for that lease. A poller that stayed pending for this would keep
// workers awake and hide deadlocks. It also gives back kept memory while Weft is idle.
#ifndef WEFT_CUDA_ENROL_WATCHDOG_H_
#define WEFT_CUDA_ENROL_WATCHDOG_H_

#include <weft/types.h>

// A periodic poller.
struct weft__watchdog {
  weft_runtime *runtime;  // NULL until it is started
  unsigned ticks;
};

// Does nothing if it already runs.
weft_status weft__watchdog_start(struct weft__watchdog *watchdog, weft_runtime *runtime);

#endif
