// The task that a call is given: NULL stands for the current one, and a captured one is caught.
#include <thread>

#include "tests/runtime/pairs.h"

namespace {

using NullTask = SchedulerTest;
AT_EVERY_WORKER_COUNT(NullTask);

TEST_P(NullTask, StandsForTheCurrentOneAtAnyDepth) {
  ForEachWay(0, [&](const way &way) {
    if (std::string(way.name) == "scopes") return;  // weft_scope_run is for tasks only
    std::atomic<int> leaves = 0;
    std::function<weft_status(weft_task *, int)> descend = [&](weft_task *task, int depth) {
      EXPECT_EQ(weft_task_current(), task);
      if (depth == 0) return ++leaves % 8 ? WEFT_OK : weft_sleep(nullptr, WEFT_MICROSECOND);
      return Pair(way, nullptr, [&](weft_task *t, size_t) { return descend(t, depth - 1); });
    };
    EXPECT_OK(Run([&](weft_task *task) { return descend(task, 6); }));
    EXPECT_EQ(leaves, 64);
  });
}

TEST_P(NullTask, SeesCancellationInLoopsReductionsAndFlows) {
  ForEachWay(CANCELLABLE, [&](const way &way) {
    auto cancelled = [&](weft_task *task) {
      weft_cancel(task);
      EXPECT_FAILS(Pair(way, nullptr, [](auto...) { ADD_FAILURE(); }), WEFT_CANCELLED);
    };
    auto waiting = [&](weft_task *) {
      return Pair(way, nullptr, [](weft_task *t, size_t) { return Hang(t); });
    };
    static_cast<void>(Run(cancelled));
    EXPECT_FAILS(Run(waiting, {.timeout = kBrief}), WEFT_TIMED_OUT);
  });
}

TEST_P(NullTask, CarriesCancellationIntoAnotherRuntime) {
  weft_runtime *other = nullptr;
  weft_runtime_options options = {.host = {.workers = 2}};
  ASSERT_OK(weft_runtime_create(&options, &other));
  weft_loop_options there = {.group = weft_runtime_host(other), .grain = 1};
  static weft_future *future;
  static std::atomic<bool> known;
  // Cancels the caller, and waits to hear of it.
  static constexpr auto step = [](weft_task *task, auto...) {
    EXPECT_TRUE(Block([] { return known.load(); }));
    weft_future_cancel(future);
    weft_event never = {};
    weft_status status = weft_event_wait(task, &never, kPatience);
    EXPECT_FAILS(status, WEFT_CANCELLED);
    return status;
  };
  char value = 0;
  weft_reducer reducer = {1, &value, step, [](void *, void *, const void *) {}};
  const std::function<weft_status()> calls[] = {
      [&] { return weft_for(nullptr, 4, step, nullptr, &there); },
      [&] { return weft_reduce(nullptr, 4, &reducer, nullptr, &there, &value); },
      [&] {
        weft_flow *flow = weft_flow_then(weft_flow_just(nullptr), step, nullptr);
        return weft_flow_sync_wait(nullptr, there.group, flow, nullptr);
      },
  };
  for (const auto &call : calls) {
    known = false;
    future = Submit([&](weft_task *) { return call(); });
    known = true;
    EXPECT_FAILS(Finish(future), WEFT_CANCELLED);
  }
  EXPECT_OK(weft_runtime_destroy(other));
}

using Use = std::function<void(weft_task *)>;

class CapturedTaskDeathTest : public RuntimeTest {
 protected:
  // `place` calls `use` with its own task, from code that was given another.
  void ExpectEveryUseIsNamed(const std::function<void(weft_task *, const Use &)> &place) {
    if (kThreadSanitized) GTEST_SKIP() << "the mistake is a data race too";
    static weft_pool *const pool = MakePool(1);
    const std::pair<const char *, Use> uses[] = {
        {"fork_join", [](auto t) { static_cast<void>(Pair(ways[0], t, [](auto...) {})); }},
        {"fork_words", [](auto t) { static_cast<void>(Pair(ways[1], t, [](auto...) {})); }},
        {"fork_each", [](auto t) { static_cast<void>(ForkEach(t, 3, [](auto...) {})); }},
        {"loop", [](auto t) { static_cast<void>(For(t, 3, [](auto...) {})); }},
        {"flow", [](auto t) { EXPECT_OK(weft_flow_sync_wait(t, {}, weft_flow_just({}), {})); }},
        {"scope", [](auto t) { static_cast<void>(Scope(t, [](auto) {})); }},
        {"spawn", [](auto t) { static_cast<void>(Spawn(t, [](auto) {})); }},
        {"sleep", [](auto t) { EXPECT_OK(weft_sleep(t, kBrief)); }},
        {"yield", [](auto t) { EXPECT_OK(weft_yield(t)); }},
        {"blocking call", [](auto t) { EXPECT_OK(Blocking(t, [] {})); }},
        {"acquire",
         [](auto t) {
           weft_lease lease;
           EXPECT_OK(weft_pool_acquire(t, pool, kBrief, &lease));
         }},
    };
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    for (const auto &use : uses) {
      auto mistake = [&] {
        Start(2);
        EXPECT_OK(Run([&](weft_task *task) { place(task, use.second); }));
      };
      EXPECT_DEATH(mistake(), "captured task") << use.first;
    }
  }

  // Has one call of a pair use the forker's task while the other is in progress, or has ended.
  void ExpectInAPair(const way &way, size_t user, bool other_ends) {
    ExpectEveryUseIsNamed([&](weft_task *task, const Use &use) {
      std::atomic<int> started = 0;
      EXPECT_OK(Pair(way, task, [&](weft_task *, size_t index) {
        started++;
        Block([&] { return started >= 2; });
        if (index == user) use(task), started++;
        if (!other_ends) Block([&] { return started == 3; });
      }));
    });
  }
};

TEST_F(CapturedTaskDeathTest, InALeftSide) {
  ExpectInAPair(ways[0], 0, false);
}

TEST_F(CapturedTaskDeathTest, InAStolenJob) {
  ExpectInAPair(ways[0], 1, false);
  ExpectInAPair(ways[0], 1, true);
}

TEST_F(CapturedTaskDeathTest, InALoopBody) {
  ExpectInAPair(ways[4], 0, false);
  ExpectInAPair(ways[4], 1, true);
}

void UseInAChild(weft_task *task, const Use &use) {
  EXPECT_OK(
      Scope(task, [&](weft_task *body) { return Spawn(body, [&](weft_task *) { use(task); }); }));
}

void UseOnAThread(weft_task *task, const Use &use) {
  std::thread(use, task).join();
}

// Where forks no longer take the slow path.
void Deep(weft_task *task, int depth, const Use &then) {
  auto idle = [](weft_task *) {};
  for (int i = 0; i < 3; i++) EXPECT_OK(Fork(task, idle, idle));
  if (depth == 0) return then(task);
  EXPECT_OK(Fork(task, [&](weft_task *t) { Deep(t, depth - 1, then); }, idle));
}

TEST_F(CapturedTaskDeathTest, InASpawnedChild) {
  ExpectEveryUseIsNamed(UseInAChild);
}

TEST_F(CapturedTaskDeathTest, InAChildThatWasSpawnedDeepInsideForks) {
  ExpectEveryUseIsNamed([](weft_task *task, const Use &use) {
    Deep(task, 8, [&](weft_task *t) { UseInAChild(t, use); });
  });
}

TEST_F(CapturedTaskDeathTest, OnAnotherThread) {
  ExpectEveryUseIsNamed(UseOnAThread);
}

TEST_F(CapturedTaskDeathTest, InABlockingCall) {
  ExpectEveryUseIsNamed([](weft_task *task, const Use &use) {
    Deep(task, 8, [&](weft_task *t) { EXPECT_OK(Blocking(t, [&] { use(t); })); });
  });
}

TEST(NoTaskDeathTest, AForkSaysSo) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (size_t i = 0; i < 3; i++)
    EXPECT_DEATH(static_cast<void>(Pair(ways[i], nullptr, [](auto...) {})), "given no task");
}

}  // namespace
