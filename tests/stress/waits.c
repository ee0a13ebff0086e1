// Yields, sleeps, moves, blocking calls, and scopes that a poller holds open.
#include <fenv.h>

#include "tests/stress/stress.h"

struct hold {
  struct hold *next;
  struct world *world;
  weft_scope *scope;
  bool dropped;
};

weft_poll drop_holds(void *world) {
  REQUIRE(fegetround() == FE_TONEAREST);
  struct hold *hold =
      atomic_exchange(&((struct world *)world)->holds, NULL);  // pairs with the push
  if (!hold) return WEFT_POLL_IDLE;
  for (struct hold *next; hold; hold = next) {
    next = hold->next;
    hold->dropped = true;
    weft_scope_drop(hold->scope, WEFT_OK);
  }
  return WEFT_POLL_PROGRESS;
}

static weft_status hand_to_poller(weft_task *task, void *arg) {
  struct hold *hold = arg;
  hold->scope = weft_scope_hold(task);
  while (!atomic_compare_exchange_weak(&hold->world->holds, &hold->next, hold)) {
  }
  weft_poller_request(hold->world->poller);
  return WEFT_OK;
}

static weft_status count_call(void *calls) {
  ++*(int *)calls;
  return &planned_error;
}

void wait_somehow(weft_task *task, struct actor *actor) {
  uint64_t choice = pick(actor, 16);
  if (choice == 0 && !actor->world->replays) {
    int calls = 0;
    REQUIRE(weft_blocking_call(task, count_call, &calls) == &planned_error && calls == 1);
  } else if (choice < 4) {
    struct hold hold = {.world = actor->world};
    require_planned(weft_scope_run(task, hand_to_poller, &hold, NULL));
    REQUIRE(hold.dropped);
  } else if (choice < 7) {
    weft_duration duration = (weft_duration)pick(actor, 20 * WEFT_MICROSECOND);
    granted(task, weft_sleep(task, duration), WEFT_FOREVER);
  } else if (choice < 10) {
    weft_group *group = actor->world->groups[pick(actor, GROUPS)];
    if (granted(task, weft_move(task, group), WEFT_FOREVER))
      REQUIRE(weft_task_group(task) == group);
  } else {
    int mark = (int)pick(actor, 1000);
    errno = mark;
    if (granted(task, weft_yield(task), WEFT_FOREVER)) REQUIRE(errno == mark);
  }
  actor->tallies[WAITS]++;
}
