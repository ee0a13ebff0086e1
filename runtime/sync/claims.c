#include "runtime/sync/claims.h"

#include <stdlib.h>
#include <string.h>
#include <weft/task.h>

#include "runtime/scheduler/fiber.h"
#include "runtime/sync/lease.h"
#include "runtime/sync/pool.h"

static struct weft__claims *claims_of(const weft_task *task) {
  return &weft__fiber_of(task)->claims;
}

static weft_lease lease_of(const struct weft__claim *claim) {
  return (weft_lease){NULL, claim->pool, claim->slot, claim->generation};
}

static struct weft__resource *resource_of(const struct weft__claim *claim) {
  return &claim->pool->slots[claim->slot];
}

// The lease may have died and been taken again meanwhile. That only costs the new owner its hint,
// and so leaves its claim stale.
static void put(struct weft__claims *claims, struct weft__claim claim) {
  WEFT__STORE(&resource_of(&claim)->claim, claims->count, RELAXED);
  claims->at[claims->count++] = claim;
}

// Forgets the claims whose leases are dead.
static void compact(struct weft__claims *claims) {
  const uint32_t count = claims->count;
  claims->count = 0;
  for (uint32_t i = 0; i < count; i++) {
    const struct weft__claim claim = claims->at[i];
    if (weft_lease_is_held(lease_of(&claim))) {
      put(claims, claim);
    } else if (claim.pool) {
      weft__pool_count_stale(claim.pool, -1);
    }
  }
}

bool weft__claims_reserve(weft_task *task) {
  struct weft__claims *claims = claims_of(task);
  if (claims->count < claims->capacity) return true;
  compact(claims);
  if (claims->count <= claims->capacity / 2) return true;
  struct weft__claim *larger = malloc(2 * (size_t)claims->capacity * sizeof *larger);
  if (!larger) return claims->count < claims->capacity;
  memcpy(larger, claims->at, claims->count * sizeof *larger);
  if (claims->at != claims->first) free(claims->at);
  claims->at = larger;
  claims->capacity *= 2;
  return true;
}

void weft__claim_lease(weft_task *task, weft_lease lease) {
  struct weft__claims *claims = claims_of(task);
  put(claims, (struct weft__claim){lease.pool, lease.slot, lease.generation, claims->next_serial++,
                                   weft__slot_of(task)->level});
  weft__note_state(task);
}

bool weft__claim_drop(const weft_task *task, weft_lease lease) {
  struct weft__claims *claims = claims_of(task);
  const uint32_t index = WEFT__LOAD(&lease.pool->slots[lease.slot].claim, RELAXED);
  if (index >= claims->count) return false;
  struct weft__claim *claim = &claims->at[index];
  if (claim->pool != lease.pool || claim->slot != lease.slot ||
      claim->generation != lease.generation) {
    return false;
  }
  claim->pool = NULL;
  while (claims->count && !claims->at[claims->count - 1].pool) claims->count--;
  return true;
}

static void release(weft_task *task, struct weft__claim claim) {
  if (claim.pool && !weft__lease_revoke(task, lease_of(&claim))) {
    weft__pool_count_stale(claim.pool, -1);
  }
}

// A recycle function may take other leases, or release them.
static void release_newest(weft_task *task, uint64_t serial, uint32_t level) {
  struct weft__claims *claims = claims_of(task);
  while (claims->count) {
    const struct weft__claim claim = claims->at[claims->count - 1];
    if (claim.serial < serial || claim.level < level) break;
    claims->count--;
    release(task, claim);
  }
}

void weft__claims_release_since(weft_task *task, uint64_t serial) {
  release_newest(task, serial, 0);
}

void weft__claims_release_level(weft_task *task) {
  release_newest(task, 0, weft__slot_of(task)->level);
}

void weft__claims_release_all(weft_task *task) {
  struct weft__claims *claims = claims_of(task);
  release_newest(task, 0, 0);
  if (claims->at == claims->first) return;
  free(claims->at);
  weft__claims_init(claims);
}

bool weft__has_claims_at_level(const weft_task *task) {
  const struct weft__claims *claims = claims_of(task);
  return claims->count && claims->at[claims->count - 1].level >= weft__slot_of(task)->level;
}

// If the lease has died, the owner is no longer `from`.
static void change_owner(const struct weft__claim *claim, const struct weft__slot *from,
                         const struct weft__slot *to) {
  if (claim->pool) WEFT__CAS(&resource_of(claim)->owner, &from, to);
}

void weft__claims_pass_down(weft_task *forker) {
  const struct weft__slot *slot = weft__slot_of(forker);
  struct weft__claims *claims = claims_of(forker);
  for (uint32_t i = claims->count; i && claims->at[i - 1].level > slot->level; i--) {
    change_owner(&claims->at[i - 1], weft__slot_at(slot->fiber, slot->level + 1), slot);
    claims->at[i - 1].level = slot->level;
    weft__note_state(forker);
  }
}

weft_status weft__claims_send(weft_task *task, struct weft__slot *forker) {
  struct weft__claims *claims = claims_of(task);
  compact(claims);
  const size_t bytes = claims->count * sizeof *claims->at;
  struct weft__claim_batch *batch = bytes ? malloc(sizeof *batch + bytes) : NULL;
  if (batch) {
    batch->next = NULL;
    batch->count = claims->count;
    memcpy(batch->claims, claims->at, bytes);
    while (claims->count) change_owner(&claims->at[--claims->count], weft__slot_of(task), forker);
    while (!WEFT__CAS(&forker->claim_batches, &batch->next, batch)) continue;
  }
  weft__claims_release_all(task);
  return bytes && !batch ? &weft__no_memory : WEFT_OK;
}

weft_status weft__claims_receive(weft_task *task) {
  weft_status status = WEFT_OK;
  struct weft__claim_batch *batch = WEFT__LOAD(&weft__slot_of(task)->claim_batches, RELAXED);
  for (struct weft__claim_batch *next; batch; batch = next) {
    for (uint32_t i = 0; i < batch->count; i++) {
      if (weft__claims_reserve(task)) {
        weft__claim_lease(task, lease_of(&batch->claims[i]));
      } else {
        release(task, batch->claims[i]);
        status = &weft__no_memory;
      }
    }
    next = batch->next;
    free(batch);
  }
  return status;
}

bool weft_lease_is_owned(const weft_task *task, weft_lease lease) {
  if (!task) task = weft_task_current();
  if (!task || !weft_lease_is_held(lease)) return false;
  const struct weft__slot *owner = WEFT__LOAD(&lease.pool->slots[lease.slot].owner, RELAXED);
  for (const struct weft__slot *slot = weft__slot_of(task); owner && slot;
       slot = WEFT__LOAD(&slot->fiber->parent, RELAXED)) {
    if (weft__level_in(slot->fiber, owner) <= slot->level) return true;
  }
  return false;
}
