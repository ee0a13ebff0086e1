
#include "cuda/enrol/watchdog.h"

#include <weft/hooks.h>

#include "cuda/device/fault.h"
#include "cuda/memory/trim.h"
#include "cuda/stream/pool.h"

// Waiters learn of a fault well within a second, for four wake-ups a second.
#define PERIOD (250 * WEFT_MILLISECOND)

// Memory that has gone unused for two seconds costs little to map again, next to that wait.
enum { TICKS_PER_TRIM_PERIOD = 8 };

// Calls no CUDA, since even a query can block behind another thread's call.
static bool is_needed(void *arg) {
  struct weft__watchdog *watchdog = arg;
  watchdog->ticks++;
  for (int i = 0; i < weft_device_count(watchdog->runtime); i++)
    if (!weft__stream_pools_are_idle(weft_device_at(watchdog->runtime, i))) return true;
  return weft__trim_is_worthwhile(watchdog->runtime);
}

static void check_devices(void *arg) {
  const struct weft__watchdog *watchdog = arg;
  for (int i = 0; i < weft_device_count(watchdog->runtime); i++) {
    weft_device *device = weft_device_at(watchdog->runtime, i);
    if (!weft__stream_pools_are_idle(device)) weft__fault_probe(device);
    weft__trim_periodically(device, watchdog->ticks % TICKS_PER_TRIM_PERIOD == 0);
  }
}

weft_status weft__watchdog_start(struct weft__watchdog *watchdog, weft_runtime *runtime) {
  if (watchdog->runtime) return WEFT_OK;
  watchdog->runtime = runtime;
  const weft_periodic_poller poller = {PERIOD, is_needed, check_devices, watchdog};
  const weft_status status = weft_poller_add_periodic(runtime, &poller);
  if (status) watchdog->runtime = NULL;
  return status;
}
