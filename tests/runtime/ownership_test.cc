// Who holds a lease or a mutex, for every way to start work and every way to fail.
#include "tests/runtime/pairs.h"

namespace {

// A lease and a mutex, which are taken together.
class Ownership : public HoldingTest {
 protected:
  // Only a release ends these waits in time.
  void Take(weft_task *task) {
    auto take = [&](weft_task *t) {
      weft_lease taken;
      WEFT_TRY(weft_pool_acquire(t, pool, kPatience, &taken));
      lease = taken;
      return weft_mutex_lock(t, mutex, kPatience);
    };
    EXPECT_OK(Scope(task, take, {.shielded = true}));
  }

  void GiveBack(weft_task *task) {
    EXPECT_TRUE(weft_lease_is_owned(task, lease));
    EXPECT_OK(weft_mutex_unlock(task, mutex));
    EXPECT_OK(weft_lease_release(task, lease));
  }

  void ExpectForeign(weft_task *task) {
    EXPECT_TRUE(weft_lease_is_held(lease));
    EXPECT_FALSE(weft_lease_is_owned(task, lease));
    EXPECT_FAILS(weft_mutex_unlock(task, mutex), WEFT_INVALID, "does not hold");
  }

  void ExpectFree(weft_task *task) {
    EXPECT_EQ(weft_pool_idle(pool), 1);
    EXPECT_OK(weft_mutex_lock(task, mutex, WEFT_NO_WAIT));
    EXPECT_OK(weft_mutex_unlock(task, mutex));
  }

  // Runs `test` in a task, for each way, each kind of meeting and each of a pair's two indices.
  void ForEachPair(int traits,
                   const std::function<void(weft_task *, const way &, Meeting, size_t)> &test) {
    ForEachWay(traits, [&](const way &way) {
      for (Meeting meeting : MeetingsAt(workers()))
        for (size_t index : {0u, 1u})
          EXPECT_OK(Run([&](weft_task *task) { test(task, way, meeting, index); }));
    });
  }

  weft_lease lease = {};
};
AT_EVERY_WORKER_COUNT(Ownership);

struct Failure {
  weft_status (*fail)(weft_task *);
  weft_duration deadline;
};

constexpr Failure kFailures[] = {
    {[](weft_task *) { return &kFirstError; }, 0},
    {[](weft_task *task) { return weft_cancel(task), weft_cancelled(task); }, 0},
    {[](weft_task *task) {
       weft_event never = {};
       return weft_event_wait(task, &never, 50 * WEFT_MICROSECOND);
     },
     0},
    {Hang, kBrief},
};

TEST_P(Ownership, SixteenBodiesFailInEveryWayWhileTheyHoldWhatTheOthersWant) {
  ForEachWay(CAN_FAIL, [&](const way &way) {
    for (const Failure &failure : kFailures) {
      auto leaf = [&](weft_task *task) {
        Take(task);
        std::ignore = weft_yield(task);  // so that the others start
        return failure.fail(task);
      };
      // It succeeds, so the end of its scope releases nothing.
      auto body = [&](weft_task *task) {
        EXPECT_NE(Tree(way, task, 4, leaf), WEFT_OK);
        EXPECT_EQ(weft_pool_idle(pool), 1);
      };
      EXPECT_OK(Run([&](weft_task *task) {
        static_cast<void>(Scope(task, body, {.timeout = failure.deadline}));
        ExpectFree(task);
      }));
    }
  });
}

TEST_P(Ownership, AFailedBodyReleasesBeforeItsSiblingIsAwaited) {
  ForEachPair(SIDE_BY_SIDE | CAN_FAIL, [&](auto task, auto &way, auto meeting, size_t failing) {
    std::atomic<bool> held = false, wanted = false;
    auto body = [&](weft_task *t, size_t index) -> weft_status {
      if (index == failing) {
        Take(t);
        held = true;
        Meet(t, meeting, [&] { return wanted.load(); });
        return &kFirstError;
      }
      Meet(t, meeting, [&] { return held.load(); });
      wanted = true;
      Meet(t, meeting, [&] { return weft_pool_idle(pool) == 1; });
      Take(t);
      GiveBack(t);
      return WEFT_OK;
    };
    EXPECT_EQ(Pair(way, task, body), &kFirstError);
    ExpectFree(task);
  });
}

TEST_P(Ownership, ABodyThatNeverWaitsPassesOnOrReleases) {
  ForEachPair(CAN_FAIL, [&](auto task, auto &way, auto, size_t taker) {
    for (weft_status result : {weft_status{}, &kFirstError}) {
      auto body = [&](weft_task *t, size_t index) {
        return index == taker ? (Take(t), result) : WEFT_OK;
      };
      EXPECT_EQ(Pair(way, task, body), result);
      if (!result) GiveBack(task);
      ExpectFree(task);
    }
  });
}

TEST_P(Ownership, WhatSucceedsPassesToTheForkerThoughItsSiblingFails) {
  ForEachPair(SIDE_BY_SIDE, [&](auto task, auto &way, auto meeting, size_t taker) {
    for (weft_status result : {weft_status{}, &kFirstError}) {
      std::atomic<bool> held = false, met = false;
      auto body = [&](weft_task *t, size_t index) -> weft_status {
        if (index == taker) {
          Take(t);
          held = true;
          Meet(t, meeting, [&] { return met.load(); });
          return WEFT_OK;
        }
        Meet(t, meeting, [&] { return held.load(); });
        met = true;
        return result;
      };
      EXPECT_EQ(Pair(way, task, body), result);
      if (!result || !(way.traits & IS_FLOW)) GiveBack(task);
      ExpectFree(task);
    }
  });
}

TEST_P(Ownership, AFailureLeavesTheForkerWhatItHeldBefore) {
  ForEachPair(0, [&](auto task, auto &way, auto, size_t failing) {
    Take(task);
    auto body = [&](weft_task *t, size_t index) {
      std::ignore = weft_yield(t);
      return index == failing ? &kFirstError : WEFT_OK;
    };
    EXPECT_EQ(Pair(way, task, body), &kFirstError);
    GiveBack(task);
  });
}

TEST_P(Ownership, ARunningSiblingAndItsJobsCannotUnlock) {
  ForEachPair(SIDE_BY_SIDE, [&](auto task, auto &way, auto meeting, size_t holder) {
    std::atomic<bool> held = false, tried = false;
    auto intrude = [&](weft_task *t) { ExpectForeign(t), ExpectForeign(nullptr); };
    EXPECT_OK(Pair(way, task, [&](weft_task *t, size_t index) {
      if (index == holder) {
        Take(t);
        held = true;
        Meet(t, meeting, [&] { return tried.load(); });
        return GiveBack(t);
      }
      Meet(t, meeting, [&] { return held.load(); });
      intrude(t);
      EXPECT_OK(Tree(way, t, 2, intrude));
      tried = true;
    }));
  });
}

TEST_P(Ownership, ADescendantCanUnlockButASpawnedChildCannot) {
  ForEachPair(SIDE_BY_SIDE, [&](auto task, auto &way, auto meeting, size_t releaser) {
    Take(task);
    EXPECT_OK(Scope(task, [&](weft_task *body) {
      return Spawn(body, [&](weft_task *child) { ExpectForeign(child); });
    }));
    std::atomic<bool> released = false;
    EXPECT_OK(Pair(way, task, [&](weft_task *t, size_t outer) {
      if (outer != releaser) return Meet(t, meeting, [&] { return released.load(); });
      EXPECT_OK(Pair(way, t, [&](weft_task *u, size_t inner) {
        if (inner == 1) GiveBack(u);
      }));
      released = true;
    }));
    ExpectFree(task);
  });
}

TEST_P(Ownership, LeasesPassUpThroughManyLevelsAndAFailureOnTheWayReleasesThemAll) {
  weft_pool *many = MakePool(64);
  ForEachPair(CAN_FAIL, [&](auto task, auto &way, auto, size_t taker) {
    auto leaf = [&](weft_task *t) {
      weft_lease one;
      WEFT_TRY(weft_pool_acquire(t, many, WEFT_NO_WAIT, &one));
      return one.slot % 8 ? WEFT_OK : weft_yield(t);
    };
    auto body = [&](weft_task *t, size_t index) -> weft_status {
      if (index != taker) return WEFT_OK;
      EXPECT_OK(Tree(way, t, 6, leaf));
      EXPECT_EQ(weft_pool_idle(many), 0);
      return &kFirstError;
    };
    EXPECT_EQ(Pair(way, task, body), &kFirstError);
    EXPECT_EQ(weft_pool_idle(many), 64);
  });
  EXPECT_OK(weft_pool_destroy(many));
}

}  // namespace
