#include <execinfo.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <vector>

#include "tests/runtime/fixture.h"

namespace {

using Loops = SchedulerTest;
AT_EVERY_WORKER_COUNT(Loops);

TEST_P(Loops, RandomShapesCoverEachIndexOnceWithinTheirLimits) {
  std::minstd_rand random(1);
  for (size_t round = 0; round < static_cast<size_t>(Scaled(200)); round++) {
    size_t count = round < 4 ? round : random() % 3000;
    weft_loop_options options = {.grain = random() % 2 ? 0 : 1 + random() % 100,
                                 .max_concurrency = static_cast<int>(random() % 4)};
    bool parks = random() % 4 == 0, outside = random() % 2;
    std::vector<int> visits(count);
    Occupancy calls;
    auto body = [&](weft_task *task, size_t begin, size_t end) {
      calls.Enter();
      EXPECT_LT(begin, end);
      if (options.grain) {
        EXPECT_LE(end - begin, options.grain);
      }
      for (size_t i = begin; i < end; i++) visits.at(i)++;
      if (parks) {
        EXPECT_OK(weft_yield(task));
      }
      calls.Leave();
    };
    if (outside) options.group = host;
    auto loop = [&](weft_task *task) { return For(task, count, body, options); };
    EXPECT_OK(outside ? loop(nullptr) : Run(loop));
    ASSERT_EQ(visits, std::vector<int>(count, 1)) << "round " << round;
    if (options.max_concurrency) {
      ASSERT_LE(calls.peak(), options.max_concurrency);
    }
  }
}

TEST_P(Loops, TheLargestCountAndGrainDoNotOverflow) {
  for (size_t grain : {size_t{0}, SIZE_MAX / 5, SIZE_MAX}) {
    for (int cap : {0, 2}) {
      std::atomic<size_t> covered = 0;
      auto body = [&](weft_task *, size_t begin, size_t end) { covered += end - begin; };
      EXPECT_OK(For(nullptr, SIZE_MAX, body, {host, grain, cap}));
      EXPECT_EQ(covered, SIZE_MAX);
    }
  }
}

TEST_P(Loops, BodiesRunSideBySideUpToTheCap) {
  for (int cap : {0, 2}) {
    int wanted = cap ? std::min(cap, std::max(workers(), 1)) : std::clamp(workers(), 1, 4);
    Occupancy calls;
    auto body = [&](weft_task *, size_t, size_t) {
      calls.Enter();
      EXPECT_TRUE(Block([&] { return calls.peak() >= wanted; }));
      calls.Leave();
    };
    EXPECT_OK(For(nullptr, 64, body, {.group = host, .max_concurrency = cap}));
  }
}

TEST_P(Loops, TheyNestWithinAndAcrossGroups) {
  std::vector<int> visits(size_t{40} * 50);
  weft_group *other = AddGroup(2);
  EXPECT_OK(Run([&](weft_task *task) {
    return For(task, 40, [&](weft_task *outer, size_t first_row, size_t last_row) {
      for (size_t row = first_row; row < last_row; row++) {
        weft_group *group = row % 2 ? other : nullptr;
        auto cells = [&](weft_task *inner, size_t begin, size_t end) {
          EXPECT_EQ(weft_task_group(inner), group ? group : host);
          for (size_t column = begin; column < end; column++) visits[row * 50 + column]++;
        };
        EXPECT_OK(For(outer, 50, cells, {.group = group}));
        EXPECT_EQ(weft_task_group(outer), host);
      }
    });
  }));
  EXPECT_EQ(visits, std::vector<int>(visits.size(), 1));
}

// The loops below have 2^40 calls to make, so they end only if they stop early.
constexpr size_t kEndless = size_t{1} << 40;

TEST_P(Loops, AnErrorStopsTheLoopAndLeavesTheTaskUncancelled) {
  for (int cap : {0, 3}) {
    std::atomic<int> calls = 0;
    auto body = [&](weft_task *, size_t, size_t) {
      return ++calls == 100 ? &kFirstError : nullptr;
    };
    EXPECT_OK(Run([&](weft_task *task) {
      EXPECT_EQ(For(task, kEndless, body, {.grain = 1, .max_concurrency = cap}), &kFirstError);
      return weft_cancelled(task);
    }));
  }
}

TEST_P(Loops, CancellationStopsTheLoop) {
  for (int cap : {0, 3}) {
    weft_event stop = {};
    auto loop = [&](weft_task *task) {
      auto body = [&](weft_task *, size_t, size_t) { weft_event_set(&stop, WEFT_OK); };
      EXPECT_FAILS(For(task, kEndless, body, {.grain = 1, .max_concurrency = cap}), WEFT_CANCELLED);
    };
    EXPECT_FAILS(Run([&](weft_task *task) { return Scope(task, loop, {.cancel = &stop}); }),
                 WEFT_CANCELLED);
  }
}

TEST_P(Loops, AnErrorOrCancellationStopsALoopWithAnAutomaticGrain) {
  constexpr size_t kCount = size_t{1} << 20;
  for (bool cancels : {false, true}) {
    std::atomic<size_t> covered = 0;
    auto body = [&](weft_task *task, size_t begin, size_t end) {
      covered += end - begin;
      if (cancels) weft_cancel(task);
      return cancels ? WEFT_OK : &kFirstError;
    };
    weft_code code = cancels ? WEFT_CANCELLED : WEFT_FAILED;
    EXPECT_FAILS(For(nullptr, kCount, body, {.group = host}), code);
    EXPECT_LT(covered, kCount / 2);
  }
}

// Terms of very different sizes, so that any other order of adding gives other bits.
constexpr double kZero = 0;
constexpr weft_reducer kSum = {
    sizeof(double),
    &kZero,
    [](weft_task *, void *, size_t begin, size_t end, void *value) -> weft_status {
      for (size_t i = begin; i < end; i++)
        *static_cast<double *>(value) += std::ldexp(std::sin(i), static_cast<int>(i * 7 % 40));
      return WEFT_OK;
    },
    [](void *, void *left, const void *right) {
      *static_cast<double *>(left) += *static_cast<const double *>(right);
    },
};

uint64_t SumBits(size_t count, const weft_loop_options &options) {
  double sum = NAN;
  EXPECT_OK(weft_reduce(nullptr, count, &kSum, nullptr, &options, &sum));
  return std::bit_cast<uint64_t>(sum);
}

TEST_P(Loops, AReductionHasTheSameBitsAtAnyWorkerCountAndConcurrency) {
  weft_group *three = AddGroup(3);
  weft_runtime_options options = {.host = {.workers = 1}};
  weft_runtime *single = nullptr;
  ASSERT_OK(weft_runtime_create(&options, &single));
  std::minstd_rand random(2);
  for (int round = 0; round < Scaled(20); round++) {
    size_t count = random() % 20'000, grain = round % 2 ? 1 + random() % 500 : 0;
    uint64_t expected = SumBits(count, {weft_runtime_host(single), grain});
    EXPECT_EQ(SumBits(count, {three, grain}), expected);
    for (int cap : {0, 1, 3}) EXPECT_EQ(SumBits(count, {host, grain, cap}), expected);
  }
  EXPECT_EQ(SumBits(0, {.group = host}), 0u);
  EXPECT_OK(weft_runtime_destroy(single));
}

// The largest value that a reduction takes, under an operation that does not commute.
struct alignas(max_align_t) Span {
  size_t begin, end;
  char padding[WEFT_MAX_REDUCE_SIZE - 2 * sizeof(size_t)];
};
constexpr Span kNoSpan = {SIZE_MAX, SIZE_MAX};
constexpr weft_reducer kJoinSpans = {
    sizeof(Span),
    &kNoSpan,
    [](weft_task *task, void *fail, size_t begin, size_t end, void *value) -> weft_status {
      auto *span = static_cast<Span *>(value);
      EXPECT_EQ(reinterpret_cast<uintptr_t>(span) % alignof(Span), 0u);
      EXPECT_EQ(span->begin, SIZE_MAX);
      *span = {begin, end};
      return fail && begin > 500 ? &kFirstError : weft_yield(task);
    },
    [](void *, void *left, const void *right) {
      EXPECT_EQ(static_cast<Span *>(left)->end, static_cast<const Span *>(right)->begin);
      static_cast<Span *>(left)->end = static_cast<const Span *>(right)->end;
    },
};

TEST_P(Loops, AReductionCombinesNeighboursInOrder) {
  for (int cap : {0, 2}) {
    weft_loop_options options = {host, 7, cap};
    Span all = {};
    EXPECT_OK(weft_reduce(nullptr, 1000, &kJoinSpans, nullptr, &options, &all));
    EXPECT_EQ(all.begin, 0u);
    EXPECT_EQ(all.end, 1000u);
    EXPECT_EQ(weft_reduce(nullptr, 1000, &kJoinSpans, &all, &options, &all), &kFirstError);
  }
}

TEST_P(Loops, FoldsMayWaitForEachOtherUnderACapThatTheyFit) {
  struct Meeting {
    std::atomic<int> absent;
    weft_event complete = {};
  };
  auto fold = [](weft_task *task, void *arg, size_t, size_t, void *) {
    auto *meeting = static_cast<Meeting *>(arg);
    if (--meeting->absent == 0) weft_event_set(&meeting->complete, WEFT_OK);
    return weft_event_wait(task, &meeting->complete, WEFT_FOREVER);
  };
  for (int count : {3, 130}) {
    for (int cap : {0, count, 1000}) {
      Meeting meeting = {count};
      char value = 0;
      weft_reducer reducer = {1, &value, fold, [](void *, void *, const void *) {}};
      weft_loop_options options = {host, 1, cap};
      EXPECT_OK(
          weft_reduce(nullptr, static_cast<size_t>(count), &reducer, &meeting, &options, &value));
    }
  }
}

TEST_P(Loops, BadArgumentsAreRefused) {
  auto body = [](weft_task *, size_t, size_t) { ADD_FAILURE(); };
  weft_loop_options options = {.group = host};
  EXPECT_FAILS(For(nullptr, 1, body), WEFT_INVALID, "group");
  EXPECT_FAILS(For(nullptr, 1, body, {host, 0, -1}), WEFT_INVALID, "concurrency");
  EXPECT_FAILS(weft_for(nullptr, 1, nullptr, nullptr, &options), WEFT_INVALID);
  double result = 0;
  EXPECT_FAILS(weft_reduce(nullptr, 1, &kSum, nullptr, nullptr, &result), WEFT_INVALID, "group");
  weft_reducer bad[] = {kSum, kSum, kSum, kSum, kSum};
  bad[0].size = 0;
  bad[1].size = WEFT_MAX_REDUCE_SIZE + 1;
  bad[2].identity = nullptr;
  bad[3].fold = nullptr;
  bad[4].combine = nullptr;
  for (const weft_reducer &reducer : bad)
    EXPECT_FAILS(weft_reduce(nullptr, 1, &reducer, nullptr, &options, &result), WEFT_INVALID);
}

// A join that ran other tasks would put their frames under its own. The tasks are all alike, so
// each must start under about as many frames as the others.
TEST_P(Loops, ParallelLoopsNestInsideManyStolenTasks) {
  std::atomic<int> bodies = 0;
  int tasks = Scaled(3000, 100'000);
  std::vector<int> depths(static_cast<size_t>(tasks));
  auto inner = [&](weft_task *task, size_t, size_t) {
    return ++bodies % 64 ? WEFT_OK : weft_yield(task);
  };
  auto outer = [&](weft_task *task, size_t, size_t) { return For(task, 4, inner, {.grain = 1}); };
  EXPECT_OK(Run([&](weft_task *task) {
    for (int &depth : depths)
      EXPECT_OK(Spawn(task, [&](weft_task *t) {
        void *frames[64];
        depth = backtrace(frames, 64);
        return For(t, 4, outer, {.grain = 1});
      }));
  }));
  EXPECT_EQ(bodies, 16 * tasks);
  auto [least, most] = std::minmax_element(depths.begin(), depths.end());
  EXPECT_LE(*most, *least + 6);
}

}  // namespace
