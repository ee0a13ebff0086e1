#include <vector>

#include "tests/runtime/fixture.h"

namespace {

using Groups = SchedulerTest;
AT_EVERY_WORKER_COUNT(Groups);

TEST_P(Groups, AreListedInOrderOfCreation) {
  char name[] = "second";
  weft_group_options options = {.name = name, .workers = 3};
  weft_group *second = nullptr, *third = nullptr;
  ASSERT_OK(weft_group_create(runtime, &options, &second));
  ASSERT_OK(weft_group_create(runtime, nullptr, &third));
  name[0] = 0;
  weft_group *expected[] = {nullptr, host, second, third, nullptr};
  for (int i = -1; i < 4; i++) EXPECT_EQ(weft_runtime_group(runtime, i), expected[i + 1]);
  EXPECT_EQ(weft_group_runtime(second), runtime);
  EXPECT_STREQ(weft_group_name(second), "second");
  EXPECT_EQ(weft_group_workers(host), workers());
  EXPECT_EQ(weft_group_workers(second), workers() ? 3 : 0);
}

TEST_P(Groups, NoTwoRunningTasksShareAWorkerIndex) {
  std::vector<Occupancy> indices(static_cast<size_t>(workers()) + 1);
  auto body = [&](weft_task *task, size_t, size_t) {
    Occupancy &index = indices.at(static_cast<size_t>(weft_task_worker(task)));
    index.Enter();
    EXPECT_EQ(weft_task_current(), task);
    for (int i = 0; i < 10; i++) CpuTime();
    index.Leave();
  };
  auto loops = [&] {
    for (int i = 0; i < Scaled(50); i++) EXPECT_OK(For(nullptr, 20, body, {host, 1}));
    EXPECT_EQ(weft_task_current(), nullptr);
  };
  Race(loops, loops);
  for (const Occupancy &index : indices) EXPECT_LE(index.peak(), 1);
}

TEST_P(Groups, ATaskMovesAndItsChildrenFollow) {
  weft_group *other = AddGroup(2);
  EXPECT_OK(Run([&](weft_task *task) {
    long thread = ThreadId();
    EXPECT_OK(weft_move(task, host));
    EXPECT_EQ(ThreadId(), thread);
    for (weft_group *group : {other, host, other}) {
      EXPECT_OK(weft_move(task, group));
      EXPECT_OK(weft_yield(task));
      EXPECT_EQ(weft_task_group(task), group);
      EXPECT_OK(Spawn(task, [=](weft_task *child) { EXPECT_EQ(weft_task_group(child), group); }));
    }
    EXPECT_FAILS(weft_move(task, nullptr), WEFT_INVALID);
  }));
}

TEST_P(Groups, AJobOrBodyThatMovedMovesBack) {
  weft_group *other = AddGroup(2);
  auto wander = [&](weft_task *task, auto...) {
    EXPECT_EQ(weft_task_group(task), host);
    return weft_move(task, other);
  };
  auto wander_and_fork = [&](weft_task *task) {
    WEFT_TRY(wander(task));
    return ForkEach(task, 3, [&](weft_task *t, size_t) { EXPECT_EQ(weft_task_group(t), other); });
  };
  const std::function<weft_status(weft_task *)> constructs[] = {
      [&](weft_task *t) { return Fork(t, wander, wander); },
      [&](weft_task *t) { return Fork(t, [](weft_task *) {}, wander); },
      [&](weft_task *t) { return Fork(t, wander_and_fork, wander_and_fork); },
      [&](weft_task *t) { return ForkEach(t, 1, wander); },
      [&](weft_task *t) { return ForkEach(t, 5, wander); },
      [&](weft_task *t) { return For(t, 1, wander); },
      [&](weft_task *t) { return For(t, 9, wander, {.grain = 1}); },
      [&](weft_task *t) { return For(t, 9, wander, {.grain = 1, .max_concurrency = 1}); },
      [&](weft_task *t) { return Scope(t, wander); },
  };
  EXPECT_OK(Run([&](weft_task *task) {
    for (int round = 0; round < Scaled(20); round++)
      for (const auto &construct : constructs) {
        EXPECT_OK(construct(task));
        ASSERT_EQ(weft_task_group(task), host) << "construct " << &construct - constructs;
      }
  }));
}

// Out of line, so that a task reads the variable of the thread that it is on now.
__attribute__((noinline)) int &Entered() {
  static thread_local int depth;
  asm volatile("");
  return depth;
}

TEST_P(Groups, EveryThreadEntersAGroupBeforeItsWorkAndLeavesAfter) {
  std::atomic<int> inside = 0;
  weft_group_options options = {
      .workers = 2,
      .on_enter = [](void *count) { Entered()++, ++*static_cast<std::atomic<int> *>(count); },
      .on_leave = [](void *count) { Entered()--, --*static_cast<std::atomic<int> *>(count); },
      .arg = &inside};
  weft_group *group = nullptr;
  ASSERT_OK(weft_group_create(runtime, &options, &group));
  auto visit = [&](weft_task *task) {
    EXPECT_EQ(Entered(), 1);
    EXPECT_OK(Blocking(task, [] { EXPECT_EQ(Entered(), 1); }));
    EXPECT_EQ(Entered(), 1);
    EXPECT_OK(weft_move(task, host));
    EXPECT_EQ(Entered(), 0);
    EXPECT_OK(Blocking(task, [] { EXPECT_EQ(Entered(), 0); }));
  };
  EXPECT_OK(Run(visit, {.group = group}));
  EXPECT_EQ(Entered(), 0);
  EXPECT_OK(Finish(Submit(visit, {.group = group})));
  Stop();
  EXPECT_EQ(inside, 0);
}

}  // namespace
