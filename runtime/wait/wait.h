// The one way to wait. A wait listens to its source, its scope and a timer. When any of them
// signals, it withdraws from the others, and stays for each signal that it was too late to stop.
// So nothing touches the waiter after the wait returns, and a grant is never lost.
#ifndef WEFT_RUNTIME_WAIT_WAIT_H_
#define WEFT_RUNTIME_WAIT_WAIT_H_

#include "runtime/scheduler/waiter.h"

// A kind of thing to wait for. Its functions get the wait's `arg`.
struct weft__source {
  const char *name;  // a noun, such as "an event"
  // Unless it fails, it arranges one WEFT__DONE, which it may signal itself.
  weft_status (*enlist)(void *arg, struct weft__waiter *waiter);
  // Returns false if WEFT__DONE has come or is sure to. Not called in a WEFT_UNINTERRUPTIBLE wait.
  bool (*withdraw)(void *arg);
};

// WEFT_OK if the source signalled; otherwise it has been withdrawn from, and this says why. With
// WEFT_UNINTERRUPTIBLE only `enlist` can fail. With WEFT_NO_WAIT it fails at once, so callers try
// their fast path first. A NULL `task` stands for the thread's current one, if there is one.
weft_status weft__wait(weft_task *task, weft_duration timeout, const struct weft__source *source,
                       void *arg);

// For a wait that can take a fast path. `task` is the caller's, or NULL on an outside thread. Fails
// as the wait would in a cancelled scope. A task whose waits are always ready yields here now and
// then.
weft_status weft__wait_begin(weft_task *task, weft_duration timeout);

// A task goes on listening to its scope between waits. This stops that, before the scope ends.
void weft__stop_listening(weft_task *task);

#endif
