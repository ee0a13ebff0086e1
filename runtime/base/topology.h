// Which CPUs the process may use, and starting threads on them.
#ifndef WEFT_RUNTIME_BASE_TOPOLOGY_H_
#define WEFT_RUNTIME_BASE_TOPOLOGY_H_

#include <pthread.h>
#include <sched.h>
#include <weft/types.h>

WEFT__BEGIN

// The most that Linux can be configured for.
enum { WEFT__MAX_CPUS = 8192, WEFT__MAX_NODES = 1024 };

// For the CPU_*_S macros, with `sizeof cpus.set`.
struct weft__cpus {
  cpu_set_t set[WEFT__MAX_CPUS / CPU_SETSIZE];
};

// The listed CPUs, or the caller's affinity mask if `count` is zero.
weft_status weft__cpus_from_list(const int *list, size_t count, struct weft__cpus *cpus);
int weft__cpus_count(const struct weft__cpus *cpus);

// Keeps only the CPU at `index`, counting round and round.
void weft__cpus_keep_one(struct weft__cpus *cpus, int index);

// `root` is where /proc and /sys are, and "" outside tests.

// Keeps only the CPUs of a NUMA node, which are none if there is no such node.
void weft__cpus_keep_node(struct weft__cpus *cpus, const char *root, int node);

// The tightest CPU quota of the process's cgroup and its ancestors, rounded up; 0 if there is none.
int weft__cpu_quota(const char *root);

// `cpus` may be NULL. The kernel keeps the first 15 bytes of `name`. The thread takes none of the
// program's signals; see signal_mask.h.
weft_status weft__thread_start(pthread_t *thread, const char *name, const struct weft__cpus *cpus,
                               void *(*main)(void *arg), void *arg);

WEFT__END

#endif
