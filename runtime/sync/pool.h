// A pool is a sema whose tokens are its slots.
#ifndef WEFT_RUNTIME_SYNC_POOL_H_
#define WEFT_RUNTIME_SYNC_POOL_H_

#include <weft/pool.h>

#include "runtime/scheduler/registry.h"
#include "runtime/sync/lease.h"
#include "runtime/sync/sema.h"

WEFT__BEGIN

// Written by the one thread that has the slot to itself, between two leases. Its owner's fiber may
// also change `claim` and `owner`; see claims.h.
struct weft__resource {
  alignas(WEFT__LINE / 2) uint32_t generation;  // odd while a lease is out
  uint32_t claim;                               // a hint: its index among the fiber's claims
  const struct weft__slot *owner;
  const struct weft__fiber *root;  // of the owner's task; NULL if the lease has no owner
  void *resource;
};

struct weft_pool {
  struct weft__sema sema;
  int64_t stale_claims;  // plus a large bias until the pool is destroyed
  uint32_t size;
  const char *name;  // or NULL
  void (*recycle)(weft_task *task, weft_lease lease, void *arg);
  void *arg;
  struct weft__resource *slots;
  struct weft__listing listing;
};

// The three steps of an acquire; see weft__sema_enlist. weft__pool_collect gives the lease to
// `task`, or to nobody if that is NULL.
weft_status weft__pool_enlist(weft_pool *pool, int priority, struct weft__waiter *waiter,
                              struct weft__ticket *ticket);
bool weft__pool_withdraw(weft_pool *pool, struct weft__ticket *ticket);
weft_status weft__pool_collect(weft_task *task, weft_pool *pool, struct weft__ticket *ticket,
                               weft_lease *lease);

// Frees a destroyed pool when its last stale claim goes.
void weft__pool_count_stale(weft_pool *pool, int64_t change);

// The pool that a wait with this source is for, or NULL.
weft_pool *weft__pool_of_source(const struct weft__source *source);

WEFT__END

#endif
