// Every way to start work and join it, behind one signature, so that a test can try them all.
#ifndef WEFT_TESTS_RUNTIME_WAYS_H_
#define WEFT_TESTS_RUNTIME_WAYS_H_

#include <weft/runtime.h>

WEFT__BEGIN

enum way_trait {
  SIDE_BY_SIDE = 1,  // the second call can start while the first waits
  CAN_FAIL = 2,      // a call that returns an error counts as failed
  KEEPS_THREAD = 4,  // it is a fork, loop or reduction
  IS_FLOW = 8,       // it is one scope, so if it fails nothing passes to its caller
  CANCELLABLE = 16,  // no call starts once the task is cancelled
};

struct way {
  const char *name;
  // Calls `fn` with the indices 0 and 1. After an error the other call may be left out.
  weft_status (*run)(weft_task *task, weft_index_fn fn, void *arg);
  int traits;
};

enum { WAY_COUNT = 15 };
extern const struct way ways[WAY_COUNT];

WEFT__END

#endif
