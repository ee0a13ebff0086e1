// Events, timers, yielding and blocking calls.
#include <unistd.h>

#include <memory>
#include <thread>

#include "tests/runtime/fixture.h"

namespace {

using Waits = SchedulerTest;
AT_EVERY_WORKER_COUNT(Waits);

TEST_P(Waits, OnlyTheFirstSetOfAnEventCounts) {
  weft_event event = {};
  auto check = [&](weft_task *task) {
    EXPECT_FAILS(weft_event_wait(task, &event, WEFT_NO_WAIT), WEFT_BUSY);
    EXPECT_FAILS(weft_event_wait(task, &event, INT64_MIN), WEFT_BUSY);
    EXPECT_FAILS(weft_event_wait(task, &event, kBrief), WEFT_TIMED_OUT);
  };
  check(nullptr);
  EXPECT_OK(Run(check));
  EXPECT_FALSE(weft_event_is_set(&event));
  EXPECT_TRUE(weft_event_set(&event, &kFirstError));
  EXPECT_FALSE(weft_event_set(&event, WEFT_OK));
  EXPECT_TRUE(weft_event_is_set(&event));
  EXPECT_EQ(weft_event_wait(nullptr, &event, WEFT_NO_WAIT), &kFirstError);
}

TEST_P(Waits, AnEventWakesEveryTaskAndThread) {
  CountParks();
  weft_event event = {};
  int message = 0;
  auto wait = [&](weft_task *task) {
    // The longest timeout that is still a time: the deadline must not overflow.
    EXPECT_EQ(weft_event_wait(task, &event, WEFT_FOREVER - 1), &kFirstError);
    EXPECT_EQ(message, 42);
  };
  std::thread outside(wait, nullptr);
  for (int i = 0; i < 50; i++) weft_future_release(Submit(wait));
  AwaitParked(50);
  message = 42;
  weft_event_set(&event, &kFirstError);
  outside.join();
  Stop();
}

TEST_P(Waits, AnEventMayBeFreedAsSoonAsItsWaitReturns) {
  EXPECT_OK(Run([](weft_task *task) {
    for (int round = 0; round < Scaled(3000); round++) {
      auto event = std::make_unique<weft_event>();
      EXPECT_OK(Spawn(task, [set = event.get()](weft_task *) { weft_event_set(set, WEFT_OK); }));
      weft_duration timeout = round % 2 ? kPatience : WEFT_MICROSECOND;
      while (weft_status status = weft_event_wait(task, event.get(), timeout))
        ASSERT_FAILS(status, WEFT_TIMED_OUT);
    }
  }));
}

TEST_P(Waits, AThreadOutsideTheRuntimeWakesAnIdleOne) {
  weft_event asked = {}, answered = {};
  std::thread outside([&] {
    EXPECT_TRUE(Block([&] { return weft_event_is_set(&asked); }));
    usleep(2000);
    weft_event_set(&answered, WEFT_OK);
  });
  long thread = ThreadId();
  EXPECT_OK(Run([&](weft_task *task) {
    weft_event_set(&asked, WEFT_OK);
    return weft_event_wait(task, &answered, WEFT_FOREVER);
  }));
  EXPECT_EQ(ThreadId(), thread);
  outside.join();
}

TEST_P(Waits, ASleepIsNeverShort) {
  if (workers() == 0) GTEST_SKIP() << "the debug scheduler keeps its own clock";
  auto sleep = [](weft_task *task, size_t index) {
    weft_duration start = Now(), duration = static_cast<weft_duration>(index * 37 % 100) * 50'000;
    EXPECT_OK(weft_sleep(task, duration));
    EXPECT_GE(Now() - start, duration);
  };
  sleep(nullptr, 1);
  EXPECT_OK(Run([&](weft_task *task) { return ForkEach(task, 100, sleep); }));
}

TEST_P(Waits, ANearTimerIsNotHeldUpByAFarOne) {
  CountParks();
  weft_future *far = Submit([](weft_task *task) { return weft_sleep(task, 100 * kPatience); });
  AwaitParked(1);
  EXPECT_OK(Run([](weft_task *task) { return weft_sleep(task, kBrief); }));
  weft_future_cancel(far);
  EXPECT_FAILS(Finish(far), WEFT_CANCELLED);
}

TEST_P(Waits, YieldingTasksDoNotStarveUnstartedOnes) {
  std::atomic<int> started = 0;
  auto spin = [&](weft_task *task) -> weft_status {
    for (started++; started < 100;) WEFT_TRY(weft_yield(task));
    return WEFT_OK;
  };
  for (int i = 0; i < 50; i++) weft_future_release(Submit(spin));
  EXPECT_OK(Run([&](weft_task *task) {
    for (int i = 0; i < 50; i++) EXPECT_OK(Spawn(task, spin));
  }));
  Stop();
}

TEST_P(Waits, MoreTasksAreParkedThanThereAreWorkers) {
  CountParks();
  weft_event go = {};
  for (int i = 0; i < 200; i++)
    weft_future_release(
        Submit([&](weft_task *task) { return weft_event_wait(task, &go, WEFT_FOREVER); }));
  AwaitParked(200);
  // Each of these keeps its worker until all have one.
  int count = std::max(workers(), 1);
  std::atomic<int> running = 0;
  for (int i = 0; i < count; i++)
    weft_future_release(Submit([&](weft_task *) {
      running++;
      EXPECT_TRUE(Block([&] { return running == count; }));
    }));
  Await(nullptr, [&] { return running == count; });
  weft_event_set(&go, WEFT_OK);
  Stop();
}

TEST_P(Waits, ABlockingCallReturnsItsStatusAndErrnoWhateverIsCancelled) {
  weft_status status = Run([](weft_task *task) {
    weft_status returned = Blocking(task, [] {
      EXPECT_EQ(weft_task_current(), nullptr);
      errno = EDOM;
      return &kFirstError;
    });
    EXPECT_EQ(errno, EDOM);
    EXPECT_EQ(returned, &kFirstError);
    weft_cancel(task);
    bool ended = false;
    EXPECT_OK(Blocking(task, [&] { ended = usleep(2000) == 0; }));
    EXPECT_TRUE(ended);
  });
  EXPECT_FAILS(status, WEFT_CANCELLED);
}

TEST_P(Waits, BlockingCallsCostNoWorker) {
  int count = workers() + 4;
  std::atomic<int> blocked = 0;
  EXPECT_OK(Run([&](weft_task *task) {
    return ForkEach(task, static_cast<size_t>(count), [&](weft_task *t, size_t) {
      return Blocking(t, [&] {
        blocked++;
        EXPECT_TRUE(Block([&] { return blocked == count; }));
      });
    });
  }));
}

using BlockingCalls = RuntimeTest;

TEST_F(BlockingCalls, PastTheLimitTheyQueue) {
  if (kSanitized) GTEST_SKIP() << "threads are slow to make under a sanitizer";
  Start(2);
  CountParks();
  Occupancy calls;
  weft_event go = {};
  auto call = [&] {
    calls.Enter();
    while (!weft_event_is_set(&go)) usleep(20'000);
    calls.Leave();
  };
  for (int i = 0; i < 600; i++)
    weft_future_release(Submit([&](weft_task *task) { return Blocking(task, call); }));
  Await(nullptr, [&] { return calls.peak() >= 512; });
  AwaitParked(600 - 512);
  weft_event_set(&go, WEFT_OK);
  Stop();
  EXPECT_EQ(calls.peak(), 512);
}

}  // namespace
