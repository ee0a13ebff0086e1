// A runtime's devices, as the rest of this folder sees them.
#ifndef WEFT_CUDA_DEVICE_H_
#define WEFT_CUDA_DEVICE_H_

#include <pthread.h>
#include <stdatomic.h>
#include <weft/cuda_status.h>
#include <weft/enrol.h>
#include <weft/runtime.h>

#include "cuda/driver.h"
#include "cuda/foreign_wait.h"
#include "cuda/marker.h"
#include "cuda/memory.h"
#include "cuda/tracker.h"
#include "cuda/watch.h"
#include "cuda/watchdog.h"

enum { WEFT__PRIORITIES = 3 };

// For a mutex that is held for less time than sleeping takes.
#define WEFT__BRIEF_LOCK PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP

struct weft_device {
  // Fixed once enrolled.
  weft_runtime *runtime;
  weft_group *group;
  int ordinal;
  weft_cuda_options options;  // with the default counts and cap filled in, and no lists
  struct weft__driver driver;
  CUcontext context;
  cudaStream_t own_stream;  // for calls that were given no stream, and for asking about faults
  struct weft__bank *streams[WEFT__PRIORITIES];
  uint64_t peers;      // a bit for the ordinal of each device whose memory this one can map
  weft_device *older;  // in weft__cuda.owned

  // Each is set once, or only grows at its head.
  _Atomic weft_status fault;
  atomic_bool capture_broke;  // one of a flow's has; relaxed, as it publishes nothing
  struct weft__bank *_Atomic banks;
  struct weft__extension *_Atomic extensions;
  pthread_mutex_t lock;  // for adding to those two lists

  struct weft__tracker tracker;
  struct weft__markers markers;
  struct weft__memory memory;
  struct weft__foreign_waits foreign_waits;
};

// What the hooks are added with.
struct weft__cuda {
  atomic_int count;  // 0 until enrolment succeeds; the next two are fixed from then on
  weft_device *devices[WEFT_MAX_DEVICES];
  weft_device *preferred;
  weft_device *owned;  // every device that has a group, even from an enrolment that failed
  struct weft__allocations allocations;
  struct weft__watchdog watchdog;
};

extern const weft_hooks weft__cuda_hooks;

// NULL before enrolment.
struct weft__cuda *weft__cuda_of(const weft_runtime *runtime);

// The device that the group belongs to, or NULL.
weft_device *weft__cuda_find_group(const struct weft__cuda *cuda, const weft_group *group);
weft_device *weft__device_of_group(const weft_group *group);

// The current device, or an error that says `what` needs one.
weft_status weft__device_require(const char *what, weft_device **device);

// False under the debug scheduler.
static inline bool weft__has_workers(weft_runtime *runtime) {
  return weft_group_workers(weft_runtime_host(runtime)) > 0;
}

// The first of two errors. Both arguments are evaluated, in no fixed order.
static inline weft_status weft__first(weft_status first, weft_status second) {
  return first ? first : second;
}

static inline weft_status weft__no_memory(const char *what) {
  return weft_fail(WEFT_NO_MEMORY, ENOMEM, "no host memory for %s", what);
}

#endif
