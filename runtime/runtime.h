// A runtime is the parts of its layers. Only runtime.c sees the whole.
#ifndef WEFT_RUNTIME_RUNTIME_H_
#define WEFT_RUNTIME_RUNTIME_H_

#include "runtime/inspect/deadlock.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/task/admission.h"
#include "runtime/wait/blocking.h"
#include "runtime/wait/monitor.h"
#include "runtime/wait/timers.h"

struct weft_runtime {
  struct weft__scheduler scheduler;  // first; see weft__scheduler_of
  struct weft__admission admission;
  struct weft__monitor monitor;
  struct weft__detector detector;
  alignas(WEFT__LINE) struct weft__timers timers;
  alignas(WEFT__LINE) struct weft__blocking blocking;
};

#endif
