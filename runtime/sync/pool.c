#include "runtime/sync/pool.h"

#include <stdlib.h>
#include <string.h>
#include <weft/task.h>

#include "runtime/scheduler/current.h"
#include "runtime/scheduler/driver.h"
#include "runtime/scheduler/scheduler.h"

static const char noun[] = "a pool";

// Stale claims may be noticed before they are counted, so a live pool's count stays far from zero.
#define ALIVE (INT64_C(1) << 62)

static const weft_error no_pool = {WEFT_INVALID, 0, "pool is NULL"};

weft_status weft_pool_create(const weft_pool_options *options, weft_pool **pool) {
  if (!options || !pool)
    return WEFT__ERROR(WEFT_INVALID, "weft_pool_create needs options and a place for the pool");
  size_t size = options->size;
  if (size == 0 || size > WEFT_MAX_POOL_SIZE)
    return weft_fail(WEFT_INVALID, 0, "a pool's size must be from 1 to %d, not %zu",
                     WEFT_MAX_POOL_SIZE, size);
  size_t name_size = options->name ? strlen(options->name) + 1 : 0;
  weft_pool *made = weft__allocate_lines(
      sizeof *made + size * (sizeof(struct weft__resource) + sizeof(struct weft__token_link)) +
      name_size);
  if (!made) return &weft__no_memory;
  made->stale_claims = ALIVE;
  made->size = (uint32_t)size;
  made->recycle = options->recycle;
  made->arg = options->arg;
  made->slots = (struct weft__resource *)(made + 1);
  for (size_t i = 0; options->resources && i < size; i++)
    made->slots[i].resource = options->resources[i];
  struct weft__token_link *links = (struct weft__token_link *)(made->slots + size);
  if (options->name) made->name = memcpy(links + size, options->name, name_size);
  weft__sema_init(&made->sema, noun, made->size, links);
  made->sema.lingers = true;
  weft__registry_add(WEFT__POOLS, &made->listing);
  *pool = made;
  return WEFT_OK;
}

weft_status weft_pool_destroy(weft_pool *pool) {
  if (!pool) return WEFT_OK;
  size_t out = pool->size - weft_pool_idle(pool);
  if (out)
    return weft_fail(WEFT_INVALID, 0, "cannot destroy pool \"%s\": %zu of its leases are still out",
                     pool->name ? pool->name : "", out);
  weft__registry_remove(&pool->listing);
  weft__sema_destroy(&pool->sema);
  weft__pool_count_stale(pool, -ALIVE);
  return WEFT_OK;
}

void weft__pool_count_stale(weft_pool *pool, int64_t change) {
  if (WEFT__ADD(&pool->stale_claims, change) + change == 0) free(pool);
}

void weft_pool_close(weft_pool *pool, weft_status why) {
  if (pool)
    weft__sema_close(&pool->sema, why ? why : WEFT__ERROR(WEFT_CLOSED, "the pool is closed"));
}

size_t weft_pool_size(const weft_pool *pool) {
  return pool ? pool->size : 0;
}

size_t weft_pool_idle(const weft_pool *pool) {
  return pool ? weft__sema_idle(&pool->sema) : 0;
}

weft_status weft_pool_acquire(weft_task *task, weft_pool *pool, weft_duration timeout,
                              weft_lease *lease) {
  if (!lease) return WEFT__ERROR(WEFT_INVALID, "lease is NULL");
  *lease = (weft_lease){0};
  if (!pool) return &no_pool;
  WEFT_TRY(weft__resolve(&task));
  uint32_t slot = task ? weft__fiber_of(task)->last_slot : 0;
  WEFT_TRY(weft__sema_take(task, &pool->sema, timeout, &slot));
  if (task) weft__fiber_of(task)->last_slot = slot;
  return weft__lease_begin(task, pool, slot, lease);
}

// Fills `order` with the pools' indexes, by address.
static weft_status sort_pools(weft_pool *const *pools, size_t count, size_t *order) {
  for (size_t i = 0; i < count; i++) {
    if (!pools[i]) return &no_pool;
    size_t place = 0;
    for (size_t other = 0; other < count; other++) {
      if (other != i && pools[other] == pools[i])
        return WEFT__ERROR(WEFT_INVALID, "the same pool is listed twice");
      place += (uintptr_t)pools[other] < (uintptr_t)pools[i];
    }
    order[place] = i;
  }
  return WEFT_OK;
}

static int64_t clock_of(const weft_task *task) {
  return task ? weft__clock(weft_task_runtime(task)) : weft__now();
}

weft_status weft_pool_acquire_all(weft_task *task, weft_pool *const *pools, size_t count,
                                  weft_duration timeout, weft_lease *leases) {
  if (count > WEFT_MAX_ACQUIRE)
    return weft_fail(WEFT_INVALID, 0, "at most %d pools can be acquired from at once, not %zu",
                     WEFT_MAX_ACQUIRE, count);
  if (count && (!pools || !leases)) return WEFT__ERROR(WEFT_INVALID, "pools or leases is NULL");
  size_t order[WEFT_MAX_ACQUIRE] = {0};
  WEFT_TRY(sort_pools(pools, count, order));
  if (!task) task = weft_task_current();
  bool timed = timeout > 0 && timeout < WEFT_FOREVER;
  int64_t start = timed ? clock_of(task) : 0;
  for (size_t taken = 0; taken < count; taken++) {
    weft_duration left = timeout;
    if (timed && taken) left -= weft__min(clock_of(task) - start, timeout - 1);
    weft_status status = weft_pool_acquire(task, pools[order[taken]], left, &leases[order[taken]]);
    if (!status) continue;
    // They were never used, so they need no recycling.
    while (taken--) (void)weft_lease_restock(leases[order[taken]]);
    memset(leases, 0, count * sizeof *leases);
    return status;
  }
  return WEFT_OK;
}

weft_status weft__pool_enlist(weft_pool *pool, int priority, struct weft__waiter *waiter,
                              struct weft__ticket *ticket) {
  return weft__sema_enlist(&pool->sema, priority, waiter, ticket);
}

bool weft__pool_withdraw(weft_pool *pool, struct weft__ticket *ticket) {
  return weft__sema_withdraw(&pool->sema, ticket);
}

weft_status weft__pool_collect(weft_task *task, weft_pool *pool, struct weft__ticket *ticket,
                               weft_lease *lease) {
  uint32_t slot = 0;
  WEFT_TRY(weft__sema_collect(ticket, &slot));
  return weft__lease_begin(task, pool, slot, lease);
}

weft_pool *weft__pool_of_source(const struct weft__source *source) {
  if (source->name != noun) return NULL;
  return WEFT__CONTAINER(source, weft_pool, sema.source);
}
