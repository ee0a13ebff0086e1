// The process's runtimes, fibers and pools. Nothing leaves a list while its lock is held.
#ifndef WEFT_RUNTIME_INSPECT_REGISTRY_H_
#define WEFT_RUNTIME_INSPECT_REGISTRY_H_

#include <weft/types.h>

WEFT__BEGIN

enum weft__list { WEFT__RUNTIMES, WEFT__FIBERS, WEFT__POOLS, WEFT__LISTS };

// Zeroed until it is first listed.
struct weft__listing {
  struct weft__listing *next;
  struct weft__listing *last;
  uint32_t id;  // from 1 in each list
};

// Each is the head of a ring, oldest first, and its `id` is the newest that was given out.
extern struct weft__listing weft__lists[WEFT__LISTS];

void weft__registry_add(enum weft__list list, struct weft__listing *listing);
// Does nothing if it is not listed.
void weft__registry_remove(struct weft__listing *listing);

void weft__registry_lock(void);
void weft__registry_unlock(void);

// The listing after `listing`, the first after NULL, and NULL after the last. Under the lock.
static inline struct weft__listing *weft__listed_after(enum weft__list list,
                                                       const struct weft__listing *listing) {
  struct weft__listing *next = listing ? listing->next : weft__lists[list].next;
  return next == &weft__lists[list] ? NULL : next;
}

WEFT__END

#endif
