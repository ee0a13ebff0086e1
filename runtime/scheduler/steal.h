// One look at each of the group's other workers, in a random order.
#ifndef WEFT_RUNTIME_SCHEDULER_STEAL_H_
#define WEFT_RUNTIME_SCHEDULER_STEAL_H_

#include "runtime/scheduler/worker.h"

// Work of this priority, or NULL. If there is some that it cannot have yet, it lowers `*retry_at`
// to when it may.
struct weft__work *weft__steal_priority(struct weft__worker *thief, int priority, int64_t now,
                                        int64_t *retry_at);

// The same, but it waits a moment for that.
struct weft__work *weft__steal_urgent(struct weft__worker *thief, int priority);

// A job that descends from the one in `ancestor`, or NULL.
struct weft__work *weft__steal_descendant(struct weft__worker *thief,
                                          const struct weft__slot *ancestor, int64_t now);

// Paces a thread that looks for work again and again. It starts zeroed.
struct weft__backoff {
  int64_t began;
  int64_t round_at;
  int64_t yield_at;
};

// Whether it is time for another look at the victims.
bool weft__backoff_is_due(struct weft__backoff *backoff, int64_t now);
void weft__backoff_pause(struct weft__backoff *backoff, int64_t now);

#endif
