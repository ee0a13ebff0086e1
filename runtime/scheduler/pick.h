// Which ready work a worker takes next.
#ifndef WEFT_RUNTIME_SCHEDULER_PICK_H_
#define WEFT_RUNTIME_SCHEDULER_PICK_H_

#include "runtime/scheduler/worker.h"

// The best of what the worker and its group's queues hold, or NULL. If other workers have work of a
// better priority, it steals that.
struct weft__work *weft__pick(struct weft__worker *worker);

#endif
