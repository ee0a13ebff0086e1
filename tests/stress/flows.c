// Flows whose steps are actors.
#include "tests/stress/stress.h"

enum { MOST_BRANCHES = 3, MOST_ROUNDS = 2 };

struct step {
  struct actor actor;
  uint64_t runs;
};

static weft_status act_in_step(weft_task *task, void *arg, weft_values *values) {
  struct step *step = arg;
  *values = (weft_values){1, {{.u64 = ++step->runs}}};
  actor_act(task, &step->actor);
  return pick(&step->actor, 32) ? WEFT_OK : &planned_error;
}

void run_flow(weft_task *task, struct actor *actor) {
  struct step steps[MOST_BRANCHES];
  weft_flow *branches[MOST_BRANCHES];
  size_t count = 1 + pick(actor, MOST_BRANCHES), rounds = 1 + pick(actor, MOST_ROUNDS);
  for (size_t i = 0; i < count; i++) {
    steps[i] = (struct step){actor_child(actor), 0};
    weft_group *group = actor->world->groups[pick(actor, GROUPS)];
    weft_flow *start = weft_flow_schedule(group, (weft_priority)pick(actor, 4));
    branches[i] = weft_flow_then(start, act_in_step, &steps[i]);
  }
  weft_flow *flow = weft_flow_repeat_n(weft_flow_when_all(branches, count), rounds);
  weft_values values;
  weft_status status = weft_flow_sync_wait(task, NULL, flow, &values);
  require_planned(status);
  REQUIRE(values.count == (status ? 0 : count));
  for (size_t i = 0; i < count; i++) {
    REQUIRE(steps[i].runs <= rounds && (status || values.at[i].u64 == rounds));
    actor_absorb(actor, &steps[i].actor);
    actor->tallies[TASKS] += steps[i].runs;
  }
}
