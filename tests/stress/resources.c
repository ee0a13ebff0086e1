// Leases, the mutex, the semaphore and the channel. No actor waits for one while it holds another,
// except through weft_pool_acquire_all.
#include "tests/stress/stress.h"

static void maybe_park(weft_task *task, struct actor *actor) {
  if (task && pick(actor, 4) == 0) granted(task, weft_yield(task), WEFT_FOREVER);
}

void occupy(weft_task *task, struct actor *actor, struct resource *resource) {
  REQUIRE(!resource->holder);
  resource->holder = actor;
  maybe_park(task, actor);
  REQUIRE(resource->holder == actor);
  resource->holder = NULL;
  actor->tallies[LEASES]++;
}

static void use_lease(weft_task *task, struct actor *actor, weft_lease lease) {
  occupy(task, actor, lease.resource);
  REQUIRE_OK(weft_lease_release(task, lease));
  REQUIRE(!weft_lease_is_held(lease));
  if (pick(actor, 16) == 0) REQUIRE(weft_lease_release(task, lease));
}

void take_lease(weft_task *task, struct actor *actor) {
  weft_pool *pool = actor->world->pools[pick(actor, POOLS)];
  weft_duration timeout = pick_timeout(actor);
  weft_lease lease;
  if (granted(task, weft_pool_acquire(task, pool, timeout, &lease), timeout))
    use_lease(task, actor, lease);
}

void take_every_pool(weft_task *task, struct actor *actor) {
  weft_pool *pools[POOLS];
  weft_lease leases[POOLS];
  uint64_t first = pick(actor, POOLS);
  for (size_t i = 0; i < POOLS; i++) pools[i] = actor->world->pools[(first + i) % POOLS];
  weft_duration timeout = pick_timeout(actor);
  if (!granted(task, weft_pool_acquire_all(task, pools, POOLS, timeout, leases), timeout)) return;
  for (size_t i = 0; i < POOLS; i++) {
    REQUIRE(leases[i].pool == pools[i]);
    use_lease(task, actor, leases[i]);
  }
}

// It may leave the unlocking to its end, so it runs as a task of its own.
static weft_status lock_and_unlock(weft_task *task, void *arg) {
  struct actor *actor = arg;
  weft_duration timeout = pick_timeout(actor);
  if (!granted(task, weft_mutex_lock(task, actor->world->mutex, timeout), timeout)) return WEFT_OK;
  occupy(task, actor, &actor->world->locked);
  return task && pick(actor, 2) ? WEFT_OK : weft_mutex_unlock(task, actor->world->mutex);
}

static weft_status spawn_locker(weft_task *task, void *actor) {
  return weft_spawn(task, lock_and_unlock, actor, NULL);
}

void take_mutex(weft_task *task, struct actor *actor) {
  require_planned(task ? weft_scope_run(task, spawn_locker, actor, NULL)
                       : lock_and_unlock(NULL, actor));
}

void take_permit(weft_task *task, struct actor *actor) {
  struct world *world = actor->world;
  weft_duration timeout = pick_timeout(actor);
  if (!granted(task, weft_semaphore_acquire(task, world->semaphore, timeout), timeout)) return;
  REQUIRE(atomic_fetch_add_explicit(&world->permits_out, 1, memory_order_relaxed) < PERMITS);
  maybe_park(task, actor);
  atomic_fetch_sub_explicit(&world->permits_out, 1, memory_order_relaxed);
  weft_semaphore_release(world->semaphore);
  actor->tallies[LEASES]++;
}

// Whoever has sent an item receives one, so every wait here ends.
void use_channel(weft_task *task, struct actor *actor) {
  struct world *world = actor->world;
  uint64_t sent = pick(actor, UINT32_MAX), received = 0;
  weft_duration timeout = pick_timeout(actor);
  if (!granted(task, weft_channel_send(task, world->channel, &sent, timeout), timeout)) return;
  maybe_park(task, actor);
  do timeout = pick_timeout(actor);
  while (!granted(task, weft_channel_receive(task, world->channel, timeout, &received), timeout));
  atomic_fetch_add_explicit(&world->in_channel, sent - received, memory_order_relaxed);
  actor->tallies[WAITS] += 2;
}
