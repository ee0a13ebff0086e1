#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/stress/stress.h"

const weft_error planned_error = {WEFT_FAILED, 0, "planned"};

void stress_fail(const char *file, int line, const char *what, const char *detail) {
  fprintf(stderr, "%s:%d: failed: %s %s\n", file, line, what, detail);
  abort();
}

// The high half of a 64-bit linear congruential generator, with Knuth's constants.
static uint64_t next(struct actor *actor) {
  actor->random = actor->random * 6364136223846793005U + 1442695040888963407U;
  return actor->random >> 32;
}

uint64_t pick(struct actor *actor, uint64_t bound) {
  return next(actor) * bound >> 32;
}

// Finite timeouts are about as long as a wait, so that they race with its end.
weft_duration pick_timeout(struct actor *actor) {
  const weft_duration finite = 1 + (weft_duration)pick(actor, 50 * WEFT_MICROSECOND);
  const weft_duration timeouts[] = {WEFT_NO_WAIT, finite, WEFT_FOREVER, WEFT_UNINTERRUPTIBLE};
  weft_duration timeout = timeouts[pick(actor, COUNT_OF(timeouts))];
  // An outside thread's timeout goes by the real clock.
  return timeout == finite && actor->world->replays && !weft_task_current() ? WEFT_NO_WAIT
                                                                            : timeout;
}

struct actor actor_child(struct actor *parent) {
  uint64_t high = next(parent);
  return (struct actor){parent->world, high << 32 | next(parent), parent->depth - 1, {0}};
}

void actor_absorb(struct actor *parent, const struct actor *child) {
  for (int i = 0; i < TALLIES; i++) parent->tallies[i] += child->tallies[i];
}

bool granted(weft_task *task, weft_status status, weft_duration timeout) {
  if (!status) return true;
  bool expired = timeout < WEFT_FOREVER && status->code == (timeout ? WEFT_TIMED_OUT : WEFT_BUSY);
  bool cancelled = task && timeout != WEFT_UNINTERRUPTIBLE && weft_cancelled(task);
  if (!expired && !cancelled) REQUIRE_OK(status);
  if (!expired) require_planned(status);
  return false;
}

void require_planned(weft_status status) {
  weft_code code = weft_status_code(status);
  if (status != &planned_error && code != WEFT_CANCELLED && code != WEFT_TIMED_OUT)
    REQUIRE_OK(status);
}

static void extend(weft_task *task, struct actor *actor) {
  if (actor->world->extension) actor->world->extension->operate(task, actor);
}

// Each kind of actor takes a longer stretch of this list: outside threads, tasks that may start no
// more actors, and other tasks.
static const operation operations[] = {
    take_lease,     take_every_pool, take_mutex,         take_permit,
    use_channel,    loop_and_reduce, take_lease,         fork_tree,
    wait_somehow,   extend,          fail_while_holding, keep_thread_and_modes,
    spawn_children, spawn_children,  spawn_children,     fork_actors,
    spawn_children, fork_actors,     submit_children,    run_flow,
};
enum { FOR_THREADS = 6, FOR_LEAVES = 12 };

void actor_act(weft_task *task, struct actor *actor) {
  size_t choices = actor->depth > 0 ? COUNT_OF(operations) : FOR_LEAVES;
  for (uint64_t left = 1 + pick(actor, 4); left > 0; left--) {
    operations[pick(actor, task ? choices : FOR_THREADS)](task, actor);
    REQUIRE(weft_task_current() == task);
    REQUIRE(fegetround() == FE_TONEAREST);
  }
}
