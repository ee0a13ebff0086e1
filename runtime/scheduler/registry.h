// The process's runtimes, fibers and pools. Nothing leaves a list while its lock is held.
#ifndef WEFT_RUNTIME_SCHEDULER_REGISTRY_H_
#define WEFT_RUNTIME_SCHEDULER_REGISTRY_H_

#include <weft/types.h>

WEFT__BEGIN

enum weft__list { WEFT__RUNTIMES, WEFT__FIBERS, WEFT__POOLS, WEFT__LISTS };

// Zeroed until it is first listed.
struct weft__listing {
  struct weft__listing *next;
  struct weft__listing *last;
  uint32_t id;       // from 1 in each list
  uint32_t changes;  // a fiber's starts, ends, parks and resumptions while probes are on
};

// Each is the head of a ring, oldest first, and its `id` is the newest that was given out.
extern struct weft__listing weft__lists[WEFT__LISTS];

void weft__registry_add(enum weft__list list, struct weft__listing *listing);
// Does nothing if it is not listed.
void weft__registry_remove(struct weft__listing *listing);

void weft__registry_lock(void);
void weft__registry_unlock(void);

// A place in a list, which stays valid when the lock is released. Each call is under the lock.
struct weft__cursor {
  struct weft__cursor *next;
  struct weft__listing *head;
  struct weft__listing *at;
  uint32_t newest;  // later listings are left out, so that a walk ends
  bool removed;     // the listing that it last gave has left the list
};

void weft__cursor_open(struct weft__cursor *cursor);
void weft__cursor_close(struct weft__cursor *cursor);
// Moves to before the first listing.
void weft__cursor_rewind(struct weft__cursor *cursor, enum weft__list list);
// NULL after the last.
struct weft__listing *weft__cursor_next(struct weft__cursor *cursor);

// Allows for ids that wrap around.
static inline bool weft__id_is_older(uint32_t id, uint32_t other) {
  return (int32_t)(id - other) < 0;
}

WEFT__END

#endif
