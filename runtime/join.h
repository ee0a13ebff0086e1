// What happens to a fork once it has left the fast path in <weft/fork.h>.
#ifndef WEFT_RUNTIME_JOIN_H_
#define WEFT_RUNTIME_JOIN_H_

#include "runtime/worker.h"

// Runs a job that its forker did not take back.
void weft__job_run(weft_task *task, struct weft__job *job);

#endif
