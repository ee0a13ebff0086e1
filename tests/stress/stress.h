// A stress test: actors, which are tasks and outside threads, pick operations at random from one
// seed. Data that Weft must keep to one actor at a time is not atomic, so a sanitizer judges it
// too.
#ifndef WEFT_TESTS_STRESS_STRESS_H_
#define WEFT_TESTS_STRESS_STRESS_H_

#include <stdatomic.h>
#include <weft/runtime.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

_Noreturn void stress_fail(const char *file, int line, const char *what, const char *detail);

#define REQUIRE(condition) ((condition) ? (void)0 : stress_fail(__FILE__, __LINE__, #condition, ""))
#define REQUIRE_OK(call)                                                     \
  do {                                                                       \
    weft_status required = (call);                                           \
    if (required) stress_fail(__FILE__, __LINE__, #call, required->message); \
  } while (0)

// What counts as one operation.
enum tally { FORKS, LOOP_BODIES, TASKS, LEASES, WAITS, DEVICE_CALLS, TALLIES };

enum { GROUPS = 2, POOLS = 3, POOL_SIZE = 8, PERMITS = 4 };

struct actor {
  struct world *world;
  uint64_t random;
  int depth;  // how many more levels of actors it may start
  uint64_t tallies[TALLIES];
};

// `task` is NULL for an outside thread.
typedef void (*operation)(weft_task *task, struct actor *actor);

// What a second binary adds.
struct extension {
  void (*start)(struct world *world);
  operation operate;
  void (*finish)(struct world *world);  // after the last task, while the runtime still exists
};

struct resource {
  const struct actor *holder;
};

struct world {
  weft_runtime *runtime;
  weft_group *groups[GROUPS];
  const struct extension *extension;
  void *extension_state;

  weft_pool *pools[POOLS];
  struct resource resources[POOLS][POOL_SIZE];
  weft_mutex *mutex;
  struct resource locked;
  weft_semaphore *semaphore;
  weft_channel *channel;
  weft_poller *poller;
  bool traced;
  bool replays;  // so nothing may depend on real time or a second thread

  // Each of these ends at zero.
  _Atomic(struct hold *) holds;  // scopes that the poller is to let go
  atomic_int permits_out;
  atomic_uint_fast64_t in_channel;  // the sum of the items sent, less those received
  atomic_long unbalanced;           // hooks called, less their counterparts
};

// The error that actors fail with on purpose.
extern const weft_error planned_error;

// actor.c
uint64_t pick(struct actor *actor, uint64_t bound);
weft_duration pick_timeout(struct actor *actor);
struct actor actor_child(struct actor *parent);
void actor_absorb(struct actor *parent, const struct actor *child);
void actor_act(weft_task *task, struct actor *actor);
// Whether a wait succeeded. A failure must be one that its timeout or a cancellation explains.
bool granted(weft_task *task, weft_status status, weft_duration timeout);
void require_planned(weft_status status);

// compute.c
void fork_tree(weft_task *task, struct actor *actor);
void fork_actors(weft_task *task, struct actor *actor);
void loop_and_reduce(weft_task *task, struct actor *actor);

// children.c
void spawn_children(weft_task *task, struct actor *actor);
void submit_children(weft_task *task, struct actor *actor);

// flows.c
void run_flow(weft_task *task, struct actor *actor);

// pairs.c
void fail_while_holding(weft_task *task, struct actor *actor);
void keep_thread_and_modes(weft_task *task, struct actor *actor);

// resources.c
void occupy(weft_task *task, struct actor *actor, struct resource *resource);
void take_lease(weft_task *task, struct actor *actor);
void take_every_pool(weft_task *task, struct actor *actor);
void take_mutex(weft_task *task, struct actor *actor);
void take_permit(weft_task *task, struct actor *actor);
void use_channel(weft_task *task, struct actor *actor);

// waits.c
void wait_somehow(weft_task *task, struct actor *actor);
weft_poll drop_holds(void *world);

// world.c
void world_start(struct world *world, int workers, uint64_t seed);
void world_inspect(struct actor *actor);
void world_finish(struct world *world);

// driver.c: the whole program. `extension` may be NULL.
int stress_main(int argc, char **argv, const struct extension *extension);

#endif
