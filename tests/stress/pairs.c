// Trees of calls, each level started in its own way: calls that fail while they hold things, and
// calls that must keep their thread and their floating-point modes.
#include <fenv.h>
#include <unistd.h>

#include "tests/runtime/ways.h"
#include "tests/stress/stress.h"

enum { MOST_LEVELS = 3 };

static const struct way *pick_way(struct actor *actor, int traits) {
  for (;;) {
    const struct way *way = &ways[pick(actor, WAY_COUNT)];
    if ((way->traits & traits) == traits) return way;
  }
}

struct pair {
  struct actor actors[2];
  int levels;
  weft_pool *pool;  // NULL for the mutex
  int rounding;
  const struct pair *parent;
};

static weft_status run_pair(weft_task *task, struct actor *actor, struct pair *pair, int traits,
                            weft_index_fn fn) {
  for (size_t i = 0; i < 2; i++) pair->actors[i] = actor_child(actor);
  weft_status status = pick_way(actor, traits)->run(task, fn, pair);
  for (size_t i = 0; i < 2; i++) actor_absorb(actor, &pair->actors[i]);
  actor->tallies[FORKS]++;
  return status;
}

static weft_status fail_somehow(weft_task *task, struct actor *actor) {
  weft_event never = {0};
  const uint64_t choice = pick(actor, 3);
  if (choice == 0) return &planned_error;
  if (choice == 1) weft_cancel(task);
  return weft_event_wait(task, &never, 1 + (weft_duration)pick(actor, 20 * WEFT_MICROSECOND));
}

// A leaf either releases what it took or fails with it, so a stranded lease hangs the others.
static weft_status hold_and_fail(weft_task *task, void *arg, size_t index) {
  struct pair *pair = arg;
  struct actor *actor = &pair->actors[index];
  struct world *world = actor->world;
  if (pair->levels) {
    struct pair inner = {.levels = pair->levels - 1, .pool = pair->pool};
    return run_pair(task, actor, &inner, CAN_FAIL, hold_and_fail);
  }
  const weft_duration timeout = pick_timeout(actor);
  weft_lease lease = {0};
  if (!pair->pool) REQUIRE(weft_mutex_unlock(task, world->mutex));
  weft_status status = pair->pool ? weft_pool_acquire(task, pair->pool, timeout, &lease)
                                  : weft_mutex_lock(task, world->mutex, timeout);
  if (!granted(task, status, timeout)) return WEFT_OK;
  REQUIRE(!pair->pool || weft_lease_is_owned(task, lease));
  occupy(task, actor, pair->pool ? lease.resource : &world->locked);
  if (pick(actor, 2)) return fail_somehow(task, actor);
  REQUIRE_OK(pair->pool ? weft_lease_release(task, lease) : weft_mutex_unlock(task, world->mutex));
  return WEFT_OK;
}

// It succeeds, so the end of its scope releases nothing.
static weft_status start_failing(weft_task *task, void *arg) {
  struct actor *actor = arg;
  struct pair root = {.levels = (int)pick(actor, MOST_LEVELS)};
  if (pick(actor, 4)) root.pool = actor->world->pools[pick(actor, POOLS)];
  require_planned(run_pair(task, actor, &root, CAN_FAIL, hold_and_fail));
  REQUIRE(weft_mutex_unlock(task, actor->world->mutex));
  return WEFT_OK;
}

void fail_while_holding(weft_task *task, struct actor *actor) {
  weft_scope_options options = {0};
  if (pick(actor, 4) == 0) options.timeout = 1 + (weft_duration)pick(actor, 50 * WEFT_MICROSECOND);
  require_planned(weft_scope_run(task, start_failing, actor, &options));
}

// The innermost pair that this thread has started and not yet joined.
static _Thread_local const struct pair *open_pair;

static weft_status stay(weft_task *task, void *arg, size_t index) {
  struct pair *pair = arg;
  REQUIRE(fegetround() == pair->rounding);
  const struct pair *outer = open_pair, *ancestor = pair;
  while (ancestor && ancestor != outer) ancestor = ancestor->parent;
  REQUIRE(ancestor == outer);
  if (!pair->levels) return WEFT_OK;
  struct pair inner = {.levels = pair->levels - 1, .rounding = pair->rounding, .parent = pair};
  const pid_t thread = gettid();
  open_pair = &inner;
  weft_status status = run_pair(task, &pair->actors[index], &inner, KEEPS_THREAD, stay);
  REQUIRE(gettid() == thread && open_pair == &inner && fegetround() == pair->rounding);
  open_pair = outer;
  return status;
}

static weft_status stay_in_range(weft_task *task, void *pair, size_t begin, size_t end) {
  (void)end;
  return stay(task, pair, begin);
}

// A loop comes first, since a fork deep in a task has the modes of the fork that it is inside.
void keep_thread_and_modes(weft_task *task, struct actor *actor) {
  static const int roundings[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  struct pair root = {.actors = {actor_child(actor)}, .levels = 2 * MOST_LEVELS};
  root.rounding = roundings[pick(actor, COUNT_OF(roundings))];
  fesetround(root.rounding);
  wait_somehow(task, actor);
  require_planned(weft_for(task, 1, stay_in_range, &root, NULL));
  REQUIRE(fegetround() == root.rounding);
  fesetround(FE_TONEAREST);
  actor_absorb(actor, &root.actors[0]);
}
