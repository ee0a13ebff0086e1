#ifndef WEFT_RUNTIME_FLOW_RUN_H_
#define WEFT_RUNTIME_FLOW_RUN_H_

#include "runtime/flow/async.h"

// Calls `body` in a scope with the run's priority. Returns the first error in it, if that is more
// than a cancellation.
weft_status weft__run_scope(const struct weft__run *run, weft_fn body, void *arg);

#endif
