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

#define WEFT__EACH_LISTED(listing, list)                                                      \
  for (struct weft__listing *listing = weft__lists[list].next; listing != &weft__lists[list]; \
       listing = listing->next)

WEFT__END

#endif
