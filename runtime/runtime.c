#include "runtime/runtime.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/inspect/debug.h"
#include "runtime/inspect/setup.h"
#include "runtime/task/dispatch.h"

enum { MIN_STACK = 64 << 10, MAX_STACK = 1 << 30 };
// The default is what a thread gets, which follows `ulimit -s`, within these bounds.
enum { MIN_DEFAULT_STACK = 8 << 20, MAX_DEFAULT_STACK = 256 << 20 };

static void print_error(void *arg, weft_status status) {
  (void)arg;
  fprintf(stderr, "weft: nobody waited for this error: %s\n", status->message);
}

static weft_status check(const weft_runtime_options *options) {
  if (options->stack_size && (options->stack_size < MIN_STACK || options->stack_size > MAX_STACK)) {
    return weft_fail(WEFT_INVALID, 0, "stack_size is %zu, but must be from 64 KiB to 1 GiB",
                     options->stack_size);
  }
  if ((unsigned)options->schedule > WEFT_SCHEDULE_RANDOM) {
    return weft_fail(WEFT_INVALID, 0, "schedule is %d, which is no weft_schedule",
                     (int)options->schedule);
  }
  return WEFT_OK;
}

static size_t default_stack_size(void) {
  size_t size = 0;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &size);
  pthread_attr_destroy(&attributes);
  return size < MIN_DEFAULT_STACK ? MIN_DEFAULT_STACK
                                  : (size_t)weft__min((int64_t)size, MAX_DEFAULT_STACK);
}

static weft_status add_host_groups(weft_runtime *runtime, const weft_runtime_options *options) {
  weft_group_options host = options->host;
  if (!host.name) host.name = "host";
  struct weft__cpus cpus;
  WEFT_TRY(weft__cpus_from_list(host.cpus, host.cpu_count, &cpus));
  weft_group *group;
  int left = options->group_per_numa_node ? weft__cpus_count(&cpus) : 0;
  for (int node = 0; left > 0 && node < WEFT__MAX_NODES; node++) {
    struct weft__cpus own = cpus;
    weft__cpus_keep_node(&own, "", node);
    left -= weft__cpus_count(&own);
    if (weft__cpus_count(&own)) WEFT_TRY(weft__group_add(runtime, &host, &own, &group));
  }
  return runtime->scheduler.group_count ? WEFT_OK : weft__group_add(runtime, &host, &cpus, &group);
}

static weft_status start(weft_runtime *runtime, const weft_runtime_options *options) {
  WEFT_TRY(weft__debug_create(runtime, options));
  runtime->scheduler.fenced = runtime->scheduler.driver || !weft__heavy_barrier_enable();
  WEFT_TRY(add_host_groups(runtime, options));
  return runtime->scheduler.driver ? WEFT_OK : weft__monitor_start(runtime);
}

// No task is left. In order:
//   1. Stop every thread. Outside threads may still be finishing a visit or a step as driver.
//   2. Let bindings free their state, which nothing can reach any more.
//   3. Free our own. Groups hand their stacks to the cache, so it comes after them.
static void stop_and_free(weft_runtime *runtime) {
  weft__registry_remove(&runtime->scheduler.listing);
  if (runtime->scheduler.driver) weft__debug_stop(runtime->scheduler.driver);
  weft__monitor_stop(runtime);
  weft__detector_stop(&runtime->detector);
  weft__blocking_stop(&runtime->blocking);
  for (int i = 0; i < runtime->scheduler.group_count; i++)
    weft__group_stop(runtime->scheduler.groups[i]);
  // Pairs with weft__visit_end.
  for (unsigned spins = 0; WEFT__LOAD(&runtime->scheduler.visitors, ACQUIRE);) weft__relax(&spins);

  weft__hooks_destroy(runtime);

  for (int i = 0; i < runtime->scheduler.group_count; i++)
    weft__group_free(runtime->scheduler.groups[i]);
  weft__fiber_cache_destroy(&runtime->scheduler.fiber_cache);
  weft__timers_destroy(&runtime->timers);
  if (runtime->scheduler.driver) weft__debug_destroy(runtime->scheduler.driver);
  free(runtime);
}

static void connect_layers(weft_runtime *runtime) {
  runtime->scheduler = (struct weft__scheduler){
      .calls = weft__task_calls,
      .probes = &weft__inspect_probes,
      .timers = &runtime->timers,
      .blocking = &runtime->blocking,
      .monitor = &runtime->monitor,
      .admission = &runtime->admission,
      .detector = &runtime->detector,
  };
}

weft_status weft_runtime_create(const weft_runtime_options *options, weft_runtime **result) {
  static const weft_runtime_options defaults;
  if (!options) options = &defaults;
  if (!result) return WEFT__ERROR(WEFT_INVALID, "weft_runtime_create: runtime is NULL");
  *result = NULL;
  WEFT_TRY(check(options));
  WEFT_TRY(weft__inspect_set_up(!options->no_overflow_report));
  struct weft__cpus cpus;
  WEFT_TRY(weft__cpus_from_list(NULL, 0, &cpus));
  weft_runtime *runtime = weft__allocate_lines(sizeof *runtime);
  if (!runtime) return &weft__no_memory;

  connect_layers(runtime);
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  size_t stack_size = options->stack_size ? options->stack_size : default_stack_size();
  runtime->scheduler.fiber_cache.stack_size = (stack_size + page - 1) / page * page;
  runtime->scheduler.generation = weft__fork_generation;
  runtime->scheduler.modes = weft__modes();
  runtime->scheduler.on_error = options->on_error ? options->on_error : print_error;
  runtime->scheduler.on_error_arg = options->on_error_arg;
  runtime->admission.limit = options->max_submissions;
  runtime->scheduler.wakeup.due = WEFT__NEVER;
  weft__blocking_init(&runtime->blocking, &cpus);

  weft_status status = start(runtime, options);
  if (status) {
    stop_and_free(runtime);
    return status;
  }
  weft__registry_add(WEFT__RUNTIMES, &runtime->scheduler.listing);
  *result = runtime;
  return WEFT_OK;
}

weft_status weft_runtime_shutdown(weft_runtime *runtime, weft_duration timeout,
                                  size_t *unfinished) {
  if (unfinished) *unfinished = 0;
  WEFT_TRY(weft__runtime_check(runtime));
  if (weft__this_thread()->runtime == runtime) {
    return WEFT__ERROR(WEFT_INVALID, "a runtime cannot be ended by its own task, hook or poller");
  }
  struct weft__admission *admission = &runtime->admission;
  weft__admission_close(admission);
  weft_runtime_resume(runtime);
  weft_status status = weft_event_wait(NULL, &admission->drained, timeout);
  if (!status) return WEFT_OK;

  size_t left = weft__admission_unsettled(admission);
  if (left == 0) return weft_event_wait(NULL, &admission->drained, WEFT_UNINTERRUPTIBLE);
  if (unfinished) *unfinished = left;
  if (status->code != WEFT_TIMED_OUT && status->code != WEFT_BUSY) return status;
  weft_event_set(&admission->cancelled, WEFT__ERROR(WEFT_CANCELLED, "cancelled by shutdown"));
  return WEFT__ERROR(WEFT_TIMED_OUT, "shutdown timed out, and cancelled what was left");
}

weft_status weft_runtime_destroy(weft_runtime *runtime) {
  if (!runtime) return WEFT_OK;
  WEFT_TRY(weft_runtime_shutdown(runtime, WEFT_UNINTERRUPTIBLE, NULL));
  weft__hooks_drained(runtime);
  stop_and_free(runtime);
  return WEFT_OK;
}

// Both words are sequentially consistent: either shutdown's resume comes after this pause, or this
// sees that the runtime has closed.
void weft_runtime_pause(weft_runtime *runtime) {
  WEFT__SWAP(&runtime->scheduler.paused, 1);
  if (weft__admission_is_closed(&runtime->admission)) weft_runtime_resume(runtime);
}
