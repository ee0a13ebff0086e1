#include "runtime/scheduler/group.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/scheduler/driver.h"
#include "runtime/scheduler/fiber_cache.h"
#include "runtime/scheduler/poller.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/scheduler/sleep.h"

enum { FIRST_DEQUE_CAPACITY = 64 };

// The model checker makes this smaller.
#ifndef WEFT__MIN_EXTRA_WORKERS
#define WEFT__MIN_EXTRA_WORKERS 8
#endif

// About twenty times what waking a thread costs, so that wake-ups stay a small share of the time.
#define DEFAULT_SPIN (100 * WEFT_MICROSECOND)

static weft_status check(const weft_group_options *options) {
  if (options->workers < 0 || options->workers > WEFT_MAX_WORKERS) {
    return weft_fail(WEFT_INVALID, 0, "workers is %d, but must be from 0 (the default) to %d",
                     options->workers, WEFT_MAX_WORKERS);
  }
  return options->spin < 0 ? WEFT__ERROR(WEFT_INVALID, "spin is negative") : WEFT_OK;
}

static int count_workers(const weft_runtime *runtime, const weft_group_options *options,
                         const struct weft__cpus *cpus) {
  if (weft__driver_of(runtime)) return 0;
  if (options->workers) return options->workers;
  int quota = weft__cpu_quota("");
  return (int)weft__min(weft__cpus_count(cpus), quota ? quota : WEFT_MAX_WORKERS);
}

// Guests may take only the first half, so that a joiner can still lend its place.
static int count_extra_workers(int worker_count) {
  return worker_count ? 2 * worker_count + WEFT__MIN_EXTRA_WORKERS : 1;
}

static void init_worker(weft_group *group, int position) {
  struct weft__worker *worker = &group->workers[position];
  worker->group = group;
  worker->runtime = group->runtime;
  worker->position = worker->home = position;
  worker->index = -1;
  worker->priority = WEFT__NORMAL;
  worker->random = 2654435761U * (uint32_t)(position + 1);
  worker->requests = WEFT__ASKED | WEFT__ANNOUNCE | WEFT__YIELD |
                     (weft__scheduler_of(group->runtime)->fenced ? WEFT__FENCED : 0);
}

static weft_status equip(struct weft__worker *worker) {
  if (!worker->deque.ring && !weft__deque_init(&worker->deque, FIRST_DEQUE_CAPACITY)) {
    return &weft__no_memory;
  }
  return weft__fiber_reserve(worker, 1) ? WEFT_OK : &weft__no_stack;
}

static void join_thread(struct weft__worker *worker) {
  if (worker->has_thread) pthread_join(worker->thread, NULL);
  worker->has_thread = false;
}

static bool try_occupy(struct weft__worker *worker, enum weft__occupant occupant) {
  uint32_t vacant = WEFT__VACANT;
  if (WEFT__LOAD(&worker->occupant, RELAXED) || !WEFT__CAS(&worker->occupant, &vacant, occupant)) {
    return false;
  }
  worker->is_guest = occupant == WEFT__GUEST;
  worker->retired = false;
  int *limit = &worker->group->worker_limit;
  for (int seen = weft__worker_limit(worker->group); seen <= worker->position;) {
    if (WEFT__CAS(limit, &seen, worker->position + 1)) break;
  }
  return true;
}

struct weft__worker *weft__worker_occupy(weft_group *group, enum weft__occupant occupant) {
  const int first = group->worker_count, extra = group->capacity - first;
  const bool is_guest = occupant == WEFT__GUEST;
  for (int i = !is_guest; i < (is_guest ? (extra + 1) / 2 : extra); i++) {
    struct weft__worker *worker = &group->workers[first + i];
    if (!try_occupy(worker, occupant)) continue;
    if (!equip(worker)) return worker;
    weft__worker_vacate(worker);
    break;
  }
  return NULL;
}

void weft__worker_vacate(struct weft__worker *worker) {
  if (!worker->is_guest) {
    weft__fibers_return(worker);
    weft__monitor_call_by(worker->runtime, weft__now());  // to trim those stacks
  }
  WEFT__STORE(&worker->occupant, WEFT__VACANT,
              RELEASE);  // pairs with try_occupy, and with stopping
}

weft_status weft__worker_start(struct weft__worker *worker, const struct weft__cpus *cpus) {
  char name[32];
  snprintf(name, sizeof name, "%.10s-%d", worker->group->name, worker->position);
  // The new thread may retire, and its record pass on, before this returns.
  pthread_mutex_lock(&worker->group->threads_lock);
  join_thread(worker);
  weft_status status = weft__thread_start(&worker->thread, name, cpus, weft__worker_main, worker);
  worker->has_thread = !status;
  pthread_mutex_unlock(&worker->group->threads_lock);
  return status;
}

static weft_status start(weft_group *group, bool pin) {
  if (!group->workers || !group->name) return &weft__no_memory;
  for (int i = 0; i < group->capacity; i++) init_worker(group, i);
  for (int i = 0; i <= group->worker_count; i++) WEFT_TRY(equip(&group->workers[i]));
  weft__first_guest(group)->is_guest = true;
  weft__all_asleep(group);
  for (int i = 0; i < group->worker_count; i++) {
    struct weft__cpus cpus = group->cpus;
    if (pin) weft__cpus_keep_one(&cpus, i);
    group->workers[i].occupant = WEFT__REGULAR;
    weft_status status = weft__worker_start(&group->workers[i], &cpus);
    if (status) {
      weft__group_stop(group);
      return status;
    }
  }
  return WEFT_OK;
}

weft_status weft__group_add(weft_runtime *runtime, const weft_group_options *options,
                            const struct weft__cpus *cpus, weft_group **result) {
  WEFT_TRY(check(options));
  weft_group *group = weft__allocate_lines(sizeof *group);
  if (!group) return &weft__no_memory;
  group->runtime = runtime;
  group->worker_count = count_workers(runtime, options, cpus);
  group->worker_limit = group->worker_count + 1;
  group->capacity = group->worker_count + count_extra_workers(group->worker_count);
  group->workers = weft__allocate_lines((size_t)group->capacity * sizeof *group->workers);
  group->cpus = *cpus;
  group->modes = weft__scheduler_of(runtime)->modes;
  group->tick_at = WEFT__NEVER;
  pthread_mutex_init(&group->threads_lock, NULL);
  // A guest would run tasks on CPUs that the options rule out.
  group->takes_guests = group->worker_count && !options->pin && options->cpu_count == 0;
  group->spin = options->spin ? options->spin : DEFAULT_SPIN;
  group->on_enter = options->on_enter;
  group->on_leave = options->on_leave;
  group->arg = options->arg;
  group->name = strdup(options->name ? options->name : "group");

  weft_status status = start(group, options->pin);
  if (!status) {
    status = weft__runtime_list_group(runtime, group);
    if (status) weft__group_stop(group);
  }
  if (status) {
    weft__group_free(group);
    return status;
  }
  *result = group;
  return WEFT_OK;
}

weft_status weft_group_create(weft_runtime *runtime, const weft_group_options *options,
                              weft_group **group) {
  if (!group) return WEFT__ERROR(WEFT_INVALID, "weft_group_create: group is NULL");
  *group = NULL;
  WEFT_TRY(weft__runtime_check(runtime));
  static const weft_group_options defaults;
  if (!options) options = &defaults;
  struct weft__cpus cpus;
  WEFT_TRY(weft__cpus_from_list(options->cpus, options->cpu_count, &cpus));
  return weft__group_add(runtime, options, &cpus, group);
}

void weft__group_stop(weft_group *group) {
  for (int i = group->worker_count; i < weft__worker_limit(group); i++) {
    // Pairs with the last guest's leaving.
    for (unsigned spins = 0; WEFT__LOAD(&group->workers[i].occupant, ACQUIRE) == WEFT__GUEST;) {
      weft__relax(&spins);
    }
  }
  weft__wake_all_to_stop(group);
  for (int i = 0; i < weft__worker_limit(group); i++) join_thread(&group->workers[i]);
}

void weft__group_free(weft_group *group) {
  for (int i = 0; group->workers && i < group->worker_limit; i++) {
    weft__fibers_return(&group->workers[i]);
    weft__deque_destroy(&group->workers[i].deque);
  }
  weft__pollers_free(group);
  free(group->workers);
  free(group->name);
  free(group);
}

weft_runtime *weft_group_runtime(const weft_group *group) {
  return group->runtime;
}

const char *weft_group_name(const weft_group *group) {
  return group->name;
}

int weft_group_workers(const weft_group *group) {
  return group->worker_count;
}
