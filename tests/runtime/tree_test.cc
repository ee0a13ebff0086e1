// Random trees of forks, loops, scopes, spawns and waits, against a serial walk of the same tree.
#include <random>
#include <vector>

#include "tests/runtime/fixture.h"

namespace {

enum Kind { kFork, kForkEach, kLoop, kScope, kKeepGoing, kSpawn, kYield, kMove, kKinds };

struct Node {
  Kind kind;
  bool fails;
  weft_priority priority;
  std::vector<Node> children;
  int runs = 0, cleanups = 0;
};

Node Grow(std::minstd_rand &random, int depth, bool may_fail) {
  Node node = {static_cast<Kind>(random() % kKinds), may_fail && random() % 60 == 0,
               static_cast<weft_priority>(random() % 4)};
  size_t count = node.kind == kFork ? 2 : 1 + random() % 4;
  while (depth > 0 && node.children.size() < count)
    node.children.push_back(Grow(random, depth - 1 - (random() % 4 == 0), may_fail));
  return node;
}

// Whether the serial walk meets a failure. The runtime may skip work only after one has happened.
bool Fails(const Node &node) {
  bool fails = node.fails;
  for (const Node &child : node.children) fails |= Fails(child);
  return fails;
}

void ExpectRuns(const Node &node, int least, int most) {
  EXPECT_GE(node.runs, least);
  EXPECT_LE(node.runs + node.cleanups, most);
  for (const Node &child : node.children) ExpectRuns(child, least, node.runs);
}

weft_status Visit(weft_task *task, void *arg);

weft_status SpawnChildren(weft_task *task, void *arg) {
  for (Node &child : static_cast<Node *>(arg)->children) {
    weft_options options = {.priority = child.priority, .cleanup = [](void *node, weft_status) {
                              static_cast<Node *>(node)->cleanups++;
                            }};
    EXPECT_OK(weft_spawn(task, Visit, &child, &options));
  }
  return WEFT_OK;
}

// Each spawned child in a scope that has ended has either run or been cleaned up.
weft_status RunScope(weft_task *task, Node &node) {
  weft_scope_options options = {.keep_going = node.kind == kKeepGoing};
  weft_status status = weft_scope_run(task, SpawnChildren, &node, &options);
  for (const Node &child : node.children) EXPECT_EQ(child.runs + child.cleanups, 1);
  return status;
}

weft_status Visit(weft_task *task, void *arg) {
  Node &node = *static_cast<Node *>(arg);
  node.runs++;
  if (node.fails) return &kFirstError;
  if (node.children.empty()) return WEFT_OK;
  auto child = [&](weft_task *t, size_t index, auto...) { return Visit(t, &node.children[index]); };
  switch (node.kind) {
    case kFork:
      return weft_fork_join(task, Visit, &node.children.front(), Visit, &node.children.back());
    case kLoop:
      return For(task, node.children.size(), child, {.grain = 1});
    case kScope:
    case kKeepGoing:
      return RunScope(task, node);
    case kSpawn:
      return SpawnChildren(task, &node);
    case kYield:
      WEFT_TRY(weft_yield(task));
      break;
    case kMove:
      WEFT_TRY(weft_move(task, weft_runtime_group(weft_task_runtime(task), node.priority % 2)));
      break;
    default:
      break;
  }
  return ForkEach(task, node.children.size(), child);
}

using Trees = SchedulerTest;
AT_EVERY_WORKER_COUNT(Trees);

TEST_P(Trees, MatchASerialWalk) {
  AddGroup(2);
  for (int seed = 1; seed <= Scaled(100) && !HasFailure(); seed++) {
    std::minstd_rand random(static_cast<unsigned>(seed * 100 + workers()));
    Node root = Grow(random, 6, seed % 2);
    weft_status status = weft_run(runtime, Visit, &root, nullptr);
    EXPECT_EQ(status != WEFT_OK, Fails(root)) << "seed " << seed;
    if (status) {
      EXPECT_EQ(status, &kFirstError) << "seed " << seed;
    }
    ExpectRuns(root, !status, 1);
  }
}

}  // namespace
