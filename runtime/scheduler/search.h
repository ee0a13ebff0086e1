// How a worker finds its next work: its own, then the group's, then other workers', then sleep.
#ifndef WEFT_RUNTIME_SCHEDULER_SEARCH_H_
#define WEFT_RUNTIME_SCHEDULER_SEARCH_H_

#include "runtime/scheduler/worker.h"

// NULL only when the group is stopping.
struct weft__work *weft__find_work(struct weft__worker *worker);

#endif
