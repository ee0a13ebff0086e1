#ifndef WEFT_RUNTIME_SCHEDULER_GROUP_H_
#define WEFT_RUNTIME_SCHEDULER_GROUP_H_

#include <weft/group.h>

#include "runtime/base/queue.h"
#include "runtime/base/topology.h"
#include "runtime/scheduler/worker.h"

// Resumed tasks hold stacks and leases, so they go before fresh work.
enum weft__queue_kind { WEFT__RESUMING, WEFT__FRESH, WEFT__QUEUE_KINDS };

struct weft_group {
  // Fixed once the group exists.
  weft_runtime *runtime;
  // `worker_count` regular ones, then one for the first guest, then those for spare threads and
  // further guests.
  struct weft__worker *workers;
  int worker_count;
  int capacity;
  bool takes_guests;
  uint32_t modes;  // the floating-point modes of its threads between tasks
  weft_duration spin;
  void (*on_enter)(void *arg);
  void (*on_leave)(void *arg);
  void *arg;
  char *name;

  // These rarely change.
  uint32_t stopping;
  struct weft_poller *pollers;
  int worker_limit;  // no record from here on has ever been occupied
  int unneeded;      // see lend.h
  bool uses_indices;
  int loans;
  int index_waiters;  // see worker_index.c

  // See invitation.h.
  alignas(WEFT__LINE) struct weft__slot *invited_to;
  int64_t invited_until;

  // See preempt.c.
  alignas(WEFT__LINE) int running_at[WEFT__PRIORITIES];
  int aside_count;
  alignas(WEFT__LINE) int64_t tick_at;  // zero if nobody asks for one; never if none has answered
  uint32_t takes_seen;
  int64_t takes_seen_at;
  int64_t lent_at;

  alignas(WEFT__LINE) int pending_pollers;
  struct weft__worker *poll_keeper;   // see search.c
  alignas(WEFT__LINE) uint64_t idle;  // see sleep.c
  alignas(WEFT__LINE) uint32_t wakes;
  alignas(WEFT__LINE) uint32_t served;  // see pacing.h
  struct weft__queue queues[WEFT__PRIORITIES][WEFT__QUEUE_KINDS];
  struct weft__cpus cpus;
  pthread_mutex_t threads_lock;  // for the workers' `thread` and `has_thread`
};

// As weft_group_create, on the CPUs that `cpus` names rather than `options`.
weft_status weft__group_add(weft_runtime *runtime, const weft_group_options *options,
                            const struct weft__cpus *cpus, weft_group **result);
void weft__group_stop(weft_group *group);
void weft__group_free(weft_group *group);

// A vacant record for a guest or a spare thread, or NULL.
struct weft__worker *weft__worker_occupy(weft_group *group, enum weft__occupant occupant);
void weft__worker_vacate(struct weft__worker *worker);
weft_status weft__worker_start(struct weft__worker *worker, const struct weft__cpus *cpus);

static inline int weft__worker_limit(const weft_group *group) {
  return WEFT__LOAD(&group->worker_limit, SEQ_CST);  // pairs with weft__worker_occupy
}

static inline weft_status weft__check_group(const weft_runtime *runtime, const weft_group *group) {
  if (group->runtime == runtime) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0, "group '%s' belongs to another runtime", group->name);
}

static inline struct weft__worker *weft__first_guest(const weft_group *group) {
  return &group->workers[group->worker_count];
}

static inline bool weft__group_is_stopping(const weft_group *group) {
  return WEFT__LOAD(&group->stopping, SEQ_CST);  // pairs with weft__wake_all_to_stop
}

static inline bool weft__worker_is_ending(const struct weft__worker *worker) {
  return worker->retired || weft__group_is_stopping(worker->group);
}

static inline void weft__group_enter(const weft_group *group) {
  if (group->on_enter) group->on_enter(group->arg);
}

static inline void weft__group_leave(const weft_group *group) {
  if (group->on_leave) group->on_leave(group->arg);
}

#endif
