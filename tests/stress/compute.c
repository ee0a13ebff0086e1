// Forks, loops and reductions.
#include "tests/stress/stress.h"

// A leaf that parks makes its worker publish every fork above it.
enum { MOST_LEAVES = 8192, LEAVES_PER_PARK = 2048, MOST_INDICES = 256, MOST_ACTORS = 4 };

struct branch {
  uint64_t begin, end;
  uint64_t runs;
  uint64_t sum;  // of its leaves' indices
};

static weft_status climb(weft_task *task, void *arg) {
  struct branch *branch = arg;
  branch->runs++;
  if (branch->end - branch->begin == 1) {
    branch->sum = branch->begin;
    if (branch->begin % LEAVES_PER_PARK == 0) granted(task, weft_yield(task), WEFT_FOREVER);
    return WEFT_OK;
  }
  uint64_t middle = branch->begin + (branch->end - branch->begin + 2) / 3;
  struct branch left = {branch->begin, middle, 0, 0}, right = {middle, branch->end, 0, 0};
  REQUIRE_OK(weft_fork_join(task, climb, &left, climb, &right));
  REQUIRE(left.runs == 1 && right.runs == 1);
  branch->sum = left.sum + right.sum;
  return WEFT_OK;
}

static intptr_t count_leaves(weft_task *task, intptr_t leaves) {
  if (leaves == 1) return 1;
  if (leaves % LEAVES_PER_PARK == 0) granted(task, weft_yield(task), WEFT_FOREVER);
  intptr_t third = (leaves + 2) / 3;
  weft_words counts = weft_fork_words(task, count_leaves, third, count_leaves, leaves - third);
  REQUIRE(counts.left == third);
  return counts.left + counts.right;
}

void fork_tree(weft_task *task, struct actor *actor) {
  uint64_t begin = pick(actor, LEAVES_PER_PARK), leaves = 1 + pick(actor, MOST_LEAVES);
  struct branch root = {begin, begin + leaves, 0, 0};
  if (pick(actor, 2)) {
    REQUIRE_OK(climb(task, &root));
    REQUIRE(root.sum == begin * leaves + leaves * (leaves - 1) / 2);
  } else {
    REQUIRE(count_leaves(task, (intptr_t)leaves) == (intptr_t)leaves);
  }
  actor->tallies[FORKS] += leaves - 1;
}

struct troupe {
  struct actor actors[MOST_ACTORS];
  int runs[MOST_ACTORS];
  size_t failing;
};

static weft_status act_in_job(weft_task *task, void *arg, size_t index) {
  struct troupe *troupe = arg;
  troupe->runs[index]++;
  actor_act(task, &troupe->actors[index]);
  return index >= troupe->failing ? &planned_error : WEFT_OK;
}

void fork_actors(weft_task *task, struct actor *actor) {
  size_t count = 1 + pick(actor, MOST_ACTORS);
  struct troupe troupe = {.failing = pick(actor, 4 * count)};
  for (size_t i = 0; i < count; i++) troupe.actors[i] = actor_child(actor);
  const weft_group *home = weft_task_group(task);
  weft_status status = weft_fork_each(task, count, act_in_job, &troupe);
  REQUIRE(status == (troupe.failing < count ? &planned_error : WEFT_OK));
  REQUIRE(weft_task_group(task) == home);
  for (size_t i = 0; i < count; i++) {
    REQUIRE(troupe.runs[i] == 1 || (troupe.runs[i] == 0 && i > troupe.failing));
    actor_absorb(actor, &troupe.actors[i]);
  }
  actor->tallies[FORKS] += count - 1;
}

struct cell {
  uint8_t visits;
  bool first;  // a call of the body began here
};

static weft_status visit(weft_task *task, void *cells, size_t begin, size_t end) {
  (void)task;
  struct cell *cell = cells;
  cell[begin].first = true;
  for (size_t i = begin; i < end; i++) cell[i].visits++;
  return WEFT_OK;
}

static weft_status count_calls(weft_task *task, void *cells, size_t begin, size_t end,
                               void *calls) {
  (void)task;
  struct cell *cell = cells;
  for (size_t i = begin; i < end; i++) {
    REQUIRE(cell[i].visits++ == 1);
    *(uint64_t *)calls += cell[i].first;
  }
  return WEFT_OK;
}

static void add(void *arg, void *left, const void *right) {
  (void)arg;
  *(uint64_t *)left += *(const uint64_t *)right;
}

void loop_and_reduce(weft_task *task, struct actor *actor) {
  static const uint64_t zero = 0;
  static const weft_reducer reducer = {sizeof zero, &zero, count_calls, add};
  struct cell cells[MOST_INDICES] = {0};
  size_t count = pick(actor, MOST_INDICES);
  weft_loop_options options = {.grain = pick(actor, 8)};
  options.max_concurrency = (int)pick(actor, 4);
  if (!task || pick(actor, 8) == 0) options.group = actor->world->groups[pick(actor, GROUPS)];
  uint64_t calls = 0;
  if (!granted(task, weft_for(task, count, visit, cells, &options), WEFT_FOREVER)) return;
  if (!granted(task, weft_reduce(task, count, &reducer, cells, &options, &calls), WEFT_FOREVER))
    return;
  for (size_t i = 0; i < count; i++) {
    REQUIRE(cells[i].visits == 2);
    actor->tallies[LOOP_BODIES] += cells[i].first;
    calls -= cells[i].first;
  }
  REQUIRE(calls == 0);
}
