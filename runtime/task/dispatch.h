// What the scheduler calls with the work that it finds.
#ifndef WEFT_RUNTIME_TASK_DISPATCH_H_
#define WEFT_RUNTIME_TASK_DISPATCH_H_

#include "runtime/scheduler/scheduler.h"

extern const struct weft__work_calls weft__task_calls;

#endif
