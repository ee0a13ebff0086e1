// A pool lends out a fixed set of resources. Tasks, outside threads and tasks that were spawned
// needing a lease share one lock-free list of waiters for each priority. A release goes straight to
// the oldest waiter, and nobody overtakes one. An acquire may spin for a few microseconds before it
// joins the list.
#ifndef WEFT_POOL_H_
#define WEFT_POOL_H_

#include <weft/types.h>

WEFT__BEGIN

enum { WEFT_MAX_POOL_SIZE = 1 << 24, WEFT_MAX_ACQUIRE = 16 };

// A lease belongs to the task, job, loop body or flow step that acquired it, whose own jobs may use
// it too. When a job, body or step succeeds, what it still owns passes to its caller. When it
// fails, that is released at once, as it is when a task ends or a scope's body fails. A lease may
// be copied; all copies die at its release.
typedef struct weft_lease {
  void *resource;
  weft_pool *pool;
  uint32_t slot;  // the resource's index in the pool
  uint32_t generation;
} weft_lease;

typedef struct weft_pool_options {
  size_t size;
  void *const *resources;  // `size` pointers, copied; or NULL, to tell leases apart by `slot`
  const char *name;        // copied
  // If given, a release calls this instead of freeing the resource. It gets a new lease with no
  // owner, to pass to weft_lease_restock now or later. `task` is the releaser, or NULL. It must
  // not wait.
  void (*recycle)(weft_task *task, weft_lease lease, void *arg);
  void *arg;
} weft_pool_options;

// A pool belongs to no runtime. Any thread.
WEFT_MUST_CHECK weft_status weft_pool_create(const weft_pool_options *options, weft_pool **pool);

// Fails, and frees nothing, while a lease is out. Every acquire must have returned, and every task
// that `needs` the pool must have started or been cleaned up. NULL is allowed. Any thread.
weft_status weft_pool_destroy(weft_pool *pool);

// Fails present and future waiters with `why`. Leases can still be released. Any thread.
void weft_pool_close(weft_pool *pool, weft_status why);

// Takes a lease. With WEFT_NO_WAIT, any thread; otherwise waits.
WEFT_MUST_CHECK weft_status weft_pool_acquire(weft_task *task, weft_pool *pool,
                                              weft_duration timeout, weft_lease *lease);

// Takes `leases[i]` from `pools[i]`, all or none, in an order that is the same for every caller,
// so two callers cannot deadlock. The pools must differ. Waits.
WEFT_MUST_CHECK weft_status weft_pool_acquire_all(weft_task *task, weft_pool *const *pools,
                                                  size_t count, weft_duration timeout,
                                                  weft_lease *leases);

// Any thread.
size_t weft_pool_size(const weft_pool *pool);
size_t weft_pool_idle(const weft_pool *pool);

// Fails if the lease was already released. `task` may be NULL. Any thread.
weft_status weft_lease_release(weft_task *task, weft_lease lease);

// Frees the resource without calling `recycle`. Any thread.
weft_status weft_lease_restock(weft_lease lease);

// Whether the lease is still out. Any thread.
bool weft_lease_is_held(weft_lease lease);

// Whether it is out, and belongs to the caller or to code that is waiting for the caller at a join.
// A job that runs beside the caller does not count. `task` may be NULL. Any thread.
bool weft_lease_is_owned(const weft_task *task, weft_lease lease);

// Handing a lease over: the giver detaches it, which leaves it with no owner and renews `lease`
// so that older copies die, and the receiver adopts it. Detach: any thread. Adopt: tasks only.
WEFT_MUST_CHECK weft_status weft_lease_detach(weft_lease *lease);
WEFT_MUST_CHECK weft_status weft_lease_adopt(weft_task *task, weft_lease *lease);

// The lease that the task was started with through `needs`; otherwise all zero. Tasks only.
weft_lease weft_task_lease(const weft_task *task);

WEFT__END

#endif
