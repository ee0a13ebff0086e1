#ifndef WEFT_RUNTIME_RUNTIME_H_
#define WEFT_RUNTIME_RUNTIME_H_

#include <weft/lifecycle.h>

#include "runtime/admission.h"
#include "runtime/blocking.h"
#include "runtime/debug.h"
#include "runtime/group.h"
#include "runtime/hooks.h"
#include "runtime/inspect/deadlock.h"
#include "runtime/monitor.h"
#include "runtime/spares.h"
#include "runtime/timers.h"

enum { WEFT__MAX_GROUPS = 256 };

struct weft_runtime {
  // Fixed once the runtime exists.
  struct weft__debug *debug;  // NULL unless the debug scheduler is on
  bool fenced;                // there is no heavy barrier
  uint32_t generation;        // weft__fork_generation when it was made
  uint32_t modes;             // its creator's floating-point modes, in which tasks start
  void (*on_error)(void *arg, weft_status status);
  void *on_error_arg;

  uint32_t paused;

  // Appended to under `lock`, and read with none.
  uint32_t lock;
  int hook_count;
  int group_count;
  struct weft__hook hooks[WEFT_MAX_HOOKS];
  weft_group *groups[WEFT__MAX_GROUPS];

  alignas(WEFT__LINE) weft_event cancelled;  // the outer scope of every submission
  alignas(WEFT__LINE) int64_t visitors;
  struct weft__admission admission;
  alignas(WEFT__LINE) struct weft__monitor monitor;
  struct weft__lookout lookout;
  struct weft__listing listing;
  alignas(WEFT__LINE) struct weft__timers timers;
  alignas(WEFT__LINE) struct weft__stock stock;
  alignas(WEFT__LINE) struct weft__blocking blocking;
};

// How many fork() calls separate this process from the one that first made a runtime.
extern uint32_t weft__fork_generation;

extern const weft_error weft__made_before_fork;

// Fails in the child of a fork() that came after `generation`.
static inline weft_status weft__check_generation(uint32_t generation) {
  return generation == weft__fork_generation ? WEFT_OK : &weft__made_before_fork;
}

static inline weft_status weft__runtime_check(const weft_runtime *runtime) {
  if (!runtime) return WEFT__ERROR(WEFT_INVALID, "runtime is NULL");
  return weft__check_generation(runtime->generation);
}

weft_status weft__runtime_list_group(weft_runtime *runtime, weft_group *group);

// Whoever hands a runtime work may still be announcing it when the work ends and the runtime is
// destroyed. So destroy waits for visits to end. The runtime's own threads need not make any.
static inline bool weft__visit_begin(weft_runtime *runtime) {
  if (weft__this_thread()->runtime == runtime) return false;
  WEFT__ADD(&runtime->visitors, 1);
  return true;
}

static inline void weft__visit_end(weft_runtime *runtime, bool visiting) {
  if (visiting) WEFT__ADD(&runtime->visitors, -1);
}

static inline bool weft__is_paused(const weft_runtime *runtime) {
  return WEFT__LOAD(&runtime->paused, ACQUIRE);  // pairs with weft_runtime_resume
}

static inline void weft__wait_while_paused(weft_runtime *runtime) {
  while (weft__is_paused(runtime)) weft__futex_wait(&runtime->paused, 1, WEFT__NEVER);
}

// What timers go by.
static inline int64_t weft__clock(const weft_runtime *runtime) {
  return runtime->debug ? weft__debug_now(runtime->debug) : weft__now();
}

#endif
