// A group is a set of workers that steal only from each other. A runtime starts with its host
// group, and each enrolled device adds one.
#ifndef WEFT_GROUP_H_
#define WEFT_GROUP_H_

#include <weft/types.h>

WEFT__BEGIN

enum { WEFT_MAX_WORKERS = 4096 };

// Zero in any field selects its default.
typedef struct weft_group_options {
  const char *name;  // copied; threads are called NAME-INDEX
  int workers;       // default: the CPUs that `cpus`, the affinity mask and the cgroup quota allow
  const int *cpus;   // the CPUs that workers may run on; default: the caller's affinity mask
  size_t cpu_count;
  bool pin;            // bind each worker to one of those CPUs
  weft_duration spin;  // how long an idle worker searches before it sleeps; default 100 us
  // Called on each thread before it runs the group's tasks, pollers or blocking calls, and after.
  // Besides workers, that is an outside thread in weft_run and the runtime's helper threads.
  void (*on_enter)(void *arg);
  void (*on_leave)(void *arg);
  void *arg;
} weft_group_options;

// Adds a group, which lasts as long as the runtime. `options` may be NULL. Any thread.
WEFT_MUST_CHECK weft_status weft_group_create(weft_runtime *runtime,
                                              const weft_group_options *options,
                                              weft_group **group);

// The groups in order of creation, host groups first; NULL past the last. Any thread.
weft_group *weft_runtime_group(weft_runtime *runtime, int index);

// The first host group, where submissions run by default. Any thread.
weft_group *weft_runtime_host(weft_runtime *runtime);

// Any thread.
weft_runtime *weft_group_runtime(const weft_group *group);
const char *weft_group_name(const weft_group *group);
int weft_group_workers(const weft_group *group);

WEFT__END

#endif
