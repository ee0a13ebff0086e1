// An outside thread that waits for a task may run it, in the group's seat, until it first parks.
#ifndef WEFT_RUNTIME_GUEST_H_
#define WEFT_RUNTIME_GUEST_H_

#include "runtime/worker.h"

// Returns false, having done nothing, if the group cannot take a guest now.
bool weft__guest_try_run(struct weft__work *work);

// The caller must have the seat to itself. Returns false if there is no stack for the work.
bool weft__run_in_seat(struct weft__work *work);

#endif
