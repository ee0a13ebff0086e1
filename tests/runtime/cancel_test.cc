#include "tests/runtime/fixture.h"

namespace {

using Cancellation = SchedulerTest;
AT_EVERY_WORKER_COUNT(Cancellation);

// Records which of a task and its cleanup ran.
struct Outcome {
  static weft_status Run(weft_task *, void *outcome) {
    static_cast<Outcome *>(outcome)->runs++;
    return WEFT_OK;
  }
  static void Cleanup(void *arg, weft_status why) {
    auto *outcome = static_cast<Outcome *>(arg);
    outcome->cleanups++;
    outcome->why = why;
  }

  int runs = 0, cleanups = 0;
  weft_status why = WEFT_OK;
};

TEST_P(Cancellation, EndsEveryKindOfWait) {
  CountParks();
  weft_semaphore *semaphore = nullptr;
  weft_mutex *mutex = nullptr;
  weft_channel *empty = nullptr, *full = nullptr;
  ASSERT_OK(weft_semaphore_create(0, &semaphore));
  ASSERT_OK(weft_mutex_create(&mutex));
  ASSERT_OK(weft_mutex_lock(nullptr, mutex, WEFT_NO_WAIT));
  ASSERT_OK(weft_channel_create(1, 1, &empty));
  ASSERT_OK(weft_channel_create(1, 1, &full));
  ASSERT_OK(weft_channel_send(nullptr, full, "x", WEFT_NO_WAIT));
  weft_pool *pool = MakePool(1);
  weft_lease held, lease;
  ASSERT_OK(weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &held));
  weft_future *other = Submit(&Hang);
  char item = 0;
  const std::function<weft_status(weft_task *)> waits[] = {
      Hang,
      [&](weft_task *t) { return weft_sleep(t, kPatience); },
      [&](weft_task *t) { return weft_future_wait(t, other, WEFT_FOREVER); },
      [&](weft_task *t) { return weft_semaphore_acquire(t, semaphore, WEFT_FOREVER); },
      [&](weft_task *t) { return weft_mutex_lock(t, mutex, kPatience); },
      [&](weft_task *t) { return weft_channel_receive(t, empty, WEFT_FOREVER, &item); },
      [&](weft_task *t) { return weft_channel_send(t, full, "y", WEFT_FOREVER); },
      [&](weft_task *t) { return weft_pool_acquire(t, pool, WEFT_FOREVER, &lease); },
      [&](weft_task *t) { return weft_pool_acquire_all(t, &pool, 1, WEFT_FOREVER, &lease); },
  };
  for (const auto &wait : waits) {
    weft_future *future = Submit([&](weft_task *task) {
      EXPECT_FAILS(wait(task), WEFT_CANCELLED) << "during wait " << &wait - waits;
      EXPECT_FAILS(wait(task), WEFT_CANCELLED) << "before wait " << &wait - waits;
    });
    AwaitParked(2);
    weft_future_cancel(future);
    EXPECT_FAILS(Finish(future), WEFT_CANCELLED);
  }
  weft_future_cancel(other);
  EXPECT_FAILS(Finish(other), WEFT_CANCELLED);
  EXPECT_OK(weft_lease_release(nullptr, held));
  EXPECT_OK(weft_pool_destroy(pool));
  EXPECT_OK(weft_mutex_unlock(nullptr, mutex));
  EXPECT_OK(weft_mutex_destroy(mutex));
  weft_semaphore_destroy(semaphore);
  weft_channel_destroy(empty);
  weft_channel_destroy(full);
}

weft_status Nest(weft_task *task, int depth) {
  if (depth == 0) return Hang(task);
  return Scope(task, [=](weft_task *body) {
    WEFT_TRY(Spawn(body, [=](weft_task *child) { return Nest(child, depth - 1); }));
    return Hang(body);
  });
}

TEST_P(Cancellation, ReachesNestedScopes) {
  CountParks();
  weft_future *future = Submit([](weft_task *task) { return Nest(task, 30); });
  AwaitParked(31);
  weft_future_cancel(future);
  EXPECT_FAILS(Finish(future), WEFT_CANCELLED);
}

TEST_P(Cancellation, AScopeOpenedInACancelledOneIsCancelledUnlessShielded) {
  weft_status status = Run([](weft_task *task) {
    EXPECT_OK(weft_cancelled(task));
    weft_cancel(task);
    EXPECT_FAILS(weft_cancelled(task), WEFT_CANCELLED);
    EXPECT_FAILS(Scope(task, Hang), WEFT_CANCELLED);
    EXPECT_OK(Scope(task, [](weft_task *t) { return weft_sleep(t, kBrief); }, {.shielded = true}));
    EXPECT_FAILS(Scope(task, Hang, {.timeout = kBrief, .shielded = true}), WEFT_TIMED_OUT);
  });
  EXPECT_FAILS(status, WEFT_CANCELLED);
}

TEST_P(Cancellation, SparesShieldedAndUninterruptibleWaitsInProgress) {
  CountParks();
  weft_event go = {};
  weft_future *future = Submit([&](weft_task *task) {
    EXPECT_OK(Spawn(
        task, [&](weft_task *t) { EXPECT_OK(weft_event_wait(t, &go, WEFT_UNINTERRUPTIBLE)); }));
    EXPECT_OK(Scope(task, [&](weft_task *t) { return weft_event_wait(t, &go, WEFT_FOREVER); },
                    {.shielded = true}));
  });
  AwaitParked(2);
  weft_future_cancel(future);
  EXPECT_FAILS(weft_future_wait(nullptr, future, kBrief), WEFT_TIMED_OUT);
  weft_event_set(&go, WEFT_OK);
  EXPECT_FAILS(Finish(future), WEFT_CANCELLED);
}

TEST_P(Cancellation, ATaskThatNeverStartsGetsItsCleanupAndDone) {
  Outcome outcome;
  weft_event done = {};
  weft_status status = Run([&](weft_task *task) {
    weft_cancel(task);
    weft_options options = {.cleanup = Outcome::Cleanup, .done = &done};
    EXPECT_OK(weft_spawn(task, Outcome::Run, &outcome, &options));
  });
  EXPECT_FAILS(status, WEFT_CANCELLED);
  EXPECT_EQ(outcome.runs, 0);
  EXPECT_EQ(outcome.cleanups, 1);
  EXPECT_FAILS(outcome.why, WEFT_CANCELLED);
  EXPECT_FAILS(weft_event_wait(nullptr, &done, WEFT_NO_WAIT), WEFT_CANCELLED);
}

TEST_P(Cancellation, ATaskThatQueuesForALeaseLeavesTheLine) {
  weft_pool *pool = MakePool(1);
  weft_lease held;
  ASSERT_OK(weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &held));
  Outcome cancelled, expired;
  weft_options options = {.needs = pool, .cleanup = Outcome::Cleanup};
  weft_future *future = nullptr;
  ASSERT_OK(weft_submit(runtime, Outcome::Run, &cancelled, &options, &future));
  options.timeout = kBrief;
  EXPECT_FAILS(weft_run(runtime, Outcome::Run, &expired, &options), WEFT_TIMED_OUT);
  weft_future_cancel(future);
  EXPECT_FAILS(Finish(future), WEFT_CANCELLED);
  EXPECT_FAILS(cancelled.why, WEFT_CANCELLED);
  EXPECT_FAILS(expired.why, WEFT_TIMED_OUT);
  EXPECT_EQ(cancelled.runs + expired.runs, 0);
  EXPECT_OK(weft_lease_release(nullptr, held));
  EXPECT_OK(weft_pool_destroy(pool));
}

TEST_P(Cancellation, RacingWithTheStartRunsEitherTheTaskOrItsCleanup) {
  weft_pool *pool = MakePool(1);
  for (int round = 0; round < Scaled(1000); round++) {
    Outcome outcome;
    weft_options options = {.needs = round % 2 ? pool : nullptr, .cleanup = Outcome::Cleanup};
    weft_future *future = nullptr;
    ASSERT_OK(weft_submit(runtime, Outcome::Run, &outcome, &options, &future));
    weft_future_cancel(future);
    weft_status status = Finish(future);
    if (outcome.cleanups) {
      EXPECT_FAILS(status, WEFT_CANCELLED);
    }
    ASSERT_EQ(outcome.runs + outcome.cleanups, 1);
  }
  EXPECT_OK(weft_pool_destroy(pool));
}

TEST_P(Cancellation, AnEventCancelsAScope) {
  EXPECT_OK(Run([](weft_task *task) {
    weft_event stop = {}, unused = {};
    auto body = [&](weft_task *t) {
      EXPECT_OK(Spawn(t, [&](weft_task *) { weft_event_set(&stop, WEFT_OK); }));
      return Hang(t);
    };
    EXPECT_FAILS(Scope(task, body, {.cancel = &stop}), WEFT_CANCELLED);
    EXPECT_FAILS(Scope(task, Hang, {.cancel = &stop}), WEFT_CANCELLED);
    EXPECT_OK(Scope(task, weft_yield, {.cancel = &unused}));
    weft_event_set(&unused, WEFT_OK);
    EXPECT_OK(weft_cancelled(task));
  }));
}

TEST_P(Cancellation, AScopesDeadlineCoversItsDescendants) {
  EXPECT_OK(Run([](weft_task *task) {
    EXPECT_FAILS(Scope(task, [](weft_task *t) { return Nest(t, 5); }, {.timeout = kBrief}),
                 WEFT_TIMED_OUT);
    auto longer = [](weft_task *t) { return Scope(t, Hang, {.timeout = WEFT_FOREVER}); };
    EXPECT_FAILS(Scope(task, longer, {.timeout = kBrief}), WEFT_TIMED_OUT);
    EXPECT_OK(Scope(task, weft_yield, {.timeout = kPatience}));
  }));
}

TEST_P(Cancellation, ATasksTimeoutCoversItsChildrenAndFailsItsParentsScope) {
  weft_event done = {};
  weft_status status = Run([&](weft_task *task) {
    return Spawn(task, [](weft_task *t) { return Spawn(t, &Hang); },
                 {.timeout = kBrief, .done = &done});
  });
  EXPECT_FAILS(status, WEFT_TIMED_OUT);
  EXPECT_TRUE(weft_event_is_set(&done));
  EXPECT_FAILS(Finish(Submit(&Hang, {.timeout = kBrief})), WEFT_TIMED_OUT);
}

TEST_P(Cancellation, AYieldingTaskSeesItsDeadline) {
  auto spin = [](weft_task *task) -> weft_status {
    for (;;) WEFT_TRY(weft_yield(task));
  };
  EXPECT_FAILS(Run(spin, {.timeout = kBrief}), WEFT_TIMED_OUT);
}

TEST_P(Cancellation, AComputingTaskSeesItsDeadline) {
  if (workers() == 0) GTEST_SKIP() << "the debug scheduler's clock moves only between tasks";
  auto compute = [](weft_task *task) {
    EXPECT_TRUE(Block([&] { return weft_cancelled(task) != WEFT_OK; }));
  };
  EXPECT_FAILS(Run(compute, {.timeout = kBrief}), WEFT_TIMED_OUT);
}

TEST_P(Cancellation, CancellingAFinishedSubmissionChangesNothing) {
  weft_future *future = Submit([](weft_task *) {});
  EXPECT_OK(weft_future_wait(nullptr, future, kPatience));
  weft_future_cancel(future);
  EXPECT_OK(Finish(future));
}

}  // namespace
