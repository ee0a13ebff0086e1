// What a runtime leaves behind in its process, and what a forked child finds.
#include <sys/wait.h>
#include <unistd.h>

#include "tests/runtime/fixture.h"

namespace {

using Process = SchedulerTest;
AT_WORKER_COUNTS(Process, 0, 1, 4);

TEST_P(Process, CreateSubmitZeroOrOneTaskAndDestroyManyTimes) {
  int runs = 0;
  auto cycle = [&](int rounds) {
    for (int round = 0; round < rounds; round++) {
      Start(workers());
      auto task = [&runs, round](weft_task *t) {
        runs++;
        return round % 64 == 1 ? Blocking(t, [] {}) : weft_sleep(t, round % 8 == 3);
      };
      if (round % 2) {
        EXPECT_OK(SubmitTo(runtime, task));
      }
      Stop();
    }
  };
  // The allocator and the C library keep what the first threads needed.
  cycle(20);
  size_t threads = ThreadNames().size(), descriptors = DescriptorCount();
  int64_t mapped = MappedBytes();
  int rounds = 2 * Scaled(250, 50'000);
  cycle(rounds);
  EXPECT_EQ(runs, (20 + rounds) / 2);
  EXPECT_TRUE(Block([&] { return ThreadNames().size() <= threads; }));
  EXPECT_EQ(DescriptorCount(), descriptors);
  if (!kSanitized) {
    EXPECT_LT(MappedBytes() - mapped, 128 << 20);
  }
}

TEST_P(Process, ForkedChildUsesTheParentsRuntime) {
  if (kThreadSanitized) GTEST_SKIP() << "ThreadSanitizer allows no thread in a forked child";
  weft_future *future = Submit(&Hang);
  fflush(nullptr);
  pid_t child = fork();
  if (child == 0) {
    alarm(kPatience / WEFT_SECOND);
    weft_group *group = nullptr;
    EXPECT_FAILS(weft_run(runtime, Nothing, nullptr, nullptr), WEFT_INVALID, "fork");
    EXPECT_FAILS(weft_submit(runtime, Nothing, nullptr, nullptr, nullptr), WEFT_INVALID, "fork");
    EXPECT_FAILS(For(nullptr, 9, [](auto...) {}, {.group = host}), WEFT_INVALID, "fork");
    EXPECT_FAILS(weft_future_wait(nullptr, future, WEFT_FOREVER), WEFT_INVALID, "fork");
    EXPECT_FAILS(weft_group_create(runtime, nullptr, &group), WEFT_INVALID, "fork");
    EXPECT_FAILS(weft_runtime_shutdown(runtime, WEFT_FOREVER, nullptr), WEFT_INVALID, "fork");
    EXPECT_FAILS(weft_runtime_destroy(runtime), WEFT_INVALID, "fork");
    runtime = nullptr;
    Start(workers());
    EXPECT_OK(Finish(Submit([](weft_task *task) {
      return ForkEach(task, 50, [](weft_task *t, size_t) { return weft_sleep(t, kBrief); });
    })));
    Stop();
    fflush(nullptr);
    _exit(HasFailure());
  }
  int status = -1;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  weft_future_cancel(future);
  EXPECT_FAILS(Finish(future), WEFT_CANCELLED);
}

using RacesDeathTest = RuntimeTest;

// Every other test is the race-free program that must give no report.
TEST_F(RacesDeathTest, ThreadSanitizerReportsARaceBetweenTasks) {
  if (!kThreadSanitized) GTEST_SKIP() << "needs --config=tsan";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto race = [&](bool forked) {
    Start(2);
    int shared = 0;
    Occupancy writers;
    auto write = [&](weft_task *) {
      writers.Enter();
      Block([&] { return writers.peak() == 2; });
      shared++;
    };
    EXPECT_OK(Run([&](weft_task *task) {
      if (forked) return Fork(task, write, write);
      WEFT_TRY(Spawn(task, write));
      return Spawn(task, write);
    }));
    Stop();
    exit(0);
  };
  EXPECT_DEATH(race(true), "data race");
  EXPECT_DEATH(race(false), "data race");
}

}  // namespace
