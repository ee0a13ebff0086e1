// Letting urgent or starved work in while every worker is deep in forks or loops. Whoever adds work
// that no worker can take asks the workers to yield. At its next fork or piece of a loop, each
// looks for itself. One that is outranked leaves the loop, if it is only helping; if not, it lends
// its place and blocks for a moment, so the other work never runs beneath its frames.
#ifndef WEFT_RUNTIME_SCHEDULER_PREEMPT_H_
#define WEFT_RUNTIME_SCHEDULER_PREEMPT_H_

#include "runtime/scheduler/requests.h"

// For a worker that was asked: whether other work should have its core.
bool weft__is_outranked(struct weft__worker *worker);

// Lends the worker's place until that work is done, or for a few milliseconds.
void weft__step_aside(struct weft__worker *worker);

// For a searcher that has found nothing of a better priority: lets a worker of this priority that
// has stepped aside go on. Returns whether there was one.
bool weft__recall(weft_group *group, int priority);

#endif
