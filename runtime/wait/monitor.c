#include "runtime/wait/monitor.h"

#include <stdlib.h>
#include <weft/hooks.h>

#include "runtime/scheduler/poller.h"
#include "runtime/scheduler/preempt.h"
#include "runtime/scheduler/probes.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/wait/blocking.h"
#include "runtime/wait/timers.h"

// The gap between polls is this share of the time spent waiting so far, which bounds what it adds
// to a wait. The longest gap keeps a waiting process under 2% of a core.
enum { GAP_DIVISOR = 24 };
#define MAX_GAP (6 * WEFT_MILLISECOND)

struct weft__periodic {
  struct weft__periodic *next;
  weft_runtime *runtime;
  weft_periodic_poller poller;
  // The monitor's.
  int64_t due;
  pthread_t handler;
  bool has_handler;  // until it is joined
};

static int64_t poll_groups(weft_runtime *runtime, int64_t now) {
  bool pending;
  if (weft__poll_all(runtime, &pending))
    WEFT__STORE(&weft__scheduler_of(runtime)->wakeup.progress_at, now, RELAXED);
  if (!pending) return WEFT__NEVER;
  weft_duration gap =
      (now - WEFT__LOAD(&weft__scheduler_of(runtime)->wakeup.progress_at, RELAXED)) / GAP_DIVISOR;
  return now + weft__min(gap < WEFT__MIN_POLL_GAP ? WEFT__MIN_POLL_GAP : gap, MAX_GAP);
}

weft_status weft_poller_add_periodic(weft_runtime *runtime, const weft_periodic_poller *poller) {
  if (!runtime || !poller || !poller->poll || !poller->handle || poller->period <= 0) {
    return WEFT__ERROR(WEFT_INVALID,
                       "a periodic poller needs a runtime, `poll`, `handle` and a positive period");
  }
  struct weft__monitor *monitor = weft__scheduler_of(runtime)->monitor;
  if (!monitor->started) return WEFT_OK;
  struct weft__periodic *periodic = malloc(sizeof *periodic);
  if (!periodic) return &weft__no_memory;
  const int64_t due = weft__after(weft__now(), poller->period);
  *periodic = (struct weft__periodic){.runtime = runtime, .poller = *poller, .due = due};
  while (!WEFT__CAS(&monitor->periodic, &periodic->next, periodic)) continue;  // to monitor_main
  weft__monitor_call_by(runtime, due);
  return WEFT_OK;
}

static void *handler_main(void *arg) {
  const struct weft__periodic *periodic = arg;
  weft__this_thread()->runtime = periodic->runtime;
  periodic->poller.handle(periodic->poller.arg);
  return NULL;
}

// A handler that is still running, or that cannot start, costs the poller one period.
static int64_t poll_periodic(struct weft__periodic *periodic, int64_t now) {
  if (now < periodic->due) return periodic->due;
  if (!periodic->has_handler || pthread_tryjoin_np(periodic->handler, NULL) == 0) {
    periodic->has_handler =
        periodic->poller.poll(periodic->poller.arg) &&
        !weft__thread_start(&periodic->handler, "weft-periodic", NULL, handler_main, periodic);
  }
  return periodic->due = weft__after(now, periodic->poller.period);
}

static void *monitor_main(void *arg) {
  weft_runtime *runtime = arg;
  struct weft__monitor *monitor = weft__scheduler_of(runtime)->monitor;
  struct weft__monitor_wakeup *wakeup = &weft__scheduler_of(runtime)->wakeup;
  weft__this_thread()->runtime = runtime;
  for (;;) {
    // All three pair with weft__wakeup_call: a change that they miss makes the wait return at once.
    uint32_t calls = WEFT__LOAD(&wakeup->calls, SEQ_CST);
    if (WEFT__LOAD(&monitor->stopping, SEQ_CST)) return NULL;
    int64_t due = WEFT__LOAD(&wakeup->due, SEQ_CST);
    int64_t now = weft__now();
    if (now < due) {
      weft__futex_wait(&wakeup->calls, calls, due);
      continue;
    }
    WEFT__SWAP(&wakeup->due, WEFT__NEVER);
    weft__wakeup_lower(wakeup, weft__timers_ring(weft__scheduler_of(runtime)->timers, now));
    weft__wakeup_lower(wakeup, poll_groups(runtime, now));
    // Pairs with weft_poller_add_periodic.
    for (struct weft__periodic *at = WEFT__LOAD(&monitor->periodic, SEQ_CST); at; at = at->next) {
      weft__wakeup_lower(wakeup, poll_periodic(at, now));
    }
    weft__wakeup_lower(wakeup, weft__fiber_cache_trim(runtime, now));
    weft__wakeup_lower(wakeup,
                       weft__blocking_join_retired(weft__scheduler_of(runtime)->blocking, now));
    weft_group *group;
    for (int i = 0; (group = weft_runtime_group(runtime, i)); i++) {
      weft__wakeup_lower(wakeup, weft__preempt_tick(group, now));
    }
    weft__wakeup_lower(wakeup, weft__probes_of(runtime)->on_tick(runtime, now));
  }
}

weft_status weft__monitor_start(weft_runtime *runtime) {
  struct weft__monitor *monitor = weft__scheduler_of(runtime)->monitor;
  WEFT_TRY(weft__thread_start(&monitor->thread, "weft-monitor", NULL, monitor_main, runtime));
  monitor->started = true;
  return WEFT_OK;
}

void weft__monitor_stop(weft_runtime *runtime) {
  struct weft__monitor *monitor = weft__scheduler_of(runtime)->monitor;
  if (!monitor->started) return;
  WEFT__SWAP(&monitor->stopping, 1);
  weft__wakeup_call(&weft__scheduler_of(runtime)->wakeup);
  pthread_join(monitor->thread, NULL);
  for (struct weft__periodic *periodic = monitor->periodic, *next; periodic; periodic = next) {
    next = periodic->next;
    if (periodic->has_handler) pthread_join(periodic->handler, NULL);
    free(periodic);
  }
}
