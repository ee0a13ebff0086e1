#include "runtime/base/deque.h"

#include <stdlib.h>

// A thief may still be reading an outgrown ring, so all are kept. Together they are smaller than
// the newest.
struct weft__ring {
  int64_t mask;
  struct weft__ring *outgrown;
  struct weft__work *slots[];
};

static struct weft__ring *new_ring(size_t capacity, struct weft__ring *outgrown) {
  struct weft__ring *ring = calloc(1, sizeof *ring + capacity * sizeof(void *));
  if (!ring) return NULL;
  ring->mask = (int64_t)capacity - 1;
  ring->outgrown = outgrown;
  return ring;
}

static struct weft__work *item_at(struct weft__ring *ring, int64_t index) {
  return WEFT__LOAD(&ring->slots[index & ring->mask], RELAXED);
}

bool weft__deque_init(struct weft__deque *deque, size_t capacity) {
  deque->ring = new_ring(capacity, NULL);
  return deque->ring;
}

void weft__deque_destroy(struct weft__deque *deque) {
  for (struct weft__ring *ring = deque->ring, *older; ring; ring = older) {
    older = ring->outgrown;
    free(ring);
  }
}

static struct weft__ring *grow(struct weft__deque *deque, int64_t top, int64_t bottom) {
  struct weft__ring *old = WEFT__LOAD(&deque->ring, RELAXED);
  struct weft__ring *ring = new_ring(2 * (size_t)(old->mask + 1), old);
  if (!ring) return NULL;
  for (int64_t i = top; i < bottom; i++) ring->slots[i & ring->mask] = item_at(old, i);
  WEFT__STORE(&deque->ring, ring, RELEASE);  // pairs with a thief's load of `ring`
  return ring;
}

bool weft__deque_push(struct weft__deque *deque, struct weft__work *work) {
  int64_t bottom = WEFT__LOAD(&deque->bottom, RELAXED);
  int64_t top = WEFT__LOAD(&deque->top, ACQUIRE);  // pairs with the steal that freed a slot
  struct weft__ring *ring = WEFT__LOAD(&deque->ring, RELAXED);
  if (bottom - top > ring->mask) ring = grow(deque, top, bottom);
  if (!ring) return false;
  WEFT__STORE(&ring->slots[bottom & ring->mask], work, RELAXED);
  WEFT__STORE(&deque->bottom, bottom + 1, RELEASE);  // pairs with a thief's load of `bottom`
  return true;
}

struct weft__work *weft__deque_peek(const struct weft__deque *deque) {
  int64_t bottom = WEFT__LOAD(&deque->bottom, RELAXED);
  if (bottom <= WEFT__LOAD(&deque->top, RELAXED)) return NULL;
  return item_at(WEFT__LOAD(&deque->ring, RELAXED), bottom - 1);
}

struct weft__work *weft__deque_pop(struct weft__deque *deque) {
  struct weft__work *work = weft__deque_peek(deque);
  if (!work) return NULL;
  int64_t index = WEFT__LOAD(&deque->bottom, RELAXED) - 1;
  // Pairs with a thief's two loads: it sees the claim, or this sees its steal.
  WEFT__SWAP(&deque->bottom, index);
  int64_t top = WEFT__LOAD(&deque->top, SEQ_CST);
  if (top < index) return work;
  if (top > index || !WEFT__CAS(&deque->top, &top, index + 1)) work = NULL;
  WEFT__STORE(&deque->bottom, index + 1, RELAXED);
  return work;
}

struct weft__work *weft__deque_steal(struct weft__deque *deque) {
  int64_t top = WEFT__LOAD(&deque->top, SEQ_CST);  // both pair with pop's swap and load
  if (top >= WEFT__LOAD(&deque->bottom, SEQ_CST)) return NULL;
  struct weft__work *work = item_at(WEFT__LOAD(&deque->ring, ACQUIRE), top);  // pairs with grow
  return WEFT__CAS(&deque->top, &top, top + 1) ? work : NULL;
}
