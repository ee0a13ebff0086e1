// The scheduler's part of a runtime: what its groups share.
#ifndef WEFT_RUNTIME_SCHEDULER_SCHEDULER_H_
#define WEFT_RUNTIME_SCHEDULER_SCHEDULER_H_

#include <weft/lifecycle.h>

#include "runtime/base/generation.h"
#include "runtime/scheduler/current.h"
#include "runtime/scheduler/fiber_cache.h"
#include "runtime/scheduler/group.h"
#include "runtime/scheduler/hooks.h"
#include "runtime/scheduler/monitor_wakeup.h"
#include "runtime/scheduler/registry.h"

enum { WEFT__MAX_GROUPS = 256 };

// The scheduler finds work, and the task layer knows what it is.
struct weft__work_calls {
  // Runs a job or a spawned task.
  void (*run)(struct weft__fiber *fiber, struct weft__work *work);
  // Fails one for which there is no stack.
  void (*abandon)(struct weft__work *work);
};

struct weft__scheduler {
  // Fixed once the runtime exists.
  struct weft__work_calls calls;
  const struct weft__probes *probes;
  struct weft__schedule_driver *driver;  // NULL if the groups have workers
  bool fenced;                           // there is no heavy barrier
  uint32_t generation;                   // weft__fork_generation when it was made
  uint32_t modes;                        // its creator's floating-point modes, in which tasks start
  void (*on_error)(void *arg, weft_status status);
  void *on_error_arg;

  // The parts of higher layers, which each finds here. They are opaque to the scheduler.
  struct weft__timers *timers;
  struct weft__blocking *blocking;
  struct weft__monitor *monitor;
  struct weft__admission *admission;
  struct weft__detector *detector;

  uint32_t paused;

  // Appended to under `lock`, and read with none.
  uint32_t lock;
  int hook_count;
  int group_count;
  struct weft__hook hooks[WEFT_MAX_HOOKS];
  weft_group *groups[WEFT__MAX_GROUPS];

  alignas(WEFT__LINE) int64_t visitors;
  alignas(WEFT__LINE) struct weft__monitor_wakeup wakeup;
  struct weft__listing listing;
  alignas(WEFT__LINE) struct weft__fiber_cache fiber_cache;
};

// It is the first part of a runtime.
static inline struct weft__scheduler *weft__scheduler_of(const weft_runtime *runtime) {
  return (struct weft__scheduler *)runtime;
}

static inline weft_status weft__runtime_check(const weft_runtime *runtime) {
  if (!runtime) return WEFT__ERROR(WEFT_INVALID, "runtime is NULL");
  return weft__check_generation(weft__scheduler_of(runtime)->generation);
}

weft_status weft__runtime_list_group(weft_runtime *runtime, weft_group *group);

// Whoever hands a runtime work may still be announcing it when the work ends and the runtime is
// destroyed. So destroy waits for visits to end. The runtime's own threads need not make any.
static inline bool weft__visit_begin(weft_runtime *runtime) {
  if (weft__this_thread()->runtime == runtime) return false;
  WEFT__ADD(&weft__scheduler_of(runtime)->visitors, 1);
  return true;
}

static inline void weft__visit_end(weft_runtime *runtime, bool visiting) {
  if (visiting) WEFT__ADD(&weft__scheduler_of(runtime)->visitors, -1);
}

static inline bool weft__is_paused(const weft_runtime *runtime) {
  return WEFT__LOAD(&weft__scheduler_of(runtime)->paused,
                    ACQUIRE);  // pairs with weft_runtime_resume
}

static inline void weft__wait_while_paused(weft_runtime *runtime) {
  while (weft__is_paused(runtime))
    weft__futex_wait(&weft__scheduler_of(runtime)->paused, 1, WEFT__NEVER);
}

#endif
