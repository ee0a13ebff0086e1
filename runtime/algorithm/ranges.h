// A loop's units are cut into a range for each worker. A thread takes pieces from the front of its
// home range, which is the same every time, so its data stays in its cache. Then it takes the
// ranges that nobody has come for, and last the far ends of the others.
//
// With an automatic grain, each thread sizes its pieces by timing them, and the caller invites
// others only once its first pieces show that the loop is worth it. Nothing is remembered from one
// loop to the next.
#ifndef WEFT_RUNTIME_ALGORITHM_RANGES_H_
#define WEFT_RUNTIME_ALGORITHM_RANGES_H_

#include "runtime/algorithm/loop.h"

// Runs every unit, or stops at the first error and returns it. The task is in the loop's group.
weft_status weft__ranges_run(weft_task *task, struct weft__loop *loop);

#endif
