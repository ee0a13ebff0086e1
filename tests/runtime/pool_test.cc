#include <algorithm>
#include <random>
#include <thread>
#include <vector>

#include "tests/runtime/fixture.h"

namespace {

// A pool of one, whose lease the test holds at first. It must be back in the pool at the end.
class Pools : public SchedulerTest {
 protected:
  void SetUp() override {
    SchedulerTest::SetUp();
    CountParks();
    ASSERT_OK(weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &held));
  }
  void TearDown() override {
    SchedulerTest::TearDown();
    EXPECT_EQ(weft_pool_idle(pool), 1u);
    EXPECT_OK(weft_pool_destroy(pool));
  }
  void Release() { EXPECT_OK(weft_lease_release(nullptr, held)); }

  // Leaves the release to the task's end.
  weft_status Take(weft_task *task, weft_duration timeout = WEFT_FOREVER) {
    weft_lease lease;
    return weft_pool_acquire(task, pool, timeout, &lease);
  }

  weft_pool *pool = MakePool(1);
  weft_lease held = {};
};
AT_EVERY_WORKER_COUNT(Pools);

TEST_P(Pools, AWaitEndsAsItsTimeoutSays) {
  auto check = [&](weft_task *task) {
    EXPECT_FAILS(Take(task, WEFT_NO_WAIT), WEFT_BUSY);
    EXPECT_FAILS(Take(task, -1), WEFT_BUSY);
    EXPECT_FAILS(Take(task, kBrief), WEFT_TIMED_OUT);
  };
  check(nullptr);
  EXPECT_OK(Run(check));
  Release();
}

TEST_P(Pools, EachLeaseHasOneHolder) {
  Release();
  weft_pool *three = MakePool(3);
  int uses[3] = {}, tasks = Scaled(2000);
  Occupancy holders[3];
  auto use = [&](weft_task *task, weft_lease lease) {
    holders[lease.slot].Enter();
    uses[lease.slot]++;
    if (task) {
      EXPECT_OK(weft_yield(task));
    }
    holders[lease.slot].Leave();
    EXPECT_OK(weft_lease_release(task, lease));
  };
  auto acquire = [&](weft_task *task) {
    weft_lease lease;
    ASSERT_OK(weft_pool_acquire(task, three, WEFT_FOREVER, &lease));
    use(task, lease);
  };
  std::thread outside([&] {
    for (int i = 0; i < tasks; i++) acquire(nullptr);
  });
  EXPECT_OK(Run([&](weft_task *task) {
    for (int i = 0; i < tasks; i++) {
      EXPECT_OK(Spawn(task, acquire));
      EXPECT_OK(Spawn(task, [&](weft_task *t) { use(t, weft_task_lease(t)); }, {.needs = three}));
      if (i % 50 == 0) {
        EXPECT_OK(weft_yield(task));
      }
    }
  }));
  outside.join();
  EXPECT_EQ(uses[0] + uses[1] + uses[2], 3 * tasks);
  for (const Occupancy &slot : holders) EXPECT_LE(slot.peak(), 1);
  EXPECT_OK(weft_pool_destroy(three));
}

TEST_P(Pools, RandomLinesAreServedInOrderWithinEachPriority) {
  std::minstd_rand random(static_cast<unsigned>(workers()) + 1);
  for (int round = 0; round < Scaled(5); round++) {
    std::vector<int> expected[WEFT_PRIORITY_LOW + 1], served[WEFT_PRIORITY_LOW + 1];
    std::vector<weft_future *> staying, leaving;
    for (int id = 0, parked = 0; id < 40; id++) {
      auto priority = static_cast<weft_priority>(WEFT_PRIORITY_HIGH + random() % 3);
      bool parks = random() % 2, leaves = random() % 4 == 0;
      auto waiter = [=, this, &served](weft_task *task) -> weft_status {
        if (parks) WEFT_TRY(Take(task));
        served[priority].push_back(id);
        return WEFT_OK;
      };
      (leaves ? leaving : staying)
          .push_back(Submit(waiter, {.priority = priority, .needs = parks ? nullptr : pool}));
      if (!leaves) expected[priority].push_back(id);
      AwaitParked(parked += parks);
    }
    std::shuffle(leaving.begin(), leaving.end(), random);
    for (weft_future *future : leaving) weft_future_cancel(future);
    for (weft_future *future : leaving) EXPECT_FAILS(Finish(future), WEFT_CANCELLED);
    Release();
    for (weft_future *future : staying) EXPECT_OK(Finish(future));
    for (int priority = WEFT_PRIORITY_HIGH; priority <= WEFT_PRIORITY_LOW; priority++)
      EXPECT_EQ(served[priority], expected[priority]) << "round " << round;
    ASSERT_OK(weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &held));
  }
  Release();
}

TEST_P(Pools, NobodyOvertakesTheLine) {
  weft_event go = {};
  weft_future *waiter = Submit([&](weft_task *task) {
    WEFT_TRY(Take(task));
    return weft_event_wait(task, &go, kPatience);
  });
  AwaitParked(1);
  Release();
  EXPECT_EQ(weft_pool_idle(pool), 0u);
  EXPECT_FAILS(Take(nullptr, WEFT_NO_WAIT), WEFT_BUSY);
  weft_event_set(&go, WEFT_OK);
  EXPECT_OK(Finish(waiter));
}

TEST_P(Pools, HigherPrioritiesGoFirstButTheLowestGetsItsTurn) {
  std::string order;
  for (weft_priority priority : {WEFT_PRIORITY_LOW, WEFT_PRIORITY_NORMAL, WEFT_PRIORITY_HIGH})
    for (int i = 0; i < 100; i++)
      weft_future_release(Submit([&order, priority](weft_task *) { order += " HNL"[priority]; },
                                 {.priority = priority, .needs = pool}));
  Release();
  Stop();
  EXPECT_TRUE(HonoursPriorities(order));
}

TEST_P(Pools, ClosingFailsPresentAndFutureWaiters) {
  weft_future *parked = Submit([&](weft_task *task) { return Take(task); });
  weft_future *queued = Submit([](weft_task *) { ADD_FAILURE(); }, {.needs = pool});
  AwaitParked(1);
  weft_pool_close(pool, &kFirstError);
  EXPECT_EQ(Finish(parked), &kFirstError);
  EXPECT_EQ(Finish(queued), &kFirstError);
  Release();
  EXPECT_EQ(Take(nullptr), &kFirstError);
  EXPECT_EQ(Run([](weft_task *) { ADD_FAILURE(); }, {.needs = pool}), &kFirstError);
}

// The child ends only once the rival has run, and the rival is queued just before the join.
TEST_P(Pools, OnlyLeaseHolderJoinsAChildWhileAQueuedTaskWantsTheLease) {
  Release();
  for (bool forked : {false, true}) {
    weft_event child_started = {}, rival_started = {};
    weft_future *rival = nullptr;
    auto child = [&](weft_task *task) {
      weft_event_set(&child_started, WEFT_OK);
      return weft_event_wait(task, &rival_started, kPatience);
    };
    auto queue_rival = [&](weft_task *task) {
      EXPECT_OK(weft_event_wait(task, &child_started, kPatience));
      rival = Submit([&](weft_task *t) {
        weft_event_set(&rival_started, WEFT_OK);
        return Take(t, kPatience);
      });
    };
    EXPECT_OK(Finish(Submit([&](weft_task *task) {
      WEFT_TRY(Take(task));
      if (forked) return Fork(task, queue_rival, child);
      return Scope(task, [&](weft_task *body) {
        EXPECT_OK(Spawn(body, child));
        queue_rival(body);
      });
    })));
    EXPECT_OK(Finish(rival));
  }
}

TEST_P(Pools, LeaseHolderFailsOrIsCancelledWhileOthersWait) {
  weft_future *failing = Submit([](weft_task *) { return &kFirstError; }, {.needs = pool});
  weft_future *cancelled = Submit([&](weft_task *task) {
    WEFT_TRY(Take(task));
    weft_cancel(task);
    return Hang(task);
  });
  AwaitParked(1);
  weft_future *last = Submit([&](weft_task *task) { return Take(task, kPatience); });
  AwaitParked(2);
  Release();
  EXPECT_EQ(Finish(failing), &kFirstError);
  EXPECT_FAILS(Finish(cancelled), WEFT_CANCELLED);
  EXPECT_OK(Finish(last));
}

TEST_P(Pools, OldestWaiterIsCancelledAtTheMomentOfARelease) {
  for (int round = 0; round < Scaled(100, 20'000); round++) {
    Occupancy holders;
    auto hold = [&](weft_task *task) -> weft_status {
      if (!weft_task_lease(task).pool) WEFT_TRY(Take(task));
      holders.Enter();
      weft_status status = weft_yield(task);
      holders.Leave();
      return status;
    };
    bool parks = round % 2;
    weft_future *oldest = Submit(hold, {.needs = parks ? nullptr : pool});
    AwaitParked(parks);
    weft_future *next = Submit(hold, {.needs = pool});
    // A pause makes sure that the waiter gets both signals before it can act on either.
    if (round % 4 < 2) weft_runtime_pause(runtime);
    Race([&] { weft_future_cancel(oldest); }, [&] { Release(); });
    weft_runtime_resume(runtime);
    if (weft_status status = Finish(oldest)) {
      EXPECT_FAILS(status, WEFT_CANCELLED);
    }
    ASSERT_OK(weft_future_wait(nullptr, next, kPatience));
    weft_future_release(next);
    ASSERT_EQ(holders.peak(), 1);
    ASSERT_OK(weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &held));
    ASSERT_FAILS(Take(nullptr, WEFT_NO_WAIT), WEFT_BUSY);
  }
  Release();
}

TEST_P(Pools, AcquiringSeveralTakesAllOrNone) {
  weft_pool *pools[] = {MakePool(1), pool, MakePool(1)};
  weft_lease leases[3];
  EXPECT_FAILS(weft_pool_acquire_all(nullptr, pools, 3, WEFT_NO_WAIT, leases), WEFT_BUSY);
  EXPECT_OK(Run([&](weft_task *task) {
    EXPECT_FAILS(weft_pool_acquire_all(task, pools, 3, kBrief, leases), WEFT_TIMED_OUT);
    EXPECT_EQ(weft_pool_idle(pools[0]) + weft_pool_idle(pools[2]), 2u);
    Release();
    EXPECT_OK(weft_pool_acquire_all(task, pools, 3, kPatience, leases));
    for (int i = 0; i < 3; i++) EXPECT_EQ(leases[i].pool, pools[i]);
  }));
  EXPECT_OK(weft_pool_destroy(pools[0]));
  EXPECT_OK(weft_pool_destroy(pools[2]));
}

TEST_P(Pools, AcquiringSeveralInOppositeOrdersCannotDeadlock) {
  weft_pool *other = MakePool(1);
  weft_pool *pools[] = {pool, other, pool};
  weft_future *future = Submit([&](weft_task *task) {
    for (int i = 0; i < 50; i++)
      EXPECT_OK(Spawn(task, [&pools, i](weft_task *t) {
        weft_lease leases[2];
        WEFT_TRY(weft_pool_acquire_all(t, pools + i % 2, 2, kPatience, leases));
        return weft_yield(t);
      }));
  });
  AwaitParked(50);
  Release();
  EXPECT_OK(Finish(future));
  EXPECT_OK(weft_pool_destroy(other));
}

TEST_P(Pools, ADetachedLeaseOutlivesItsGiverAndEndsWithItsAdopter) {
  Release();
  weft_lease lease = {}, stale = {};
  EXPECT_OK(Run([&](weft_task *task) {
    EXPECT_EQ(weft_task_lease(task).pool, nullptr);
    WEFT_TRY(weft_pool_acquire(task, pool, WEFT_NO_WAIT, &lease));
    stale = lease;
    return weft_lease_detach(&lease);
  }));
  EXPECT_TRUE(weft_lease_is_held(lease));
  EXPECT_FALSE(weft_lease_is_held(stale));
  EXPECT_OK(Run([&](weft_task *task) {
    EXPECT_FAILS(weft_lease_adopt(task, &stale), WEFT_INVALID);
    return weft_lease_adopt(task, &lease);
  }));
  EXPECT_FALSE(weft_lease_is_held(lease));
}

TEST_P(Pools, ATasksEndLeavesAloneALeaseThatHasPassedOn) {
  Release();
  EXPECT_OK(Run([&](weft_task *task) {
    weft_lease lease;
    WEFT_TRY(weft_pool_acquire(task, pool, WEFT_NO_WAIT, &lease));
    WEFT_TRY(weft_lease_release(nullptr, lease));
    return Blocking(task, [&] { return weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &held); });
  }));
  EXPECT_TRUE(weft_lease_is_held(held));
  Release();
}

TEST_P(Pools, ATasksEndReleasesHoweverManyLeasesItHolds) {
  Release();
  weft_pool *many = MakePool(1000);
  EXPECT_OK(Run([&](weft_task *task) {
    return ForkEach(task, 1000, [&](weft_task *t, size_t) {
      weft_lease lease;
      WEFT_TRY(weft_pool_acquire(t, many, WEFT_NO_WAIT, &lease));
      return lease.slot % 100 ? WEFT_OK : weft_yield(t);
    });
  }));
  EXPECT_EQ(weft_pool_idle(many), 1000u);
  EXPECT_OK(weft_pool_destroy(many));
}

TEST_P(Pools, AFailedScopeBodyReleasesWhatWasTakenInsideIt) {
  Release();
  weft_pool *many = MakePool(10);
  auto take = [&](weft_task *task, size_t) {
    weft_lease lease;
    return weft_pool_acquire(task, many, WEFT_NO_WAIT, &lease);
  };
  auto take_and_fail = [&](weft_task *task) -> weft_status {
    EXPECT_OK(Scope(task, [&](weft_task *inner) { return ForkEach(inner, 5, take); }));
    EXPECT_OK(take(task, 0));
    EXPECT_EQ(weft_pool_idle(many), 2u);
    return &kFirstError;
  };
  EXPECT_OK(Run([&](weft_task *task) {
    EXPECT_OK(take(task, 0));
    EXPECT_OK(Scope(task, [&](weft_task *body) { return take(body, 0); }));
    EXPECT_EQ(Scope(task, take_and_fail), &kFirstError);
    EXPECT_EQ(weft_pool_idle(many), 8u);
  }));
  EXPECT_OK(weft_pool_destroy(many));
}

TEST_P(Pools, TwoRuntimesShareOnePool) {
  weft_runtime_options options = {.host = {.workers = 1}};
  weft_runtime *second = nullptr;
  ASSERT_OK(weft_runtime_create(&options, &second));
  int uses = 0;
  for (int i = 0; i < 100; i++)
    EXPECT_OK(SubmitTo(i % 2 ? runtime : second, [&](weft_task *) { uses++; }, {.needs = pool}));
  Release();
  Stop();
  EXPECT_OK(weft_runtime_destroy(second));
  EXPECT_EQ(uses, 100);
}

}  // namespace
