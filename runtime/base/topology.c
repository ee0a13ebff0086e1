#include "runtime/base/topology.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/signal_mask.h"

static bool has(const struct weft__cpus *cpus, long cpu) {
  return cpu >= 0 && CPU_ISSET_S((size_t)cpu, sizeof cpus->set, cpus->set);
}

static void add(struct weft__cpus *cpus, long cpu) {
  CPU_SET_S((size_t)cpu, sizeof cpus->set, cpus->set);
}

weft_status weft__cpus_from_list(const int *list, size_t count, struct weft__cpus *cpus) {
  *cpus = (struct weft__cpus){0};
  if (count == 0 && sched_getaffinity(0, sizeof cpus->set, cpus->set) != 0) {
    return weft_fail(WEFT_LIBRARY, errno, "cannot read the affinity mask: %m");
  }
  if (count > 0 && !list) return weft_fail(WEFT_INVALID, 0, "cpu_count is set but cpus is NULL");
  for (size_t i = 0; i < count; i++) {
    if (list[i] < 0 || list[i] >= WEFT__MAX_CPUS) {
      return weft_fail(WEFT_INVALID, 0, "cpus names CPU %d, which does not exist", list[i]);
    }
    add(cpus, list[i]);
  }
  return WEFT_OK;
}

int weft__cpus_count(const struct weft__cpus *cpus) {
  return CPU_COUNT_S(sizeof cpus->set, cpus->set);
}

void weft__cpus_keep_one(struct weft__cpus *cpus, int index) {
  int cpu = -1;
  for (int skip = index % weft__cpus_count(cpus); skip >= 0;) skip -= has(cpus, ++cpu);
  *cpus = (struct weft__cpus){0};
  add(cpus, cpu);
}

__attribute__((format(printf, 1, 2))) static FILE *open_path(const char *format, ...) {
  char path[PATH_MAX];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(path, sizeof path, format, arguments);
  va_end(arguments);
  return fopen(path, "re");
}

// Reads the first line of `file`, which may be NULL, and closes it.
static char *first_line(FILE *file, char *line, int size) {
  if (!file || !fgets(line, size, file)) line[0] = '\0';
  if (file) fclose(file);
  return line;
}

// The list looks like "0-3,8,10-11".
void weft__cpus_keep_node(struct weft__cpus *cpus, const char *root, int node) {
  char line[4096];
  char *rest = first_line(open_path("%s/sys/devices/system/node/node%d/cpulist", root, node), line,
                          sizeof line);
  struct weft__cpus kept = {0};
  while (*rest >= '0' && *rest <= '9') {
    long first = strtol(rest, &rest, 10);
    long last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
    for (long cpu = first; cpu <= last && cpu < WEFT__MAX_CPUS; cpu++) {
      if (has(cpus, cpu)) add(&kept, cpu);
    }
    if (*rest == ',') rest++;
  }
  *cpus = kept;
}

// Version 2 has "QUOTA PERIOD" in one file, and version 1 a file for each. No limit is "max" or -1.
static long quota_of(const char *root, const char *cgroup, bool version_2) {
  char line[64];
  FILE *file = version_2 ? open_path("%s/sys/fs/cgroup%s/cpu.max", root, cgroup)
                         : open_path("%s/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", root, cgroup);
  char *rest = first_line(file, line, sizeof line);
  long quota = strtol(rest, &rest, 10);
  if (quota <= 0) return INT_MAX;
  if (!version_2) {
    rest = first_line(open_path("%s/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", root, cgroup), line,
                      sizeof line);
  }
  long period = strtol(rest, NULL, 10);
  return period > 0 ? (quota - 1) / period + 1 : INT_MAX;
}

static bool lists_cpu(char *controllers) {
  while (controllers) {
    if (strcmp(strsep(&controllers, ","), "cpu") == 0) return true;
  }
  return false;
}

// Each line is "ID:CONTROLLERS:PATH". Going up to the root also covers a container, which sees its
// own cgroup there under its full path's name.
int weft__cpu_quota(const char *root) {
  FILE *file = open_path("%s/proc/self/cgroup", root);
  if (!file) return 0;
  long tightest = INT_MAX;
  for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
    char *path = line;
    strsep(&path, ":");
    char *controllers = strsep(&path, ":");
    if (!path) continue;
    bool version_2 = *controllers == '\0';
    if (!version_2 && !lists_cpu(controllers)) continue;
    for (char *end = strchrnul(path, '\n'); end; end = strrchr(path, '/')) {
      *end = '\0';
      long quota = quota_of(root, path, version_2);
      if (quota < tightest) tightest = quota;
    }
  }
  fclose(file);
  return tightest == INT_MAX ? 0 : (int)tightest;
}

// Returns an errno value.
static int create(pthread_t *thread, const struct weft__cpus *cpus, void *(*main)(void *arg),
                  void *arg) {
  sigset_t blocked, own;
  void *start = weft__masked_start_make(main, arg, &blocked);
  if (!start) return ENOMEM;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  int error = cpus ? pthread_attr_setaffinity_np(&attributes, sizeof cpus->set, cpus->set) : 0;
  // A thread inherits its starter's mask. ASan overrides one that is given as an attribute.
  pthread_sigmask(SIG_SETMASK, &blocked, &own);
  if (!error) error = pthread_create(thread, &attributes, weft__masked_main, start);
  pthread_sigmask(SIG_SETMASK, &own, NULL);
  pthread_attr_destroy(&attributes);
  if (error) weft__masked_start_discard(start);
  return error;
}

weft_status weft__thread_start(pthread_t *thread, const char *name, const struct weft__cpus *cpus,
                               void *(*main)(void *arg), void *arg) {
  const int error = create(thread, cpus, main, arg);
  if (error == EINVAL) {
    return weft_fail(WEFT_INVALID, error, "thread %s may run on none of the CPUs in cpus", name);
  }
  if (error) {
    return weft_fail(WEFT_NO_MEMORY, error, "cannot start thread %s: %s", name,
                     strerrordesc_np(error));
  }
  char short_name[16];
  snprintf(short_name, sizeof short_name, "%.15s", name);
  pthread_setname_np(*thread, short_name);
  return WEFT_OK;
}
