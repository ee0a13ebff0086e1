// Each random run has a program of its own: a small tree of forks, loops and scopes, whose leaves
// keep their thread, wait, move, take leases or fail. It crosses the protocols that the other
// scenarios take one at a time.
#include "tests/model/support.h"

enum { WIDTH = 3, DEPTH = 3, MAX_NODES = 14, PROGRAMS = 2 };

enum kind { JOIN, EACH, LOOP, CAPPED_LOOP, SCOPE, DAWDLE, NAP, INDEX, LEASE, FAIL, YIELD, MOVE };
enum { BRANCHES = DAWDLE, KINDS = MOVE + 1 };

static struct node {
  int kind;
  int count;
  struct node *children;
  weft_priority priority;
  bool may_wait, may_fail;  // it or a descendant
  int runs;
  weft_lease lease;
} nodes[PROGRAMS * MAX_NODES];
static int used, limit;

static weft_runtime *runtime;
static weft_group *other_group;
static weft_pool *pool;
static int scratch[3];
static int thread_count;

static const weft_error on_purpose = {WEFT_FAILED, 0, "on purpose"};

static void grow(struct node *node, int depth) {
  node->count = 2 + model_choose(WIDTH - 1);
  const bool branches = depth < DEPTH && used + node->count <= limit && model_choose(depth + 1) < 1;
  node->kind = branches ? model_choose(BRANCHES) : BRANCHES + model_choose(KINDS - BRANCHES);
  node->priority = (weft_priority)model_choose(WEFT_PRIORITY_LOW + 1);
  node->may_wait = node->kind == SCOPE || node->kind >= YIELD;
  node->may_fail = node->kind == FAIL;
  if (node->kind == JOIN) node->count = 2;
  if (!branches) node->count = 0;
  node->children = &nodes[used];
  used += node->count;
  for (int i = 0; i < node->count; i++) {
    grow(&node->children[i], depth + 1);
    node->may_wait |= node->children[i].may_wait;
    node->may_fail |= node->children[i].may_fail;
  }
}

__attribute__((noinline)) static int this_thread(void) {
  static _Thread_local int number;
  if (!number) number = WEFT__ADD(&thread_count, 1) + 1;
  return number;
}

static weft_status run(weft_task *task, void *arg);

static weft_status run_index(weft_task *task, void *children, size_t index) {
  return run(task, (struct node *)children + index);
}

static weft_status run_range(weft_task *task, void *children, size_t begin, size_t end) {
  while (begin < end) WEFT_TRY(run_index(task, children, begin++));
  return WEFT_OK;
}

static weft_status spawn_children(weft_task *task, void *arg) {
  struct node *node = arg;
  for (struct node *child = node->children; child < node->children + node->count; child++)
    WEFT_TRY(weft_spawn(task, run, child, &(weft_options){.priority = child->priority}));
  return WEFT_OK;
}

static weft_status act(weft_task *task, struct node *node) {
  struct node *children = node->children;
  const size_t count = (size_t)node->count;
  switch (node->kind) {
    case JOIN:
      return weft_fork_join(task, run, &children[0], run, &children[1]);
    case EACH:
      return weft_fork_each(task, count, run_index, children);
    case LOOP:
      return weft_for(task, count, run_range, children, NULL);
    case CAPPED_LOOP:
      return weft_for(task, count, run_range, children,
                      &(weft_loop_options){.grain = 1, .max_concurrency = 2});
    case SCOPE:
      return weft_scope_run(task, spawn_children, node, NULL);
    case NAP:
      weft__nap(4 * WEFT_MILLISECOND);
      return WEFT_OK;
    case INDEX:
      return weft_task_group(task) == other_group ? WEFT_OK
                                                  : dawdle(task, &scratch[weft_task_worker(task)]);
    case LEASE:
    case FAIL:
      WEFT_TRY(weft_pool_acquire(task, pool, WEFT_NO_WAIT, &node->lease));
      return node->kind == FAIL ? &on_purpose : WEFT_OK;
    case YIELD:
      return weft_yield(task);
    case MOVE:
      return weft_move(task, other_group);
    default:
      model_yield();
      return WEFT_OK;
  }
}

// What a job took is its forker's once it has succeeded. A scope's children release theirs.
static void check_children(weft_task *task, const struct node *node, bool inherits) {
  inherits &= node->kind != SCOPE;
  for (const struct node *child = node->children; child < node->children + node->count; child++) {
    MODEL_CHECK(child->runs == 1);
    if (child->kind == LEASE) {
      MODEL_CHECK(inherits ? weft_lease_is_owned(task, child->lease)
                           : !weft_lease_is_held(child->lease));
    }
    check_children(task, child, inherits);
  }
}

static weft_status run(weft_task *task, void *arg) {
  struct node *node = arg;
  MODEL_CHECK(node->runs++ == 0);
  const int thread = this_thread();
  const weft_group *group = weft_task_group(task);
  weft_status status = act(task, node);
  MODEL_CHECK(node->may_wait || this_thread() == thread);
  MODEL_CHECK(node->kind == MOVE || weft_task_group(task) == group);
  MODEL_CHECK(status || !node->may_fail);
  if (!status) check_children(task, node, true);
  for (int i = 0; i < node->count; i++)
    MODEL_CHECK(node->children[i].kind != FAIL || !weft_lease_is_held(node->children[i].lease));
  return status;
}

static struct node *plant(void) {
  limit = used + MAX_NODES;
  struct node *root = &nodes[used++];
  grow(root, 0);
  return root;
}

// One program is submitted, and the other's caller comes as a guest.
void any_small_program_is_right(void) {
  memset(nodes, 0, sizeof nodes);
  used = thread_count = 0;
  pool = make_pool(sizeof nodes / sizeof *nodes);
  runtime = make_runtime(2, model_choose(2) ? PATIENT : INSTANT);
  MUST(weft_group_create(runtime, &(weft_group_options){.workers = 1, .spin = INSTANT},
                         &other_group));
  model_begin();
  struct node *submitted = plant(), *visiting = plant();
  weft_future *future = NULL;
  MUST(weft_submit(runtime, run, submitted, &(weft_options){.priority = submitted->priority},
                   &future));
  weft_status status =
      weft_run(runtime, run, visiting, &(weft_options){.priority = visiting->priority});
  MODEL_CHECK(status == (visiting->may_fail ? &on_purpose : WEFT_OK));
  MODEL_CHECK(finish(future) == (submitted->may_fail ? &on_purpose : WEFT_OK));
  settle_and_destroy(runtime);
  MUST(weft_pool_destroy(pool));
}
