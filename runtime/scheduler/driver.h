// The seam for the debug scheduler. A runtime that has a driver has no workers: the driver keeps
// all ready work, and runs it on the outside threads that wait.
#ifndef WEFT_RUNTIME_SCHEDULER_DRIVER_H_
#define WEFT_RUNTIME_SCHEDULER_DRIVER_H_

#include "runtime/scheduler/scheduler.h"
#include "runtime/scheduler/waiter.h"

struct weft__schedule_driver {
  // In place of weft__enqueue and weft__take_back.
  void (*push)(struct weft__schedule_driver *driver, struct weft__work *work,
               enum weft__queue_kind queue_kind);
  bool (*take_back)(struct weft__schedule_driver *driver, struct weft__work *work);
  // May run a fork before its forker goes on. `child` follows its slot.
  void (*after_fork)(struct weft__schedule_driver *driver, weft_task *child);
  int64_t clock;
};

// In place of weft__waiter_block: runs the work of the process's driven runtimes while the signals
// are `seen`, until the deadline. Returns false at once if there are none.
typedef bool (*weft__drive_fn)(struct weft__waiter *waiter, uint32_t seen, int64_t deadline);

// NULL until the process has had a driver.
extern weft__drive_fn weft__drive;

static inline struct weft__schedule_driver *weft__driver_of(const weft_runtime *runtime) {
  return weft__scheduler_of(runtime)->driver;
}

static inline bool weft__try_drive(struct weft__waiter *waiter, uint32_t seen, int64_t deadline) {
  const weft__drive_fn drive = WEFT__LOAD(&weft__drive, RELAXED);
  return drive && drive(waiter, seen, deadline);
}

// What timers go by.
static inline int64_t weft__clock(const weft_runtime *runtime) {
  const struct weft__schedule_driver *driver = weft__driver_of(runtime);
  return driver ? WEFT__LOAD(&driver->clock, RELAXED) : weft__now();
}

#endif
