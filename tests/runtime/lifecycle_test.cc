// Submitting, pausing, shutting down and destroying.
#include <thread>
#include <vector>

#include "tests/runtime/fixture.h"

namespace {

using Lifecycle = SchedulerTest;
AT_EVERY_WORKER_COUNT(Lifecycle);

TEST_P(Lifecycle, SubmissionsFromManyThreadsEachRunOnce) {
  std::vector<int> runs(static_cast<size_t>(4 * Scaled(2000)));
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (size_t first = 0; first < 4; first++)
    threads.emplace_back([&, first] {
      for (size_t i = first; i < runs.size(); i += 4) {
        auto count = [&runs, i](weft_task *) { runs[i]++; };
        EXPECT_OK(i % 7 ? SubmitTo(runtime, count) : Run(count));
      }
    });
  for (std::thread &thread : threads) thread.join();
  Stop();
  EXPECT_EQ(runs, std::vector<int>(runs.size(), 1));
}

TEST_P(Lifecycle, AFutureCoversChildrenAndOutlivesItsRuntime) {
  weft_event go = {};
  weft_future *future = Submit([&](weft_task *task) {
    return Spawn(task, [&](weft_task *child) { return weft_event_wait(child, &go, WEFT_FOREVER); });
  });
  EXPECT_FAILS(weft_future_wait(nullptr, future, WEFT_NO_WAIT), WEFT_BUSY);
  EXPECT_FAILS(weft_future_wait(nullptr, future, kBrief), WEFT_TIMED_OUT);
  EXPECT_FALSE(weft_future_is_done(future));
  weft_event_set(&go, &kFirstError);
  Stop();
  EXPECT_TRUE(weft_future_is_done(future));
  weft_future_cancel(future);
  EXPECT_EQ(Finish(future), &kFirstError);
}

TEST_P(Lifecycle, ATaskMayRunAnotherOnItsOwnRuntime) {
  weft_status status = Run([&](weft_task *) {
    return Run([](weft_task *task) { return weft_yield(task) ? WEFT_OK : &kFirstError; });
  });
  EXPECT_EQ(status, &kFirstError);
}

TEST_P(Lifecycle, OnlyErrorsThatNobodyWaitsForAreReported) {
  auto fail = [](weft_task *) { return &kFirstError; };
  weft_event done = {};
  EXPECT_EQ(Run(fail), &kFirstError);
  EXPECT_EQ(Finish(Submit(fail)), &kFirstError);
  EXPECT_OK(SubmitTo(runtime, fail, {.done = &done}));
  EXPECT_EQ(weft_event_wait(nullptr, &done, kPatience), &kFirstError);
  EXPECT_OK(SubmitTo(runtime, &weft_cancel));
  weft_runtime_report(runtime, &kSecondError);
  EXPECT_EQ(TakeReport(), &kSecondError);
  EXPECT_OK(SubmitTo(runtime, fail));
  Stop();
  EXPECT_EQ(TakeReport(), &kFirstError);
}

TEST_P(Lifecycle, PastTheBoundSubmitSaysFull) {
  Start(workers(), {.max_submissions = 3});
  weft_future *futures[3];
  for (weft_future *&future : futures) future = Submit(&Hang);
  EXPECT_FAILS(SubmitTo(runtime, [](weft_task *) { ADD_FAILURE(); }), WEFT_FULL);
  for (weft_future *future : futures) {
    weft_future_cancel(future);
    EXPECT_FAILS(Finish(future), WEFT_CANCELLED);
    EXPECT_OK(Finish(Submit([](weft_task *task) {
      for (int i = 0; i < 10; i++) EXPECT_OK(weft_spawn(task, Nothing, nullptr, nullptr));
    })));
  }
}

TEST_P(Lifecycle, NothingStartsOrResumesWhilePaused) {
  CountParks();
  weft_event go = {};
  std::atomic<int> ran = 0;
  weft_future *parked =
      Submit([&](weft_task *task) { ran += !weft_event_wait(task, &go, WEFT_FOREVER); });
  AwaitParked(1);
  weft_runtime_pause(runtime);
  weft_event_set(&go, WEFT_OK);
  weft_future *queued = Submit([&](weft_task *) { ran++; });
  std::thread outside([&] { EXPECT_OK(Run([&](weft_task *) { ran++; })); });
  EXPECT_FAILS(weft_future_wait(nullptr, queued, 5 * kBrief), WEFT_TIMED_OUT);
  EXPECT_EQ(ran, 0);
  weft_runtime_resume(runtime);
  EXPECT_OK(Finish(parked));
  EXPECT_OK(Finish(queued));
  outside.join();
  EXPECT_EQ(ran, 3);
}

TEST_P(Lifecycle, ShutdownAndDestroyResumeAndDrain) {
  int runs = 0;
  auto slow = [&](weft_task *task) {
    return Spawn(task, [&](weft_task *child) { runs += !weft_sleep(child, kBrief); });
  };
  weft_runtime_pause(runtime);
  EXPECT_OK(SubmitTo(runtime, slow));
  size_t unfinished = 1;
  EXPECT_OK(weft_runtime_shutdown(runtime, kPatience, &unfinished));
  EXPECT_EQ(unfinished, 0u);
  EXPECT_EQ(runs, 1);
  EXPECT_FAILS(SubmitTo(runtime, slow), WEFT_CLOSED);
  EXPECT_FAILS(Run(slow), WEFT_CLOSED);
  EXPECT_OK(weft_runtime_shutdown(runtime, WEFT_NO_WAIT, nullptr));
  Start(workers());
  weft_runtime_pause(runtime);
  EXPECT_OK(SubmitTo(runtime, slow));
  Stop();
  EXPECT_EQ(runs, 2);
}

TEST_P(Lifecycle, ShutdownCancelsAtItsDeadlineAndCountsWhatIsLeft) {
  CountParks();
  weft_event go = {};
  EXPECT_OK(Run([](weft_task *) {}));
  weft_future *stubborn =
      Submit([&](weft_task *task) { return weft_event_wait(task, &go, WEFT_UNINTERRUPTIBLE); });
  weft_future *hanging = Submit(&Hang);
  EXPECT_OK(SubmitTo(runtime, [](weft_task *task) { return Spawn(task, &Hang); }));
  AwaitParked(3);
  size_t unfinished = 0;
  EXPECT_FAILS(weft_runtime_shutdown(runtime, kBrief, &unfinished), WEFT_TIMED_OUT);
  EXPECT_EQ(unfinished, 3u);
  EXPECT_FAILS(Finish(hanging), WEFT_CANCELLED);
  EXPECT_FALSE(weft_future_is_done(stubborn));
  weft_event_set(&go, WEFT_OK);
  weft_future_release(stubborn);
  Stop();
}

TEST_P(Lifecycle, ASubmissionThatRacesWithShutdownRunsOrIsRefused) {
  for (int round = 0; round < Scaled(10); round++) {
    Start(workers());
    std::atomic<int> ran = 0;
    int accepted = 0, ran_by_shutdown = 0;
    Race(
        [&] {
          while (!SubmitTo(runtime, [&](weft_task *) { ran++; }) && ++accepted < 10'000) {
          }
        },
        [&] {
          EXPECT_OK(weft_runtime_shutdown(runtime, WEFT_FOREVER, nullptr));
          ran_by_shutdown = ran;
        });
    EXPECT_EQ(ran_by_shutdown, accepted);
  }
}

TEST_P(Lifecycle, ATaskCannotEndItsOwnRuntime) {
  EXPECT_OK(Run([&](weft_task *) {
    EXPECT_FAILS(weft_runtime_shutdown(runtime, kPatience, nullptr), WEFT_INVALID, "task");
    EXPECT_FAILS(weft_runtime_destroy(runtime), WEFT_INVALID, "task");
  }));
  EXPECT_OK(Run([](weft_task *) {}));
}

TEST_P(Lifecycle, ATaskMayOwnAnotherRuntime) {
  EXPECT_OK(Run([&](weft_task *task) {
    weft_runtime_options options = {.host = {.workers = 1}};
    weft_runtime *inner = nullptr;
    ASSERT_OK(weft_runtime_create(&options, &inner));
    EXPECT_OK(RunOn(inner, [&](weft_task *t) { EXPECT_EQ(weft_task_runtime(t), inner); }));
    EXPECT_OK(weft_runtime_destroy(inner));
    EXPECT_EQ(weft_task_current(), task);
  }));
}

using Queues = RuntimeTest;

TEST_F(Queues, HigherPrioritiesGoFirstButTheLowestGetsItsTurn) {
  for (bool spawned : {false, true}) {
    Start(1);
    std::string order;
    EXPECT_OK(SubmitTo(runtime, [&](weft_task *task) {
      for (int i = 0; i < 300; i++) {
        weft_options options = {.priority = static_cast<weft_priority>(WEFT_PRIORITY_LOW - i % 3)};
        auto note = [&](weft_task *t) { order += " HNL"[weft_task_priority(t)]; };
        EXPECT_OK(spawned ? Spawn(task, note, options) : SubmitTo(runtime, note, options));
      }
    }));
    Stop();
    EXPECT_TRUE(HonoursPriorities(order)) << (spawned ? "spawned" : "submitted");
  }
}

TEST_F(Queues, EndlessSpawningStarvesNeitherOlderChildrenNorSubmissions) {
  Start(1);
  static std::atomic<int> others;
  others = 0;
  struct Chain {
    static weft_status Link(weft_task *task, void *) {
      return others == 2 ? WEFT_OK : weft_spawn(task, Link, nullptr, nullptr);
    }
  };
  auto other = [](weft_task *) { others++; };
  auto parent = [&](weft_task *task) {
    WEFT_TRY(Spawn(task, other));
    WEFT_TRY(SubmitTo(runtime, other));
    return Chain::Link(task, nullptr);
  };
  EXPECT_OK(Finish(Submit(parent, {.timeout = kPatience})));
}

TEST(LifecycleDeathTest, ByDefaultAnUnclaimedErrorIsPrinted) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto fail = [] {
    weft_runtime *runtime = nullptr;
    _exit(weft_runtime_create(nullptr, &runtime) ||
          SubmitTo(runtime, [](weft_task *) { return weft_fail(WEFT_FAILED, 0, "lost %%s"); }) ||
          weft_runtime_destroy(runtime));
  };
  EXPECT_EXIT(fail(), testing::ExitedWithCode(0), "lost %s");
}

}  // namespace
