// Workers sleep when there is nothing to do, and wake when there is.
#include <unistd.h>

#include "tests/runtime/fixture.h"

namespace {

class SleepingWorkers : public SchedulerTest {
 protected:
  // Has `start` set another task going, and then keeps the worker until that task has run. It does
  // so from a worker and from an outside thread, as the others fall asleep and once they have.
  using Starter = std::function<weft_status(weft_task *, weft_fn signal, weft_fn stall, void *)>;
  void ExpectAnotherWorkerRunsIt(const Starter &start) {
    auto signal = [](weft_task *, void *ran) -> weft_status {
      weft_event_set(static_cast<weft_event *>(ran), WEFT_OK);
      return WEFT_OK;
    };
    auto stall = [](weft_task *, void *ran) -> weft_status {
      if (Block([&] { return weft_event_is_set(static_cast<weft_event *>(ran)); })) return WEFT_OK;
      return weft_fail(WEFT_FAILED, 0, "the other task was stranded");
    };
    for (useconds_t round = 0; round < 12; round++) {
      weft_event ran = {};
      auto body = [&](weft_task *task) {
        usleep(round < 8 ? round * 20 : 3000);
        return start(task, signal, stall, &ran);
      };
      ASSERT_OK(round % 2 ? Run(body) : Finish(Submit(body)));
    }
  }
};
AT_WORKER_COUNTS(SleepingWorkers, 2, 4, 8, 64);

TEST_P(SleepingWorkers, TaskForksThenBlocksWithoutCallingWeft) {
  ExpectAnotherWorkerRunsIt([](weft_task *task, weft_fn signal, weft_fn stall, void *ran) {
    return weft_fork_join(task, stall, ran, signal, ran);
  });
}

// Forks made while every worker is busy stay private, so a worker that falls idle must seize them.
TEST_P(SleepingWorkers, TaskForksWhileAllAreBusyThenBlocksWithoutCallingWeft) {
  ExpectAnotherWorkerRunsIt([&](weft_task *task, weft_fn signal, weft_fn stall, void *ran) {
    std::atomic<int> busy = 0;
    weft_event forked = {};
    int others = workers() - 1;  // an outside thread in weft_run takes a worker's place
    return Scope(task, [&](weft_task *body) {
      for (int i = 0; i < others; i++)
        WEFT_TRY(Spawn(body, [&](weft_task *t) { return busy++, stall(t, &forked); }));
      EXPECT_TRUE(Block([&] { return busy == others; }));
      auto idle = [](weft_task *) {};
      auto last = [&](weft_task *t) { return signal(t, &forked), stall(t, ran); };
      auto nested = [&](weft_task *t) {
        return Fork(t, last, [&](weft_task *u) { signal(u, ran); });
      };
      for (int i = 0; i < 100; i++) WEFT_TRY(Fork(body, idle, idle));
      return Fork(body, nested, idle);
    });
  });
}

TEST_P(SleepingWorkers, TaskSpawnsThenBlocksWithoutCallingWeft) {
  ExpectAnotherWorkerRunsIt([](weft_task *task, weft_fn signal, weft_fn stall, void *ran) {
    WEFT_TRY(weft_spawn(task, signal, ran, nullptr));
    return stall(task, ran);
  });
}

TEST_P(SleepingWorkers, TaskWakesAnotherThenBlocksWithoutCallingWeft) {
  ExpectAnotherWorkerRunsIt([](weft_task *task, weft_fn signal, weft_fn stall, void *ran) {
    weft_event go = {};
    return Scope(task, [&](weft_task *body) {
      EXPECT_OK(Spawn(body, [&](weft_task *t) {
        WEFT_TRY(weft_event_wait(t, &go, kPatience));
        return signal(t, ran);
      }));
      usleep(2000);
      weft_event_set(&go, WEFT_OK);
      return stall(body, ran);
    });
  });
}

TEST_P(SleepingWorkers, TaskReleasesALeaseThenBlocksWithoutCallingWeft) {
  weft_pool *pool = MakePool(1);
  ExpectAnotherWorkerRunsIt([&](weft_task *task, weft_fn signal, weft_fn stall, void *ran) {
    weft_lease lease;
    WEFT_TRY(weft_pool_acquire(task, pool, WEFT_NO_WAIT, &lease));
    weft_options options = {.needs = pool};
    WEFT_TRY(weft_spawn(task, signal, ran, &options));
    WEFT_TRY(weft_lease_release(task, lease));
    return stall(task, ran);
  });
  EXPECT_OK(weft_pool_destroy(pool));
}

TEST_P(SleepingWorkers, NoSubmissionIsMissedAsTheyFallAsleep) {
  Start(workers(), {.host = {.spin = WEFT_MICROSECOND}});
  for (int round = 0; round < Scaled(2000); round++) {
    weft_future *future = Submit([](weft_task *) {});
    ASSERT_OK(weft_future_wait(nullptr, future, kPatience));
    weft_future_release(future);
    for (weft_duration end = Now() + round % 40 * 200L; Now() < end;) {
    }
  }
}

using IdleRuntime = SchedulerTest;
AT_WORKER_COUNTS(IdleRuntime, 0, 2, 64);

TEST_P(IdleRuntime, OneTaskSleepsAndTheProcessUsesUnderTwoPercentOfACore) {
  weft_event stop = {};
  weft_future *waiting = Submit([&](weft_task *task) {
    return workers() ? weft_event_wait(task, &stop, 2 * kPatience)
                     : weft_event_wait(task, &stop, WEFT_FOREVER);
  });
  Race([&] { EXPECT_OK(Finish(waiting)); },
       [&] {
         auto use_in_a_window = [] {
           weft_duration used = CpuTime();
           usleep(50'000);
           return CpuTime() - used;
         };
         // The debug scheduler wakes every millisecond, so it is only checked for spinning.
         EXPECT_LT(Median(11, use_in_a_window), (workers() ? 1 : 5) * WEFT_MILLISECOND);
         weft_event_set(&stop, WEFT_OK);
       });
}

}  // namespace
