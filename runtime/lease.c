#include "runtime/lease.h"

#include <stdlib.h>
#include <weft/task.h>

#include "runtime/pool.h"
#include "runtime/worker.h"

enum { FREE = 0, IN_USE = 1 };

struct weft__claims {
  struct weft__claims *older;
  uint32_t count;
  struct {
    alignas(WEFT__LINE / 2) struct weft__claim claim;
  } padded[];
};

static const weft_error not_held = {
    WEFT_INVALID, 0,
    "the lease is not held: it was released or handed over already, or never taken"};

struct weft__owner *weft__owner_of(const weft_task *task) {
  return task ? task->context->owner : NULL;
}

weft_lease weft_task_lease(const weft_task *task) {
  return weft__owner_of(task)->needed;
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

static weft_lease claimed(const struct weft__claim *claim, uintptr_t pool) {
  return (weft_lease){NULL, (weft_pool *)pool, claim->slot, claim->generation};
}

// An owner's jobs never wait for each other's claims: they pass over one that is in use.
static bool try_use(struct weft__claim *claim, uintptr_t pool) {
  return !(pool & IN_USE) && WEFT__CAS(&claim->pool, &pool, pool | IN_USE);
}

static void stop_using(struct weft__claim *claim, uintptr_t pool) {
  WEFT__STORE(&claim->pool, pool, RELEASE);  // pairs with try_use
}

// Leaves the claim in use if it is free or, when `stale_too`, its lease is dead.
static bool try_take(struct weft__claim *claim, bool stale_too) {
  uintptr_t pool = WEFT__LOAD(&claim->pool, RELAXED);
  if ((pool != FREE && !stale_too) || !try_use(claim, pool)) return false;
  if (pool == FREE) return true;
  weft_lease lease = claimed(claim, pool);
  if (weft_lease_is_held(lease)) {
    stop_using(claim, pool);
    return false;
  }
  weft__pool_count_stale(lease.pool, -1);
  return true;
}

// A free claim if there is one, or else a stale one. `block` is NULL for the first claims.
static struct weft__claim *search(weft_task *task, struct weft__claims *block) {
  uint32_t count = block ? block->count : WEFT__FIRST_CLAIMS;
  for (uint32_t step = 0; step < 2 * count; step++) {
    uint32_t index = (task->last_claim + step) & (count - 1);
    struct weft__claim *claim =
        block ? &block->padded[index].claim : &weft__owner_of(task)->first[index];
    if (!try_take(claim, step >= count)) continue;
    task->last_claim = index;
    return claim;
  }
  return NULL;
}

// Searches the newest block alone, and doubles it when it is full. A stolen job leaves the first
// claims alone, since it would have to share their cache line.
static struct weft__claim *take_claim(weft_task *task) {
  struct weft__owner *owner = weft__owner_of(task);
  if (!WEFT__LOAD(&owner->has_claimed, RELAXED)) WEFT__STORE(&owner->has_claimed, true, RELAXED);
  struct weft__claims *block = WEFT__LOAD(&owner->more, ACQUIRE);  // pairs with the swap below
  for (;;) {
    struct weft__claim *claim =
        block || task->origin->kind != WEFT__JOB ? search(task, block) : NULL;
    if (claim) return claim;
    uint32_t count = 2 * (block ? block->count : WEFT__FIRST_CLAIMS);
    struct weft__claims *larger =
        weft__allocate_lines(sizeof *larger + count * sizeof *larger->padded);
    if (!larger) return NULL;
    larger->older = block;
    larger->count = count;
    if (WEFT__CAS(&owner->more, &block, larger))
      block = larger;
    else
      free(larger);
  }
}

// `claim` is in use, or NULL along with `task`.
static weft_lease begin(const weft_task *task, struct weft__claim *claim, weft_pool *pool,
                        uint32_t index) {
  struct weft__slot *slot = &pool->slots[index];
  weft_lease lease = {slot->resource, pool, index, WEFT__LOAD(&slot->generation, RELAXED) + 1};
  WEFT__STORE(&slot->owner, weft__owner_of(task), RELAXED);
  slot->claim = claim;
  WEFT__STORE(&slot->generation, lease.generation, RELEASE);  // pairs with `win`
  if (claim) {
    WEFT__STORE(&claim->scope, task->context->scope, RELAXED);
    claim->slot = index;
    claim->generation = lease.generation;
    stop_using(claim, (uintptr_t)pool);
  }
  return lease;
}

weft_status weft__lease_begin(weft_task *task, weft_pool *pool, uint32_t slot, weft_lease *lease) {
  struct weft__claim *claim = task ? take_claim(task) : NULL;
  if (task && !claim) {
    weft__gate_put(&pool->gate, slot);
    return &weft__no_memory;
  }
  *lease = begin(task, claim, pool, slot);
  return WEFT_OK;
}

// The claim may have been found stale and taken for another lease already.
static bool try_drop(struct weft__claim *claim, weft_lease lease) {
  if (!try_use(claim, (uintptr_t)lease.pool)) return false;
  bool same = claim->slot == lease.slot && claim->generation == lease.generation;
  stop_using(claim, same ? FREE : (uintptr_t)lease.pool);
  return same;
}

// Kills the lease, and leaves its slot to the caller.
static weft_status end(const weft_task *task, weft_lease lease) {
  if (!is_well_formed(lease) || !win(lease)) return &not_held;
  struct weft__slot *slot = &lease.pool->slots[lease.slot];
  struct weft__owner *owner = WEFT__LOAD(&slot->owner, RELAXED);
  if (!owner) return WEFT_OK;
  WEFT__STORE(&slot->owner, NULL, RELAXED);
  if (owner != weft__owner_of(task) || !try_drop(slot->claim, lease))
    weft__pool_count_stale(lease.pool, 1);
  return WEFT_OK;
}

static void pass_on(weft_task *task, weft_pool *pool, uint32_t slot) {
  if (pool->recycle)
    pool->recycle(task, begin(NULL, NULL, pool, slot), pool->arg);
  else
    weft__gate_put(&pool->gate, slot);
}

weft_status weft_lease_release(weft_task *task, weft_lease lease) {
  if (!task) task = weft_task_current();
  WEFT_TRY(end(task, lease));
  pass_on(task, lease.pool, lease.slot);
  return WEFT_OK;
}

weft_status weft_lease_restock(weft_lease lease) {
  WEFT_TRY(end(weft_task_current(), lease));
  weft__gate_put(&lease.pool->gate, lease.slot);
  return WEFT_OK;
}

weft_status weft_lease_detach(weft_lease *lease) {
  if (!lease) return &not_held;
  WEFT_TRY(end(weft_task_current(), *lease));
  *lease = begin(NULL, NULL, lease->pool, lease->slot);
  return WEFT_OK;
}

weft_status weft_lease_adopt(weft_task *task, weft_lease *lease) {
  if (!task) task = weft_task_current();
  if (!task) return WEFT__ERROR(WEFT_INVALID, "only a task can adopt a lease");
  if (!lease) return &not_held;
  struct weft__claim *claim = take_claim(task);
  if (!claim) return &weft__no_memory;
  weft_status status = end(task, *lease);
  if (status)
    stop_using(claim, FREE);
  else
    *lease = begin(task, claim, lease->pool, lease->slot);
  return status;
}

// `claim` is in use.
static void release_claim(weft_task *task, struct weft__claim *claim, uintptr_t pool) {
  weft_lease lease = claimed(claim, pool);
  stop_using(claim, FREE);
  if (win(lease)) {
    WEFT__STORE(&lease.pool->slots[lease.slot].owner, NULL, RELAXED);
    pass_on(task, lease.pool, lease.slot);
  } else {
    weft__pool_count_stale(lease.pool, -1);
  }
}

// Newest first, more or less.
static inline void each_claim(weft_task *task, weft_scope *scope,
                              void (*visit)(weft_task *, struct weft__claim *, weft_scope *)) {
  struct weft__owner *owner = weft__owner_of(task);
  // Pairs with take_claim.
  for (struct weft__claims *block = WEFT__LOAD(&owner->more, ACQUIRE); block; block = block->older)
    for (uint32_t i = block->count; i--;) visit(task, &block->padded[i].claim, scope);
  for (uint32_t i = WEFT__FIRST_CLAIMS; i--;) visit(task, &owner->first[i], scope);
}

static bool is_inside(const struct weft__claim *claim, const weft_scope *scope) {
  return WEFT__LOAD(&claim->scope, RELAXED) == scope;
}

// A job that was forked outside the scope may be looking at the claim, for a few instructions.
static void release_if_inside(weft_task *task, struct weft__claim *claim, weft_scope *scope) {
  for (unsigned spins = 0; is_inside(claim, scope); weft__relax(&spins)) {
    uintptr_t pool = WEFT__LOAD(&claim->pool, RELAXED);
    if (pool == FREE) return;
    if (!try_use(claim, pool)) continue;
    if (is_inside(claim, scope))
      release_claim(task, claim, pool);
    else
      stop_using(claim, pool);
    return;
  }
}

static void move_out(weft_task *task, struct weft__claim *claim, weft_scope *outer) {
  weft_scope *inner = task->context->scope;
  if (is_inside(claim, inner)) WEFT__CAS(&claim->scope, &inner, outer);
}

void weft__owner_leave_scope(weft_task *task, weft_scope *outer, bool failed) {
  if (!WEFT__LOAD(&weft__owner_of(task)->has_claimed, RELAXED)) return;
  if (failed) each_claim(task, task->context->scope, release_if_inside);
  each_claim(task, outer, move_out);
}

// No job is left to share the claims with.
static void release_if_taken(weft_task *task, struct weft__claim *claim, weft_scope *scope) {
  (void)scope;
  uintptr_t pool = WEFT__LOAD(&claim->pool, RELAXED);
  if (pool != FREE) release_claim(task, claim, pool);
}

void weft__owner_release_all(weft_task *task) {
  struct weft__owner *owner = weft__owner_of(task);
  if (!owner->has_claimed) return;
  // A recycle function may take other leases.
  while (owner->has_claimed) {
    owner->has_claimed = false;
    each_claim(task, NULL, release_if_taken);
  }
  for (struct weft__claims *block; (block = owner->more);) {
    owner->more = block->older;
    free(block);
  }
}
