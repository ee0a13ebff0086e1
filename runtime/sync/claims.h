// Who owns a lease. A fiber keeps a claim on each lease that its code has taken, oldest first, and
// nobody else touches those. A release by anyone else leaves the claim stale, and keeps the pool's
// memory alive until the fiber has noticed. So a release and its owner's end never wait for each
// other.
//
// The owner is the slot of the code that took the lease. When a job succeeds, its claims pass to
// the slot of its forker.
#ifndef WEFT_RUNTIME_SYNC_CLAIMS_H_
#define WEFT_RUNTIME_SYNC_CLAIMS_H_

#include "runtime/scheduler/claim_list.h"

WEFT__BEGIN

struct weft__slot;

// The claims of a stolen job, on their way to its joiner.
struct weft__claim_batch {
  struct weft__claim_batch *next;
  uint32_t count;
  struct weft__claim claims[];
};

// In all of these, `task` is the first free slot of the caller's fiber.

// Makes room for one more. Returns false if there is no memory.
bool weft__claims_reserve(weft_task *task);
// After that: claims the lease for the task's level.
void weft__claim_lease(weft_task *task, weft_lease lease);
// Ends the claim on a lease that the caller has just killed. Returns false if it has none.
bool weft__claim_drop(const weft_task *task, weft_lease lease);

// Releases the leases claimed since `next_serial` was `serial`.
void weft__claims_release_since(weft_task *task, uint64_t serial);
// Releases those of the task's level.
void weft__claims_release_level(weft_task *task);
// Releases all, at the end of a task or stolen job.
void weft__claims_release_all(weft_task *task);

bool weft__has_claims_at_level(const weft_task *task);

// Passes those of the next level to `forker`, which is the slot before the first free one.
void weft__claims_pass_down(weft_task *forker);

// The same for a stolen job, in two steps. Each releases what it has no memory for, and fails.
weft_status weft__claims_send(weft_task *task, struct weft__slot *forker);
weft_status weft__claims_receive(weft_task *task);

WEFT__END

#endif
