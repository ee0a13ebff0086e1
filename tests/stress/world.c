// Sets up what the actors share, and checks at the end that every count is back at zero.
#include <stdio.h>

#include "tests/stress/stress.h"

static void count(void *world, long change) {
  atomic_fetch_add_explicit(&((struct world *)world)->unbalanced, change, memory_order_relaxed);
}

// The weights differ so that one kind of imbalance does not hide another.
enum { THREAD = 1, TASK = 1 << 10, PARK = 1 << 20 };

static void on_enter(void *world) {
  count(world, THREAD);
}
static void on_leave(void *world) {
  count(world, -THREAD);
}

static void on_start(void *world, weft_task *task) {
  (void)task;
  count(world, TASK);
}

static weft_status on_end(void *world, weft_task *task) {
  (void)task;
  count(world, -TASK);
  return WEFT_OK;
}

static void *on_park(void *world, weft_task *task) {
  count(world, PARK);
  return task;
}

static void on_resume(void *world, weft_task *task, void *saved) {
  REQUIRE(saved == task);
  count(world, -PARK);
}

static void on_error(void *world, weft_status unclaimed) {
  (void)world;
  REQUIRE_OK(unclaimed);
}

static void restock(weft_task *task, weft_lease lease, void *arg) {
  (void)task, (void)arg;
  REQUIRE_OK(weft_lease_restock(lease));
}

static void make_pools(struct world *world) {
  for (size_t i = 0; i < POOLS; i++) {
    void *resources[POOL_SIZE];
    for (size_t slot = 0; slot < POOL_SIZE; slot++) resources[slot] = &world->resources[i][slot];
    weft_pool_options options = {.size = POOL_SIZE >> i, .resources = resources};
    if (i == 1) options.recycle = restock;
    REQUIRE_OK(weft_pool_create(&options, &world->pools[i]));
  }
}

void world_start(struct world *world, int workers, uint64_t seed) {
  // The seed also picks how soon workers sleep and whether hooks and tracing are on: each changes
  // which paths the scheduler takes.
  weft_group_options group = {.workers = workers, .on_enter = on_enter, .on_leave = on_leave};
  group.arg = world;
  group.spin = seed % 3 ? 0 : WEFT_MICROSECOND;
  weft_runtime_options options = {.host = group, .seed = seed, .on_error = on_error};
  world->replays = workers == 0;
  if (world->replays) options.schedule = WEFT_SCHEDULE_RANDOM;
  REQUIRE_OK(weft_runtime_create(&options, &world->runtime));
  static const weft_hooks hooks = {
      .on_start = on_start, .on_end = on_end, .on_park = on_park, .on_resume = on_resume};
  if (seed % 2) REQUIRE_OK(weft_hooks_add(world->runtime, &hooks, world));

  world->groups[0] = weft_runtime_host(world->runtime);
  group.name = "second";
  group.workers = 1 + workers / 4;
  REQUIRE_OK(weft_group_create(world->runtime, &group, &world->groups[1]));
  REQUIRE_OK(weft_poller_create(world->groups[0], drop_holds, world, &world->poller));
  make_pools(world);
  REQUIRE_OK(weft_mutex_create(&world->mutex));
  REQUIRE_OK(weft_semaphore_create(PERMITS, &world->semaphore));
  REQUIRE_OK(weft_channel_create(3, sizeof(uint64_t), &world->channel));
  world->traced = seed % 4 == 0;
  if (world->traced) REQUIRE_OK(weft_trace_start(1 << 16));
  if (world->extension) world->extension->start(world);
}

static FILE *open_sink(void) {
  FILE *sink = fopen("/dev/null", "we");
  REQUIRE(sink);
  return sink;
}

// The actors cannot deadlock, so any report would be a false one.
void world_inspect(struct actor *actor) {
  REQUIRE_OK(weft_deadlock_check());
  FILE *sink = open_sink();
  REQUIRE_OK(weft_snapshot_write(sink, (weft_format)pick(actor, WEFT_FORMAT_GRAPHVIZ + 1)));
  fclose(sink);
}

void world_finish(struct world *world) {
  if (world->traced) {
    FILE *sink = open_sink();
    REQUIRE_OK(weft_trace_stop(sink));
    fclose(sink);
  }
  if (world->extension) world->extension->finish(world);
  REQUIRE_OK(weft_runtime_shutdown(world->runtime, 10 * WEFT_SECOND, NULL));
  REQUIRE_OK(weft_runtime_destroy(world->runtime));
  for (size_t i = 0; i < POOLS; i++) {
    REQUIRE(weft_pool_idle(world->pools[i]) == weft_pool_size(world->pools[i]));
    REQUIRE_OK(weft_pool_destroy(world->pools[i]));
  }
  REQUIRE_OK(weft_mutex_destroy(world->mutex));
  int permits = 0;
  while (!weft_semaphore_acquire(NULL, world->semaphore, WEFT_NO_WAIT)) permits++;
  REQUIRE(permits == PERMITS);
  weft_semaphore_destroy(world->semaphore);
  uint64_t item;
  REQUIRE(weft_channel_receive(NULL, world->channel, WEFT_NO_WAIT, &item));
  weft_channel_destroy(world->channel);
  REQUIRE(!world->holds && !world->permits_out && !world->in_channel && !world->unbalanced);
}
