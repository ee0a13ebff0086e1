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
  weft_scope *scope;  // the innermost open scope that the lease was taken inside
};

// Every task pays for zeroing these. Two cover a handle and a stream.
enum { WEFT__FIRST_CLAIMS = 2 };

// Starts zeroed on the task's frame, and is shared with the task's stolen jobs.
struct weft__owner {
  struct weft__claim first[WEFT__FIRST_CLAIMS];
  struct weft__claims *more;  // the newest and largest block of further claims
  bool has_claimed;
  weft_lease needed;  // what weft_task_lease returns
};

// At the task's end, once its jobs are joined.
void weft__owner_release_all(weft_task *task);

// As the body of the task's innermost scope returns. The leases taken inside it are released if it
// failed, and otherwise pass to `outer`.
void weft__owner_leave_scope(weft_task *task, weft_scope *outer, bool failed);

// NULL for an outside thread.
struct weft__owner *weft__owner_of(const weft_task *task);

// Makes a lease of a slot that the caller has to itself. `task` owns it, or is NULL. It fails
// only if there is no memory for a claim, and then restocks the slot.
weft_status weft__lease_begin(weft_task *task, weft_pool *pool, uint32_t slot, weft_lease *lease);

WEFT__END

#endif
