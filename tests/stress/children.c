// Spawns and submissions with random options. Each must run once or have its cleanup called once.
#include "tests/stress/stress.h"

enum { MOST_CHILDREN = 12 };

struct child {
  struct actor actor;
  weft_options options;
  weft_lease gift;  // detached by the parent, if it has a pool
  weft_event done;
  int runs, cleanups;
};

struct family {
  struct actor *parent;
  struct child children[MOST_CHILDREN];
  size_t count;
  weft_event stop;
};

// Uses a lease that the child started with. It may leave the release to its own end only if it
// takes no other lease, which could deadlock.
static bool use_and_keep(weft_task *task, struct actor *actor, weft_lease lease) {
  occupy(task, actor, lease.resource);
  if (pick(actor, 2)) return true;
  REQUIRE_OK(weft_lease_release(task, lease));
  return false;
}

static weft_status run_child(weft_task *task, void *copy) {
  struct child *child = *(struct child **)copy;
  struct actor *actor = &child->actor;
  child->runs++;
  REQUIRE(weft_task_local(task) == child);
  REQUIRE(!child->options.group || weft_task_group(task) == child->options.group);
  REQUIRE(weft_task_lease(task).pool == child->options.needs);
  if (child->gift.pool) REQUIRE_OK(weft_lease_adopt(task, &child->gift));
  weft_lease lease = child->gift.pool ? child->gift : weft_task_lease(task);
  if (!lease.pool || !use_and_keep(task, actor, lease)) actor_act(task, actor);
  if (pick(actor, 64) == 0) weft_cancel(task);
  return pick(actor, 64) ? WEFT_OK : &planned_error;
}

static void clean_child(void *copy, weft_status why) {
  struct child *child = *(struct child **)copy;
  REQUIRE(why);
  require_planned(why);
  child->cleanups++;
  if (child->gift.pool) REQUIRE_OK(weft_lease_release(NULL, child->gift));
}

static weft_duration pick_deadline(struct actor *actor) {
  return pick(actor, 16) ? 0 : 1 + (weft_duration)pick(actor, WEFT_MILLISECOND);
}

static void prepare(weft_task *task, struct actor *parent, struct child *child) {
  struct world *world = parent->world;
  *child =
      (struct child){.actor = actor_child(parent),
                     .options = {.local = child, .copy = sizeof(void *), .cleanup = clean_child}};
  child->options.priority = (weft_priority)pick(parent, 4);
  child->options.timeout = pick_deadline(parent);
  if (pick(parent, 2)) child->options.done = &child->done;
  if (pick(parent, 8) == 0) child->options.group = world->groups[pick(parent, GROUPS)];
  weft_pool *pool = world->pools[pick(parent, POOLS)];
  uint64_t lease = pick(parent, 8);
  if (lease == 0) child->options.needs = pool;
  if (lease == 1 && !weft_pool_acquire(task, pool, WEFT_NO_WAIT, &child->gift))
    REQUIRE_OK(weft_lease_detach(&child->gift));
}

static void account(struct actor *parent, struct child *child) {
  REQUIRE(child->runs + child->cleanups == 1);
  REQUIRE(!child->options.done || weft_event_is_set(&child->done));
  actor_absorb(parent, &child->actor);
  parent->tallies[TASKS]++;
}

static weft_status spawn_family(weft_task *task, void *arg) {
  struct family *family = arg;
  for (size_t i = 0; i < family->count; i++) {
    struct child *child = &family->children[i];
    prepare(task, family->parent, child);
    REQUIRE_OK(weft_spawn(task, run_child, (void *)&child, &child->options));
  }
  if (pick(family->parent, 16) == 0) weft_event_set(&family->stop, WEFT_OK);
  struct child *first = &family->children[0];
  return first->options.done ? weft_event_wait(task, &first->done, WEFT_FOREVER) : WEFT_OK;
}

void spawn_children(weft_task *task, struct actor *actor) {
  struct family family = {.parent = actor, .count = 1 + pick(actor, MOST_CHILDREN)};
  weft_scope_options options = {.timeout = pick_deadline(actor)};
  options.cancel = pick(actor, 2) ? &family.stop : NULL;
  options.keep_going = pick(actor, 2);
  options.shielded = pick(actor, 4) == 0;
  weft_status status = weft_scope_run(task, spawn_family, &family, &options);
  require_planned(status);
  for (size_t i = 0; i < family.count; i++) {
    REQUIRE(status || family.children[i].runs == 1);
    account(actor, &family.children[i]);
  }
}

void submit_children(weft_task *task, struct actor *actor) {
  struct child children[MOST_CHILDREN];
  weft_future *futures[MOST_CHILDREN];
  size_t count = 1 + pick(actor, MOST_CHILDREN);
  for (size_t i = 0; i < count; i++) {
    struct child *child = &children[i];
    weft_runtime *runtime = actor->world->runtime;
    prepare(task, actor, child);
    futures[i] = NULL;
    if (pick(actor, 8) == 0)
      require_planned(weft_run(runtime, run_child, (void *)&child, &child->options));
    else
      REQUIRE_OK(weft_submit(runtime, run_child, (void *)&child, &child->options, &futures[i]));
  }
  for (size_t i = 0; i < count; i++) {
    if (futures[i]) {
      if (pick(actor, 16) == 0) weft_future_cancel(futures[i]);
      require_planned(weft_future_wait(task, futures[i], WEFT_UNINTERRUPTIBLE));
      REQUIRE(weft_future_is_done(futures[i]));
      weft_future_release(futures[i]);
    }
    account(actor, &children[i]);
  }
}
