// An outside thread that waits for a task may run it, as a guest of its group, until it first
// parks.
#ifndef WEFT_RUNTIME_SCHEDULER_GUEST_H_
#define WEFT_RUNTIME_SCHEDULER_GUEST_H_

#include "runtime/scheduler/worker.h"

// Returns false, having done nothing, if the group cannot take a guest now.
bool weft__guest_try_run(struct weft__work *work);

// The caller must have the record to itself. Returns false if there is no stack for the work.
bool weft__run_as_guest(struct weft__worker *guest, struct weft__work *work);

#endif
