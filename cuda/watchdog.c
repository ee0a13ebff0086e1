#include "cuda/watchdog.h"

#include <signal.h>
#include <time.h>

#include "cuda/bank.h"
#include "cuda/fault.h"
#include "cuda/trim.h"

// Waiters learn of a fault well within a second, for four wake-ups a second.
static const long period_ns = 250 * WEFT_MILLISECOND;

// Memory that has gone unused for two seconds costs little to map again, next to that wait.
enum { TICKS_PER_TRIM_PERIOD = 8 };

static bool stopped_within_period(struct weft__watchdog *watchdog) {
  struct timespec due;
  clock_gettime(CLOCK_MONOTONIC, &due);
  due.tv_sec += (due.tv_nsec + period_ns) / WEFT_SECOND;
  due.tv_nsec = (due.tv_nsec + period_ns) % WEFT_SECOND;
  return sem_clockwait(&watchdog->stop, CLOCK_MONOTONIC, &due) == 0;
}

static void *watch(void *arg) {
  struct weft__watchdog *watchdog = arg;
  sigset_t every_signal;
  sigfillset(&every_signal);
  pthread_sigmask(SIG_BLOCK, &every_signal, NULL);
  pthread_setname_np(pthread_self(), "weft-watchdog");
  for (unsigned tick = 1; !stopped_within_period(watchdog); tick++) {
    for (int i = 0; i < weft_device_count(watchdog->runtime); i++) {
      weft_device *device = weft_device_at(watchdog->runtime, i);
      if (!weft__banks_are_idle(device)) weft__fault_probe(device);
      weft__trim_periodically(device, tick % TICKS_PER_TRIM_PERIOD == 0);
    }
  }
  return NULL;
}

weft_status weft__watchdog_start(struct weft__watchdog *watchdog, weft_runtime *runtime) {
  if (watchdog->runtime) return WEFT_OK;
  watchdog->runtime = runtime;
  sem_init(&watchdog->stop, 0, 0);
  const int error = pthread_create(&watchdog->thread, NULL, watch, watchdog);
  if (error == 0) return WEFT_OK;
  watchdog->runtime = NULL;
  return weft_fail(WEFT_NO_MEMORY, error, "cannot start the thread that watches for GPU faults");
}

void weft__watchdog_stop(struct weft__watchdog *watchdog) {
  if (!watchdog->runtime) return;
  sem_post(&watchdog->stop);
  pthread_join(watchdog->thread, NULL);
  sem_destroy(&watchdog->stop);
}
