// An unbounded queue that any thread may push to or pop from, and that never allocates. It is FIFO
// but for pops that race. Lists are only ever taken whole, so there is nothing to reclaim.
#ifndef WEFT_RUNTIME_BASE_QUEUE_H_
#define WEFT_RUNTIME_BASE_QUEUE_H_

#include "runtime/base/system.h"
#include "runtime/base/work.h"

WEFT__BEGIN

enum { WEFT__RECENT = 6 };  // as many as fit in the inbox's cache line

struct weft__queue {
  alignas(WEFT__LINE) struct weft__work *inbox;  // newest first
  struct weft__work *recent[WEFT__RECENT];       // hints for prefetching; they may be freed
  uint32_t pushes;
  alignas(WEFT__LINE) struct weft__work *outbox;  // oldest first; the first names the `last`
};

void weft__queue_push_mpmc(struct weft__queue *queue, struct weft__work *work);

// NULL if there is nothing. The other items are hidden during the call, so if it sets `*more`, the
// caller must announce them as it would a push.
struct weft__work *weft__queue_pop_mpmc(struct weft__queue *queue, bool *more);

// Hides the items too, so the caller must announce them if there are any.
size_t weft__queue_count_mpmc(struct weft__queue *queue);

static inline bool weft__queue_has_work(const struct weft__queue *queue) {
  // Pairs with the sleep protocol's barriers; see sleep.h.
  return WEFT__LOAD(&queue->outbox, SEQ_CST) || WEFT__LOAD(&queue->inbox, SEQ_CST);
}

WEFT__END

#endif
