// Running the pollers of <weft/hooks.h>.
#ifndef WEFT_RUNTIME_SCHEDULER_POLLER_H_
#define WEFT_RUNTIME_SCHEDULER_POLLER_H_

#include "runtime/scheduler/group.h"

static inline bool weft__has_pending_polls(const weft_group *group) {
  return WEFT__LOAD(&group->pending_pollers, SEQ_CST) > 0;  // pairs with weft_poller_request
}

// Calls each pending poller that no other thread is in. Returns whether anything finished.
bool weft__poll(weft_group *group);

// The same for every group, from a thread that is in none. Sets `*pending` if any remains so.
bool weft__poll_all(weft_runtime *runtime, bool *pending);

void weft__pollers_free(weft_group *group);

#endif
