#include <random>

#include "tests/inspect/fixture.h"

namespace {

class Deadlocks : public Scene {
 protected:
  // Two tasks that each hold one pool's only lease, and then want the other's.
  template <class F>
  void Cross(F want, const weft_options &options = {}) {
    weft_pool *handles = Pool("handles"), *streams = Pool("streams");
    auto actor = [this](weft_pool *first, auto then) {
      return [this, first, then](weft_task *task) {
        WEFT_TRY(Take(task, first));
        WEFT_TRY(weft_event_wait(task, &go_, WEFT_FOREVER));
        return then(task);
      };
    };
    Actor("ann", actor(handles, [=](weft_task *task) { return want(task, streams); }), options);
    Actor("bob", actor(streams, [=](weft_task *task) { return Take(task, handles); }));
    AwaitLines({"holders: task \"ann\"", "holders: task \"bob\""});
    weft_event_set(&go_, WEFT_OK);
  }

  static weft_status Forever(weft_task *task, weft_pool *pool) { return Take(task, pool); }

  static std::string AwaitDeadlock() {
    weft_status status = WEFT_OK;
    Await(nullptr, [&] { return (status = weft_deadlock_check()) != WEFT_OK; });
    EXPECT_FAILS(status, WEFT_FAILED, "deadlock: ");
    EXPECT_EQ(status ? status->native : 0, EDEADLK);
    return WithoutIds(weft_status_message(status));
  }

  // On a slow machine the runtime may have found the deadlock too.
  void TearDown() override {
    EndActors();
    weft_status report = TakeReport();
    EXPECT_TRUE(!report || report->native == EDEADLK);
    Scene::TearDown();
  }

  weft_event go_ = {};
};

AT_WORKER_COUNTS(Deadlocks, 0, 1, 4);

TEST_P(Deadlocks, TwoPoolsTakenInOppositeOrdersNameHoldersAndWaiters) {
  Cross(Forever);
  const std::string ann = "task \"ann\"", bob = "task \"bob\"";
  const std::string streams = " waits for pool \"streams\", which is held by ";
  const std::string handles = " waits for pool \"handles\", which is held by ";
  EXPECT_THAT(AwaitDeadlock(),
              testing::AnyOf("deadlock: " + ann + streams + bob + ", which" + handles + ann,
                             "deadlock: " + bob + handles + ann + ", which" + streams + bob));
  AwaitLines({"task \"ann\": parked, waits for a pool: pool \"streams\" (deadlocked)"});
  EXPECT_THAT(Snapshot(WEFT_FORMAT_GRAPHVIZ), HasSubstr("[color=red, label=\"held by\"]"));
  NEEDS("jq");
  EXPECT_EQ(Jq(".deadlocks | map(map(keys[0]))", Snapshot(WEFT_FORMAT_JSON)),
            R"([["task","pool","task","pool"]])");
}

TEST_P(Deadlocks, AnIdleRuntimeReportsOneByItself) {
  if (workers() == 4) GTEST_SKIP() << "each case takes a second";
  weft_pool *pool = Pool("only");
  Actor("greedy", [=](weft_task *task) {
    WEFT_TRY(Take(task, pool));
    return Take(task, pool);
  });
  weft_status report = WEFT_OK;
  Await(nullptr, [&] { return (report = TakeReport()) != WEFT_OK; });
  EXPECT_EQ(WithoutIds(weft_status_message(report)),
            "deadlock: task \"greedy\" waits for pool \"only\", which is held by task \"greedy\"");
}

TEST_P(Deadlocks, AMutexLockedTwice) {
  weft_mutex *mutex = nullptr;
  ASSERT_OK(weft_mutex_create(&mutex));
  Actor("twice", [=](weft_task *task) {
    WEFT_TRY(weft_mutex_lock(task, mutex, WEFT_FOREVER));
    return weft_mutex_lock(task, mutex, WEFT_FOREVER);
  });
  EXPECT_THAT(AwaitDeadlock(), HasSubstr("\"mutex\", which is held by task \"twice\""));
  EndActors();
  EXPECT_OK(weft_mutex_destroy(mutex));
}

TEST_P(Deadlocks, AParentHoldsWhatAChildThatHasNotStartedNeeds) {
  weft_pool *pool = Pool("only");
  Actor("parent", [=](weft_task *task) {
    WEFT_TRY(Take(task, pool));
    return Scope(task, [=](weft_task *body) {
      weft_options options = {.name = "child", .needs = pool};
      return weft_spawn(body, Nothing, nullptr, &options);
    });
  });
  EXPECT_EQ(AwaitDeadlock(),
            "deadlock: task \"parent\" waits for task \"child\", which waits for pool \"only\", "
            "which is held by task \"parent\"");
}

TEST_P(Deadlocks, ThroughAJoin) {
  Cross([](weft_task *task, weft_pool *pool) {
    weft_event started = {};
    return Fork(
        task, [&](weft_task *left) { return weft_event_wait(left, &started, WEFT_FOREVER); },
        [&](weft_task *right) {
          weft_event_set(&started, WEFT_OK);
          return Take(right, pool);
        });
  });
  EXPECT_THAT(AwaitDeadlock(), HasSubstr("job \"ann\""));
  AwaitLines({"task \"ann\": parked, waits for a join: job \"ann\" (deadlocked)"});
}

TEST_P(Deadlocks, ThroughAFutureWhoseTaskHasLeftAChild) {
  weft_pool *pool = Pool("only");
  Actor("outer", [this, pool](weft_task *task) {
    WEFT_TRY(Take(task, pool));
    weft_future *future = Submit([=](weft_task *inner) {
      return Spawn(inner, [=](weft_task *child) { return Take(child, pool); }, {.name = "child"});
    });
    weft_status status = weft_future_wait(task, future, WEFT_FOREVER);
    weft_future_release(future);
    return status;
  });
  EXPECT_THAT(AwaitDeadlock(), HasSubstr("task \"child\""));
}

TEST_P(Deadlocks, ThroughDoneEventsAlone) {
  weft_event done[2] = {};
  for (int i : {0, 1}) {
    Actor("waiter",
          [&, i](weft_task *task) { return weft_event_wait(task, &done[!i], WEFT_FOREVER); },
          {.done = &done[i]});
  }
  EXPECT_EQ(AwaitDeadlock(),
            "deadlock: task \"waiter\" waits for task \"waiter\", which waits for task \"waiter\"");
  EndActors();
}

TEST_P(Deadlocks, AWaitWithATimeoutIsNone) {
  Cross([](weft_task *task, weft_pool *pool) { return Take(task, pool, kPatience); });
  AwaitLines({"pool \"streams\" (with a deadline)", "waiters: task \"bob\""});
  EXPECT_OK(weft_deadlock_check());
}

TEST_P(Deadlocks, AnOuterScopeWithATimeoutIsNone) {
  auto nested = [](weft_task *task, weft_pool *pool) {
    return Scope(task, [=](weft_task *body) { return Take(body, pool); });
  };
  Cross(nested, {.timeout = kPatience});
  AwaitLines({"pool \"streams\" (with a deadline)", "waiters: task \"bob\""});
  EXPECT_OK(weft_deadlock_check());
}

TEST_P(Deadlocks, AHolderThatSleepsIsNone) {
  Cross([](weft_task *task, weft_pool *) { return weft_sleep(task, kPatience); });
  AwaitLines({"task \"ann\": parked, waits for a timer", "\"bob\": parked, waits for a pool"});
  EXPECT_OK(weft_deadlock_check());
}

TEST_P(Deadlocks, AHolderThatWaitsForAnOutsideThreadIsNone) {
  Cross(
      [this](weft_task *task, weft_pool *) { return weft_event_wait(task, &end_, WEFT_FOREVER); });
  AwaitLines({"task \"ann\": parked, waits for an event", "\"bob\": parked, waits for a pool"});
  EXPECT_OK(weft_deadlock_check());
}

TEST_P(Deadlocks, APoolOfWhichAnOutsideThreadHoldsALeaseIsNone) {
  weft_pool *pool = Pool("two", 2);
  weft_lease outside;
  ASSERT_OK(weft_pool_acquire(nullptr, pool, WEFT_NO_WAIT, &outside));
  Actor("greedy", [=](weft_task *task) {
    for (;;) WEFT_TRY(Take(task, pool));
    return weft_status{};
  });
  AwaitLines({"waiters: task \"greedy\""});
  EXPECT_OK(weft_deadlock_check());
  EXPECT_OK(weft_lease_release(nullptr, outside));
  EXPECT_THAT(AwaitDeadlock(), HasSubstr("greedy"));
}

// Each task holds one lease and may want another. The oracle is the runtime itself: the tasks that
// were called deadlocked must be just those that never end.
TEST_P(Deadlocks, TheVerdictOnRandomProgramsIsWhatThenHappens) {
  std::mt19937 random(static_cast<unsigned>(19 + workers()));
  int stuck_rounds = 0;
  const int rounds = 30;
  for (int round = 0; round < rounds; round++) {
    std::vector<weft_pool *> pools, held;
    for (int i = 0; i < 4; i++) {
      pools.push_back(Pool("pool", 1 + random() % 2));
      held.insert(held.end(), weft_pool_size(pools.back()), pools.back());
    }
    weft_event want = {}, finish = {};
    std::vector<std::string> names(held.size());
    std::vector<weft_future *> futures;
    std::vector<std::string> waiting;
    std::atomic<size_t> ready = 0;
    for (size_t i = 0; i < held.size(); i++) {
      names[i] = "t" + std::to_string(i);
      weft_pool *first = held[i], *second = random() % 6 ? pools[random() % 4] : nullptr;
      auto body = [&, first, second](weft_task *task) {
        WEFT_TRY(Take(task, first));
        ready++;
        WEFT_TRY(weft_event_wait(task, &want, WEFT_FOREVER));
        weft_task_describe_waits(task, "more");
        return second ? Take(task, second) : weft_event_wait(task, &finish, WEFT_FOREVER);
      };
      futures.push_back(Actor(names[i].c_str(), body));
      waiting.push_back('"' + names[i] + "\": parked, waits for more");
    }
    Await(nullptr, [&] { return ready == held.size(); });
    weft_event_set(&want, WEFT_OK);
    std::string verdict = AwaitLines(waiting);
    auto is_stuck = [&](size_t i) {
      size_t line = verdict.find(waiting[i]);
      return verdict.substr(line, verdict.find('\n', line) - line).ends_with("(deadlocked)");
    };
    bool any = weft_deadlock_check() != WEFT_OK;
    stuck_rounds += any;
    weft_event_set(&finish, WEFT_OK);
    for (size_t i = 0; i < held.size(); i++) {
      EXPECT_TRUE(any || !is_stuck(i));
      if (is_stuck(i)) continue;
      EXPECT_OK(weft_future_wait(nullptr, futures[i], kPatience)) << verdict;
    }
    EXPECT_OK(weft_sleep(nullptr, kBrief));
    for (size_t i = 0; i < held.size(); i++) {
      EXPECT_NE(weft_future_is_done(futures[i]), is_stuck(i)) << verdict;
    }
    EndActors();
  }
  EXPECT_GT(stuck_rounds, 3);
  EXPECT_LT(stuck_rounds, rounds - 3);
}

}  // namespace
