// A growable Chase-Lev deque of the tasks that a worker has spawned. The owner pushes and pops at
// the bottom, and thieves steal from the top.
#ifndef WEFT_RUNTIME_BASE_DEQUE_H_
#define WEFT_RUNTIME_BASE_DEQUE_H_

#include "runtime/base/work.h"

WEFT__BEGIN

struct weft__deque {
  int64_t top;              // advanced by whoever takes the oldest item
  int64_t bottom;           // written by the owner
  struct weft__ring *ring;  // written by the owner
};

// `deque` is zeroed, and `capacity` is a power of two. Returns false if there is no memory.
bool weft__deque_init(struct weft__deque *deque, size_t capacity);
void weft__deque_destroy(struct weft__deque *deque);

// Owner only. Returns false if the deque is full and cannot grow.
bool weft__deque_push(struct weft__deque *deque, struct weft__work *work);

// Owner only. Peek gives what pop would, unless a thief gets there first. NULL if there is none.
struct weft__work *weft__deque_peek(const struct weft__deque *deque);
struct weft__work *weft__deque_pop(struct weft__deque *deque);

// NULL if the deque is empty or another thread won.
struct weft__work *weft__deque_steal(struct weft__deque *deque);

static inline bool weft__deque_has_work(const struct weft__deque *deque) {
  // Pairs with the sleep protocol's barriers; see sleep.h.
  return WEFT__LOAD(&deque->top, SEQ_CST) < WEFT__LOAD(&deque->bottom, SEQ_CST);
}

WEFT__END

#endif
