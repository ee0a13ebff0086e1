// Who owns a lease. An owner keeps a claim on each of its leases, and nobody else touches its
// claims. A release by anyone else leaves the claim stale, and keeps the pool's memory alive until
// the owner has noticed. So a release and the owner's end never wait for each other.
#ifndef WEFT_RUNTIME_LEASE_H_
#define WEFT_RUNTIME_LEASE_H_

#include <weft/pool.h>

WEFT__BEGIN

struct weft__claim {
  uintptr_t pool;  // 0 if the claim is free; odd while one of the owner's jobs is using the claim
  uint32_t slot;
  uint32_t generation;
};

enum { WEFT__FIRST_CLAIMS = 4 };

// Starts zeroed on the task's frame, and is shared with the task's stolen jobs.
struct weft__owner {
  struct weft__claim first[WEFT__FIRST_CLAIMS];
  struct weft__claims *more;  // the newest and largest block of further claims
  uint32_t cursor;            // one past the claim taken last; 0 if there has been none
  weft_lease needed;          // what weft_task_lease returns
};

// At the task's end, once its jobs are joined.
void weft__owner_release_all(weft_task *task);

// NULL for an outside thread.
struct weft__owner *weft__owner_of(const weft_task *task);

// Makes a lease of a slot that the caller has to itself. It fails only for an owner that is out of
// claims, and then restocks the slot.
weft_status weft__lease_begin(struct weft__owner *owner, weft_pool *pool, uint32_t slot,
                              weft_lease *lease);

WEFT__END

#endif
