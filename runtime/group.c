#include "runtime/group.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/forks.h"
#include "runtime/poller.h"
#include "runtime/runtime.h"
#include "runtime/sleep.h"
#include "runtime/spares.h"

enum { FIRST_DEQUE_CAPACITY = 64 };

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
  if (runtime->debug) return 0;
  if (options->workers) return options->workers;
  int quota = weft__cpu_quota("");
  return (int)weft__min(weft__cpus_count(cpus), quota ? quota : WEFT_MAX_WORKERS);
}

static weft_status init_worker(weft_group *group, int index) {
  struct weft__worker *worker = &group->workers[index];
  worker->group = group;
  worker->runtime = group->runtime;
  worker->index = index;
  worker->is_seat = index == group->worker_count;
  worker->random = 2654435761U * (uint32_t)(index + 1);
  worker->forks.signal = WEFT__ASKED | WEFT__WATCHED | (group->runtime->fenced ? WEFT__FENCED : 0);
  if (!weft__deque_init(&worker->deque, FIRST_DEQUE_CAPACITY)) return &weft__no_memory;
  weft_task *first = weft__spare_take(worker);
  if (!first) return &weft__no_stack;
  weft__spare_put(worker, first);
  return WEFT_OK;
}

static weft_status start_worker(weft_group *group, int index, struct weft__cpus cpus, bool pin) {
  char name[32];
  snprintf(name, sizeof name, "%.10s-%d", group->name, index);
  if (pin) weft__cpus_keep_one(&cpus, index);
  struct weft__worker *worker = &group->workers[index];
  return weft__thread_start(&worker->thread, name, &cpus, weft__worker_main, worker);
}

static void stop_first(weft_group *group, int count) {
  weft__wake_all_to_stop(group);
  for (int i = 0; i < count; i++) pthread_join(group->workers[i].thread, NULL);
}

static weft_status start(weft_group *group, const struct weft__cpus *cpus, bool pin) {
  if (!group->workers || !group->name) return &weft__no_memory;
  for (int i = 0; i <= group->worker_count; i++) WEFT_TRY(init_worker(group, i));
  weft__all_asleep(group);
  for (int i = 0; i < group->worker_count; i++) {
    weft_status status = start_worker(group, i, *cpus, pin);
    if (status) {
      stop_first(group, i);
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
  group->workers = weft__allocate_lines((size_t)(group->worker_count + 1) * sizeof *group->workers);
  // A guest would run tasks on CPUs that the options rule out.
  group->lends_seat = !runtime->debug && !options->pin && options->cpu_count == 0;
  group->spin = options->spin ? options->spin : DEFAULT_SPIN;
  group->on_enter = options->on_enter;
  group->on_leave = options->on_leave;
  group->arg = options->arg;
  group->name = strdup(options->name ? options->name : "group");

  weft_status status = start(group, cpus, options->pin);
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
  // Pairs with the last guest's leaving.
  for (unsigned spins = 0; WEFT__LOAD(&group->seat_taken, ACQUIRE);) weft__relax(&spins);
  stop_first(group, group->worker_count);
}

void weft__group_free(weft_group *group) {
  for (int i = 0; group->workers && i <= group->worker_count; i++) {
    weft__spares_destroy(&group->workers[i]);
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
