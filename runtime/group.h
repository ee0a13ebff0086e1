#ifndef WEFT_RUNTIME_GROUP_H_
#define WEFT_RUNTIME_GROUP_H_

#include <weft/group.h>

#include "runtime/queue.h"
#include "runtime/topology.h"
#include "runtime/worker.h"

// Resumed tasks hold stacks and leases, so they go before fresh work.
enum weft__lane { WEFT__RESUMING, WEFT__FRESH, WEFT__LANES };

enum { WEFT__LOOP_COSTS = 64 };

struct weft_group {
  // Fixed once the group exists.
  weft_runtime *runtime;
  struct weft__worker *workers;  // `worker_count` of them, and then the seat
  int worker_count;
  bool lends_seat;
  weft_duration spin;
  void (*on_enter)(void *arg);
  void (*on_leave)(void *arg);
  void *arg;
  char *name;

  uint32_t stopping;
  struct weft_poller *pollers;

  alignas(WEFT__LINE) int pending_pollers;
  struct weft__worker *poll_keeper;   // see search.c
  alignas(WEFT__LINE) uint64_t idle;  // see sleep.c
  alignas(WEFT__LINE) uint32_t wakes;
  alignas(WEFT__LINE) uint32_t served;  // see stream.h
  alignas(WEFT__LINE) uint32_t seat_taken;
  alignas(WEFT__LINE) uint64_t loop_costs[WEFT__LOOP_COSTS];  // see loop_cost.c
  struct weft__queue queues[WEFT__RANKS][WEFT__LANES];
};

// As weft_group_create, on the CPUs that `cpus` names rather than `options`.
weft_status weft__group_add(weft_runtime *runtime, const weft_group_options *options,
                            const struct weft__cpus *cpus, weft_group **result);
void weft__group_stop(weft_group *group);
void weft__group_free(weft_group *group);

static inline weft_status weft__check_group(const weft_runtime *runtime, const weft_group *group) {
  if (group->runtime == runtime) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0, "group '%s' belongs to another runtime", group->name);
}

static inline struct weft__worker *weft__seat_of(const weft_group *group) {
  return &group->workers[group->worker_count];
}

static inline bool weft__group_is_stopping(const weft_group *group) {
  return WEFT__LOAD(&group->stopping, SEQ_CST);  // pairs with weft__wake_all_to_stop
}

static inline void weft__group_enter(const weft_group *group) {
  if (group->on_enter) group->on_enter(group->arg);
}

static inline void weft__group_leave(const weft_group *group) {
  if (group->on_leave) group->on_leave(group->arg);
}

#endif
