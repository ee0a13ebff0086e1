#include "runtime/sync/lease.h"

#include <weft/task.h>

#include "runtime/scheduler/current.h"
#include "runtime/scheduler/fiber.h"
#include "runtime/sync/claims.h"
#include "runtime/sync/pool.h"

static const weft_error not_held = {
    WEFT_INVALID, 0,
    "the lease is not held: it was released or handed over already, or never taken"};

weft_lease weft_task_lease(const weft_task *task) {
  const weft_lease *needed = weft__context_of(task)->needed;
  return needed ? *needed : (weft_lease){0};
}

static bool is_well_formed(weft_lease lease) {
  return lease.pool && lease.slot < lease.pool->size && lease.generation % 2;
}

bool weft_lease_is_held(weft_lease lease) {
  // Pairs with the swap in `win`.
  return is_well_formed(lease) &&
         WEFT__LOAD(&lease.pool->slots[lease.slot].generation, ACQUIRE) == lease.generation;
}

// Kills the lease. The one caller for whom that succeeds has the slot to itself.
static bool win(weft_lease lease) {
  uint32_t next = lease.generation + 1;
  return WEFT__CAS(&lease.pool->slots[lease.slot].generation, &lease.generation, next);
}

// `task`, if there is one, has room for a claim.
static weft_lease begin(weft_task *task, weft_pool *pool, uint32_t index) {
  struct weft__resource *slot = &pool->slots[index];
  weft_lease lease = {slot->resource, pool, index, WEFT__LOAD(&slot->generation, RELAXED) + 1};
  if (task) {
    WEFT__STORE(&slot->owner, weft__slot_of(task), RELAXED);
    WEFT__STORE(&slot->root, weft__fiber_of(task)->root, RELAXED);
    weft__claim_lease(task, lease);
  }
  WEFT__STORE(&slot->generation, lease.generation, RELEASE);  // pairs with `win`
  return lease;
}

weft_status weft__lease_begin(weft_task *task, weft_pool *pool, uint32_t slot, weft_lease *lease) {
  if (task && !weft__claims_reserve(task)) {
    weft__sema_put(&pool->sema, slot);
    return &weft__no_memory;
  }
  *lease = begin(task, pool, slot);
  return WEFT_OK;
}

// For a lease that was just killed. Returns whether it had an owner.
static bool disown(weft_lease lease) {
  struct weft__resource *slot = &lease.pool->slots[lease.slot];
  if (!WEFT__LOAD(&slot->root, RELAXED)) return false;
  WEFT__STORE(&slot->owner, NULL, RELAXED);
  WEFT__STORE(&slot->root, NULL, RELAXED);
  return true;
}

// Kills the lease, and leaves its slot to the caller.
static weft_status end(const weft_task *task, weft_lease lease) {
  if (!is_well_formed(lease) || !win(lease)) return &not_held;
  if (disown(lease) && !(task && weft__claim_drop(task, lease))) {
    weft__pool_count_stale(lease.pool, 1);
  }
  return WEFT_OK;
}

static void pass_on(weft_task *task, weft_pool *pool, uint32_t slot) {
  if (pool->recycle)
    pool->recycle(task, begin(NULL, pool, slot), pool->arg);
  else
    weft__sema_put(&pool->sema, slot);
}

bool weft__lease_revoke(weft_task *task, weft_lease lease) {
  if (!win(lease)) return false;
  disown(lease);
  pass_on(task, lease.pool, lease.slot);
  return true;
}

weft_status weft_lease_release(weft_task *task, weft_lease lease) {
  if (!task || !weft__is_callers(task)) task = weft_task_current();
  WEFT_TRY(end(task, lease));
  pass_on(task, lease.pool, lease.slot);
  return WEFT_OK;
}

weft_status weft_lease_restock(weft_lease lease) {
  WEFT_TRY(end(weft_task_current(), lease));
  weft__sema_put(&lease.pool->sema, lease.slot);
  return WEFT_OK;
}

weft_status weft_lease_detach(weft_lease *lease) {
  if (!lease) return &not_held;
  WEFT_TRY(end(weft_task_current(), *lease));
  *lease = begin(NULL, lease->pool, lease->slot);
  return WEFT_OK;
}

weft_status weft_lease_adopt(weft_task *task, weft_lease *lease) {
  WEFT_TRY(weft__resolve(&task));
  if (!task) return WEFT__ERROR(WEFT_INVALID, "only a task can adopt a lease");
  if (!lease) return &not_held;
  if (!weft__claims_reserve(task)) return &weft__no_memory;
  WEFT_TRY(end(task, *lease));
  *lease = begin(task, lease->pool, lease->slot);
  return WEFT_OK;
}
