// Blocking calls past the limit on threads, and those threads' retirement.
#include <unistd.h>

#include <algorithm>
#include <barrier>
#include <mutex>

#include "tests/runtime/fixture.h"

namespace {

constexpr int kLimit = 512;

long BlockingThreads() {
  return std::ranges::count(ThreadNames(), "weft-blocking");
}

class NestedBlockingCalls : public SchedulerTest {
 protected:
  // Every thread has an outer call before any of those goes on.
  template <class F>
  void Saturate(int count, F outer) {
    std::barrier full(kLimit);
    std::atomic<int> started = 0;
    auto call = [&] {
      if (started++ < kLimit) full.arrive_and_wait();
      outers_.Enter();
      weft_status status = outer();
      outers_.Leave();
      return status;
    };
    std::vector<weft_future *> futures(static_cast<size_t>(count));
    for (weft_future *&future : futures)
      future = Submit([&](weft_task *task) { return Blocking(task, call); });
    for (weft_future *future : futures) EXPECT_OK(Finish(future));
    EXPECT_EQ(inner_calls_, count);
  }

  auto Inner() {
    return [this](weft_task *task) { return Blocking(task, [this] { inner_calls_++; }); };
  }

  weft_status Descend(weft_task *task, int depth) {
    if (depth == 0) return Inner()(task);
    return Blocking(task, [=, this] {
      return Run([=, this](weft_task *inner) { return Descend(inner, depth - 1); });
    });
  }

  std::atomic<int> inner_calls_ = 0;
  Occupancy outers_;
};

AT_WORKER_COUNTS(NestedBlockingCalls, 2);

TEST_P(NestedBlockingCalls, FinishWithoutAThreadForEachQueuedCall) {
  Saturate(5000, [&] { return Run(Inner()); });
  EXPECT_LT(outers_.peak(), 2500);
}

TEST_P(NestedBlockingCalls, FinishThroughAFuture) {
  Saturate(600, [&] { return Finish(Submit(Inner())); });
}

TEST_P(NestedBlockingCalls, FinishThroughAnEventThatIsPolled) {
  Saturate(600, [&] {
    weft_event done = {};
    WEFT_TRY(SubmitTo(runtime, Inner(), {.done = &done}));
    while (weft_event_wait(nullptr, &done, 20 * WEFT_MILLISECOND)) continue;
    return weft_status{};
  });
}

TEST_P(NestedBlockingCalls, FinishThroughAnotherRuntime) {
  weft_runtime *other = nullptr;
  ASSERT_OK(weft_runtime_create(nullptr, &other));
  Saturate(600, [&] { return RunOn(other, [&](weft_task *) { return Run(Inner()); }); });
  EXPECT_OK(weft_runtime_destroy(other));
}

TEST_P(NestedBlockingCalls, FinishWhenOneWaitsAndTheRestWantItsLock) {
  std::mutex library;
  Saturate(1000, [&] {
    std::lock_guard lock(library);
    return Finish(Submit(Inner()));
  });
}

TEST_P(NestedBlockingCalls, FinishAtADepthBeyondTheLimit) {
  EXPECT_OK(Run([&](weft_task *task) { return Descend(task, kLimit + 200); }));
  EXPECT_EQ(inner_calls_, 1);
}

TEST_P(NestedBlockingCalls, FinishWhenAllWaitForTheLast) {
  weft_event all_here = {};
  Saturate(700, [&] {
    if (++inner_calls_ == 700) weft_event_set(&all_here, WEFT_OK);
    return weft_event_wait(nullptr, &all_here, kPatience);
  });
}

TEST_P(NestedBlockingCalls, FailRatherThanHangWhenNoThreadCanStart) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer chooses threads' attributes itself";
  pthread_attr_t usual, impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, size_t{1} << 60);
  std::barrier queued(kLimit);
  std::atomic<int> refused = 0;
  Saturate(kLimit, [&] {
    pthread_setattr_default_np(&impossible);
    queued.arrive_and_wait();
    if (weft_status status = Finish(Submit(Inner()))) {
      EXPECT_FAILS(status, WEFT_NO_MEMORY, "cannot start thread");
      refused++;
      inner_calls_++;
    }
    return weft_status{};
  });
  pthread_setattr_default_np(&usual);
  EXPECT_GT(refused, 0);
}

class BlockingThreadsRetire : public RuntimeTest {};

TEST_F(BlockingThreadsRetire, ThoughCallsTrickleInAndComeBackOnDemand) {
  Start(2);
  auto burst = [&] {
    std::barrier together(50);
    EXPECT_OK(Run([&](weft_task *task) {
      return ForkEach(task, 50, [&](weft_task *job, size_t) {
        return Blocking(job, [&] { together.arrive_and_wait(); });
      });
    }));
    EXPECT_EQ(BlockingThreads(), 50);
  };
  burst();
  EXPECT_TRUE(Block([&] {
    EXPECT_OK(Run([](weft_task *task) { return Blocking(task, [] { usleep(5000); }); }));
    return BlockingThreads() <= 2;
  }));
  burst();
  Stop();
  EXPECT_TRUE(Block([] { return BlockingThreads() == 0; }));
}

}  // namespace
