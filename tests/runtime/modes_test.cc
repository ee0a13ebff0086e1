// Floating-point modes belong to the task.
#include <cfenv>
#include <cfloat>
#include <thread>

#include "tests/runtime/pairs.h"

namespace {

// Each of the three that are not the default also flushes to zero.
constexpr int kModes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

void SetMode(int mode) {
  fesetround(mode);
  fenv_t env;
  fegetenv(&env);
#ifdef __x86_64__
  env.__mxcsr = (env.__mxcsr & ~0x8000u) | (mode == FE_TONEAREST ? 0 : 0x8000u);
#else
  env.__fpcr = (env.__fpcr & ~(1u << 24)) | (mode == FE_TONEAREST ? 0 : 1u << 24);
#endif
  fesetenv(&env);
}

// The mode that arithmetic shows, or -1 if its parts disagree.
int Mode() {
  volatile double one = 1, tiny = 0.75 * DBL_EPSILON, least = DBL_MIN;
  bool up = one + tiny > 1, down = -one - tiny < -1, flushes = least / 4 == 0;
  int mode = up ? (down ? FE_TONEAREST : FE_UPWARD) : (down ? FE_DOWNWARD : FE_TOWARDZERO);
  return mode == fegetround() && flushes == (mode != FE_TONEAREST) ? mode : -1;
}

class Modes : public SchedulerTest {
 protected:
  void TearDown() override {
    SchedulerTest::TearDown();
    EXPECT_EQ(Mode(), FE_TONEAREST);
    SetMode(FE_TONEAREST);
  }
};
AT_EVERY_WORKER_COUNT(Modes);

TEST_P(Modes, FollowATaskOverParksMovesAndBlockingCallsAndReachNobodyElse) {
  weft_group *other = AddGroup(2);
  weft_poller *poller = nullptr;
  std::atomic<int> polls = 0;
  auto poll = [](void *count) {
    EXPECT_EQ(Mode(), FE_TONEAREST);
    ++*static_cast<std::atomic<int> *>(count);
    return WEFT_POLL_IDLE;
  };
  ASSERT_OK(weft_poller_create(host, poll, &polls, &poller));
  auto wander = [&](weft_task *task, int mode) {
    EXPECT_EQ(Mode(), FE_TONEAREST);
    SetMode(mode);
    for (int step = 0; step < 10; step++) {
      weft_poller_request(poller);
      if (step % 5 == 0) WEFT_TRY(weft_yield(task));
      if (step % 5 == 1) WEFT_TRY(weft_move(task, other));
      if (step % 5 == 2) WEFT_TRY(Blocking(task, [&] { EXPECT_EQ(Mode(), mode); }));
      if (step % 5 == 3) WEFT_TRY(weft_sleep(task, 50 * WEFT_MICROSECOND));
      if (step % 5 == 4) WEFT_TRY(weft_move(task, host));
      EXPECT_EQ(Mode(), mode) << step;
    }
    return weft_status{};
  };
  EXPECT_OK(Run([&](weft_task *task) {
    for (int i = 0; i < 64; i++)
      WEFT_TRY(Spawn(task, [&, i](weft_task *t) { return wander(t, kModes[i % 4]); }));
    return wander(task, FE_UPWARD);
  }));
  Await(nullptr, [&] { return polls > 0; });
  Stop();
}

TEST_P(Modes, BodiesRunInTheirCallersModes) {
  ForEachWay(SIDE_BY_SIDE, [&](const way &way) {
    for (Meeting meeting : MeetingsAt(workers())) {
      EXPECT_OK(Finish(Submit([&](weft_task *task) {
        for (int mode : {FE_UPWARD, FE_TONEAREST, FE_TOWARDZERO}) {
          SetMode(mode);
          std::atomic<int> started = 0;
          auto leaf = [&](weft_task *) { EXPECT_EQ(Mode(), mode); };
          EXPECT_OK(Pair(way, task, [&](weft_task *t, size_t) {
            leaf(t);
            started++;
            Meet(t, meeting, [&] { return started == 2; });
            return Tree(way, t, 6, leaf);
          }));
          leaf(task);
        }
      })));
    }
  });
}

// The shape of a library that sets flush-to-zero around its own loop, wherever it is called from.
TEST_P(Modes, ALoopDeepInsideForksHasTheModesOfItsOwnCaller) {
  ForEachWay(SIDE_BY_SIDE | KEEPS_THREAD | CANCELLABLE, [&](const way &way) {
    std::atomic<int> turn = 0;
    auto library = [&](weft_task *task) {
      EXPECT_EQ(Mode(), FE_TONEAREST);
      int mode = kModes[turn++ % 4];
      auto leaf = [&](weft_task *t) {
        EXPECT_EQ(Mode(), mode);
        return weft_yield(t);
      };
      SetMode(mode);
      EXPECT_OK(Tree(way, task, 2, leaf));
      SetMode(FE_TONEAREST);
    };
    EXPECT_OK(Run([&](weft_task *task) { return Tree(ways[0], task, 6, library); }));
  });
}

TEST_P(Modes, WhatALoopBodyOrFoldSetsReachesNoOtherAndNoCombine) {
  auto fold = [](weft_task *task, void *, size_t begin, size_t, void *) {
    EXPECT_EQ(Mode(), FE_DOWNWARD);
    SetMode(FE_UPWARD);
    return begin % 16 ? WEFT_OK : weft_yield(task);
  };
  auto combine = [](void *, void *, const void *) { EXPECT_EQ(Mode(), FE_DOWNWARD); };
  auto body = [&](weft_task *t, size_t begin, size_t end) { return fold(t, {}, begin, end, {}); };
  char value = 0;
  weft_reducer reducer = {1, &value, fold, combine};
  SetMode(FE_DOWNWARD);
  for (int cap : {0, 1, 3}) {
    weft_loop_options options = {host, 1, cap};
    EXPECT_OK(weft_reduce(nullptr, 300, &reducer, nullptr, &options, &value));
    EXPECT_OK(For(nullptr, 300, body, options));
    EXPECT_EQ(Mode(), FE_DOWNWARD);
  }
  SetMode(FE_TONEAREST);
}

TEST_P(Modes, RunStartsInItsCallersAndOtherTasksInThoseOfTheRuntimesCreator) {
  SetMode(FE_TOWARDZERO);
  Start(workers());
  SetMode(FE_UPWARD);
  auto fresh = [](weft_task *) {
    EXPECT_EQ(Mode(), FE_TOWARDZERO);
    SetMode(FE_DOWNWARD);
  };
  for (weft_group *group : {host, AddGroup()}) {
    auto caller = [&](weft_task *task) {
      EXPECT_EQ(Mode(), FE_UPWARD);
      SetMode(FE_DOWNWARD);
      for (int i = 0; i < 20; i++) WEFT_TRY(Spawn(task, fresh));
      return weft_yield(task);
    };
    EXPECT_OK(Run(caller, {.group = group}));
    EXPECT_OK(Finish(Submit(fresh, {.group = group})));
    EXPECT_EQ(Mode(), FE_UPWARD);
  }
  SetMode(FE_TONEAREST);
}

TEST_P(Modes, WhatABlockingCallSetsReachesNoLaterOne) {
  for (int i = 0; i < 20; i++) {
    EXPECT_OK(Finish(Submit([](weft_task *task) {
      return Blocking(task, [] {
        EXPECT_EQ(Mode(), FE_TONEAREST);
        SetMode(FE_UPWARD);
      });
    })));
  }
}

}  // namespace
