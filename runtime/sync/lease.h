// A lease is a slot of a pool and a generation. claims.h says who owns it.
#ifndef WEFT_RUNTIME_SYNC_LEASE_H_
#define WEFT_RUNTIME_SYNC_LEASE_H_

#include <weft/pool.h>

WEFT__BEGIN

// Makes a lease of a slot that the caller has to itself. `task` owns it, or is NULL. It fails
// only if there is no memory for a claim, and then restocks the slot.
weft_status weft__lease_begin(weft_task *task, weft_pool *pool, uint32_t slot, weft_lease *lease);

// Releases a lease whose claim has just ended. Returns false if it was dead already.
bool weft__lease_revoke(weft_task *task, weft_lease lease);

WEFT__END

#endif
