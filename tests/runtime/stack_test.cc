// How much stack a task has, what a parked one costs, and what happens when there is no more.
#include <execinfo.h>
#include <sys/resource.h>

#include "tests/runtime/fixture.h"

namespace {

using Stacks = RuntimeTest;
using StacksDeathTest = RuntimeTest;

// Uses about `kib` KiB of stack, a page at a time, and parks at the bottom.
weft_status Descend(weft_task *task, size_t kib) {
  if (kib < 4) return weft_yield(task);
  auto *page = static_cast<volatile char *>(alloca(3584));
  page[0] = 1;
  WEFT_TRY(Descend(task, kib - 4));
  return page[0] == 1 ? WEFT_OK : &kFirstError;
}

TEST_F(Stacks, AreAsLargeAsAskedFor) {
  for (auto [size, kib] : {std::pair{0u, 8000u}, {64u << 10, 32u}, {(8u << 20) + 1, 7000u}}) {
    Start(1, {.stack_size = size});
    auto descend = [kib](weft_task *task) { return Descend(task, kib); };
    EXPECT_OK(Run(descend));
    EXPECT_OK(Finish(Submit(descend)));
  }
}

// Forks `depth` deep, down the left or the right, and parks at the bottom. Counts its jobs.
template <bool kLeft>
intptr_t Nest(weft_task *task, intptr_t depth) {
  if (depth == 0) return !weft_yield(task);
  weft_word_fn one = [](weft_task *, intptr_t) -> intptr_t { return 1; };
  weft_words counts = weft_fork_words(task, kLeft ? Nest<kLeft> : one, depth - 1,
                                      kLeft ? one : Nest<kLeft>, depth - 1);
  return counts.left + counts.right;
}

TEST_F(Stacks, HoldForksNestedFiftyThousandDeep) {
  const intptr_t depth = kSanitized ? 5000 : 50'000;
  for (int workers : {0, 1, 4}) {
    Start(workers, {.stack_size = 32 << 20});  // these frames are not optimized
    EXPECT_OK(Run([&](weft_task *task) {
      for (weft_word_fn nest : {Nest<true>, Nest<false>, Nest<true>})
        EXPECT_EQ(nest(task, depth), depth + 1);
    }));
  }
}

TEST_F(StacksDeathTest, AnOverflowHitsAGuardAndNamesTheTask) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto overflow = [&](bool on_worker) {
    Start(1, {.stack_size = 128 << 10});
    auto descend = [](weft_task *task) { return Descend(task, 256); };
    weft_options options = {.name = "bottomless"};
    EXPECT_OK(on_worker ? Finish(Submit(descend, options)) : Run(descend, options));
  };
  EXPECT_DEATH(overflow(true), "bottomless");
  EXPECT_DEATH(overflow(false), "bottomless");
}

TEST_F(Stacks, ABacktraceIsWholeAfterAPark) {
  Start(1);
  EXPECT_OK(Run([](weft_task *task) {
    void *before[64], *after[64];
    int depth = backtrace(before, 64);
    EXPECT_OK(weft_yield(task));
    ASSERT_EQ(backtrace(after, 64), depth);
    EXPECT_LT(depth, 64);
    EXPECT_GE(depth, 4);
    EXPECT_EQ(after[depth - 1], before[depth - 1]);
  }));
}

// Tasks that wait for one event, and count the waits that failed.
struct Crowd {
  static weft_status Wait(weft_task *task, void *arg) {
    auto &crowd = *static_cast<Crowd *>(arg);
    crowd.started++;
    if (weft_status status = weft_event_wait(task, &crowd.go, WEFT_FOREVER)) crowd.failure = status;
    crowd.ended++;
    return WEFT_OK;
  }

  weft_event go = {};
  std::atomic<int> started = 0, ended = 0;
  std::atomic<weft_status> failure = nullptr;
};

TEST_F(Stacks, AHundredThousandTasksAreParkedAtOnceAndMemoryFallsBack) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer adds its own memory to every stack";
  int count = HasGuardRegions() ? 100'000 : 20'000;
  Start(2);
  CountParks();
  int64_t idle = ResidentBytes(), idle_tables = PageTableBytes();
  Crowd crowd;
  for (int i = 0; i < count; i++)
    ASSERT_OK(weft_submit(runtime, Crowd::Wait, &crowd, nullptr, nullptr));
  AwaitParked(count);
  int64_t burst = ResidentBytes() - idle;
  EXPECT_LE(burst / count, 12 << 10);
  EXPECT_LE((burst + PageTableBytes() - idle_tables) / count, 16 << 10);
  weft_event_set(&crowd.go, WEFT_OK);
  Await(nullptr, [&] { return crowd.ended == count; });
  EXPECT_OK(crowd.failure);
  EXPECT_TRUE(Block([&] { return ResidentBytes() - idle < burst / 8; }))
      << ResidentBytes() - idle << " of " << burst << " bytes stay";
  Stop();
}

TEST_F(StacksDeathTest, StacksRunOutUnderAnAddressSpaceLimit) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer needs the whole address space";
  InOwnProcess([&] {
    Start(2, {.stack_size = 16 << 20});
    auto bytes = static_cast<rlim_t>(MappedBytes()) + (rlim_t{2} << 30);
    rlimit limit = {bytes, bytes};
    ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
    Crowd crowd;
    int accepted = 0;
    for (int i = 0; i < 1000; i++)
      accepted += !weft_submit(runtime, Crowd::Wait, &crowd, nullptr, nullptr);
    Await(nullptr, [&] { return crowd.started == accepted; });
    Await(nullptr, [&] { return crowd.failure != nullptr; });
    EXPECT_FAILS(crowd.failure, WEFT_NO_MEMORY, "stack");
    // Joins cannot fail, so they must get by with no stack to spare.
    std::atomic<int> leaves = 0;
    auto leaf = [&](weft_task *, auto...) { leaves++; };
    EXPECT_OK(Finish(Submit([&](weft_task *task) {
      return Scope(task, [&](weft_task *body) {
        for (int i = 0; i < 100; i++)
          WEFT_TRY(Spawn(body, [&](weft_task *t) { return ForkEach(t, 10, leaf); }));
        return weft_status{};
      });
    })));
    EXPECT_EQ(leaves, 1000);
    weft_event_set(&crowd.go, WEFT_OK);
    EXPECT_OK(weft_runtime_shutdown(runtime, kPatience, nullptr));
    EXPECT_EQ(crowd.ended, accepted);
  });
}

}  // namespace
