// The deadlock check among many tasks: its graph stays linear, and it holds nothing up.
#include "tests/inspect/fixture.h"

extern "C" {
#include "runtime/inspect/snapshot.h"
extern uint32_t weft__probe_state;
}

namespace {

constexpr size_t kMany = 600;

class ManyTasks : public Scene {
 protected:
  weft_status Stay(weft_task *task) {
    arrived_++;
    return weft_event_wait(task, &end_, WEFT_FOREVER);
  }

  // Returns once `count` tasks are parked.
  static void Settle(size_t count) {
    AwaitLines({"0 running, 0 queued, " + std::to_string(count) + " parked"});
  }

  static void ExpectLinearGraph() {
    weft__snapshot snapshot;
    EXPECT_OK(weft__snapshot_take(&snapshot, WEFT__EVERYTHING));
    EXPECT_GE(snapshot.edges.count, kMany);
    EXPECT_LE(snapshot.edges.count, 4 * (snapshot.tasks.count + snapshot.pools.count));
    weft__snapshot_free(&snapshot);
  }

  // kMany tasks wait for a future whose task has left kMany children, the first of which is `odd`.
  template <class F>
  void Crowd(F odd) {
    weft_future *load = Actor("load", [=, this](weft_task *task) {
      WEFT_TRY(Spawn(task, odd, {.name = "odd"}));
      for (size_t i = 1; i < kMany; i++)
        WEFT_TRY(Spawn(task, [this](weft_task *t) { return Stay(t); }));
      return weft_status{};
    });
    for (size_t i = 0; i < kMany; i++) {
      Actor("request", [=](weft_task *task) { return weft_future_wait(task, load, WEFT_FOREVER); },
            {.done = i ? nullptr : &first_done_});
    }
    Settle(2 * kMany);
  }

  // The requests must not outlive the future that they wait for.
  void TearDown() override {
    weft_event_set(&end_, WEFT_OK);
    Settle(0);
    TakeReport();
    Scene::TearDown();
  }

  weft_event first_done_ = {};
  std::atomic<size_t> arrived_ = 0;
};

AT_WORKER_COUNTS(ManyTasks, 2);

TEST_P(ManyTasks, ThatWaitForOneFutureWithManyChildrenMakeALinearGraph) {
  Crowd([this](weft_task *task) { return Stay(task); });
  ExpectLinearGraph();
  EXPECT_OK(weft_deadlock_check());
  EXPECT_THAT(Snapshot(), HasSubstr("waits for an event: set #1"));
  NEEDS("jq");
  EXPECT_EQ(Jq("[.sets[].tasks | length]", Snapshot(WEFT_FORMAT_JSON)), "[600]");
}

TEST_P(ManyTasks, AreDeadlockedIfOneOfTheChildrenIs) {
  weft_event give_up = {};
  Crowd([&](weft_task *task) {
    auto wait = [&](weft_task *t) { return weft_event_wait(t, &first_done_, WEFT_FOREVER); };
    EXPECT_FAILS(Scope(task, wait, {.cancel = &give_up}), WEFT_CANCELLED);
  });
  std::string cycle = WithoutIds(weft_status_message(weft_deadlock_check()));
  EXPECT_THAT(cycle, testing::AllOf(HasSubstr("waits for task \"odd\""),
                                    HasSubstr("waits for task \"request\"")));
  weft_event_set(&give_up, WEFT_OK);
  weft_event_set(&end_, WEFT_OK);
  Settle(0);
}

TEST_P(ManyTasks, ThatAreJobsWithALeaseEachMakeALinearGraph) {
  std::vector<weft_pool *> pools(kMany);
  for (weft_pool *&pool : pools) pool = Pool("own");
  Actor("forker", [&](weft_task *task) {
    return ForkEach(task, kMany, [&](weft_task *job, size_t i) {
      WEFT_TRY(Take(job, pools[i]));
      return Stay(job);
    });
  });
  Await(nullptr, [&] { return arrived_ == kMany; });
  ExpectLinearGraph();
  EXPECT_OK(weft_deadlock_check());
}

TEST_P(ManyTasks, ThatWaitForAPoolWithManyHoldersMakeALinearGraph) {
  weft_pool *pool = Pool("wide", kMany);
  for (size_t i = 0; i < 3 * kMany; i++) {
    auto hold = [=, this](weft_task *task) {
      if (i < 2 * kMany) WEFT_TRY(Take(task, pool));
      return Stay(task);
    };
    Actor("holder", hold, {.needs = i < 2 * kMany ? nullptr : pool});
    if (i == 2 * kMany - 1) Settle(2 * kMany);
  }
  ExpectLinearGraph();
  EXPECT_OK(weft_deadlock_check());
}

weft_status Nest(weft_task *task, size_t depth, weft_pool *pool) {
  weft_lease lease;
  if (depth == 0) return weft_pool_acquire(task, pool, WEFT_FOREVER, &lease);
  return Scope(task, [=](weft_task *body) {
    return Spawn(body, [=](weft_task *child) { return Nest(child, depth - 1, pool); });
  });
}

TEST_P(ManyTasks, InADeepChainAreDeadlockedUnlessItsTopHasADeadline) {
  for (weft_duration timeout : {kPatience, weft_duration{0}}) {
    weft_pool *pool = Pool("only");
    auto top = [=](weft_task *task) {
      WEFT_TRY(Take(task, pool));
      return Nest(task, kMany, pool);
    };
    Actor("top", top, {.timeout = timeout});
    Settle(kMany + 1);
    ExpectLinearGraph();
    EXPECT_EQ(weft_deadlock_check() == WEFT_OK, timeout != 0);
    EndActors();
  }
}

TEST_P(ManyTasks, AreCheckedInManyShortFreezes) {
  Crowd([this](weft_task *task) { return Stay(task); });
  auto thaws = [] { return __atomic_load_n(&weft__probe_state, __ATOMIC_RELAXED) / 8; };
  const uint32_t before = thaws();
  EXPECT_OK(weft_deadlock_check());
  EXPECT_GE(thaws() - before, 2 * kMany / 128);
}

// Two tasks hand a lease back and forth. A wait that is seen at one moment and the holder that is
// seen at a later one are often the same task, which looks like a cycle.
TEST_P(ManyTasks, ThatMoveBetweenFreezesAreNotCalledDeadlocked) {
  for (size_t i = 0; i < kMany; i++) Pool("visited between the tasks and their pool");
  weft_pool *pool = Pool("contended");
  std::atomic<bool> stop = false;
  auto contend = [&](weft_task *task) {
    while (!stop) {
      weft_lease lease;
      WEFT_TRY(weft_pool_acquire(task, pool, WEFT_FOREVER, &lease));
      WEFT_TRY(weft_sleep(task, 100 * WEFT_MICROSECOND));
      WEFT_TRY(weft_lease_release(task, lease));
      WEFT_TRY(weft_pool_destroy(MakePool(1)));
    }
    return weft_status{};
  };
  weft_future *contenders[] = {Submit(contend), Submit(contend)};
  for (int i = 0; i < 100; i++) EXPECT_OK(weft_deadlock_check());
  stop = true;
  for (weft_future *future : contenders) EXPECT_OK(Finish(future));
}

// If the look were on the timers' thread, the sleep in its report could not end.
TEST(Lookout, TimersRingWhileARuntimeLooksForDeadlocks) {
  static weft_runtime *runtime;
  static weft_event reported;
  weft_runtime_options options = {.on_error = [](void *, weft_status) {
    auto nap = [](weft_task *task, void *) { return weft_sleep(task, WEFT_MILLISECOND); };
    weft_future *future = nullptr;
    EXPECT_OK(weft_submit(runtime, nap, nullptr, nullptr, &future));
    weft_event_set(&reported, weft_future_wait(nullptr, future, kPatience));
    weft_future_release(future);
  }};
  if (getenv("WEFT_SCHEDULE")) GTEST_SKIP() << "the debug scheduler has no threads";
  ASSERT_OK(weft_runtime_create(&options, &runtime));
  weft_event done = {};
  weft_options own_end = {.done = &done};
  auto wait = [](weft_task *task, void *event) {
    return weft_event_wait(task, static_cast<weft_event *>(event), WEFT_FOREVER);
  };
  ASSERT_OK(weft_submit(runtime, wait, &done, &own_end, nullptr));
  EXPECT_OK(weft_event_wait(nullptr, &reported, 2 * kPatience));
  EXPECT_FAILS(weft_runtime_shutdown(runtime, WEFT_NO_WAIT, nullptr), WEFT_TIMED_OUT);
  EXPECT_OK(weft_runtime_destroy(runtime));
}

}  // namespace
