#include <vector>

#include "tests/runtime/fixture.h"

namespace {

using Forks = SchedulerTest;
AT_EVERY_WORKER_COUNT(Forks);

weft_status Fib(weft_task *task, int n, long *result) {
  *result = n;
  if (n < 2) return WEFT_OK;
  long a = 0, b = 0;
  WEFT_TRY(Fork(
      task, [&](weft_task *t) { return Fib(t, n - 1, &a); },
      [&](weft_task *t) { return Fib(t, n - 2, &b); }));
  *result = a + b;
  return WEFT_OK;
}

TEST_P(Forks, BothSidesRunOnce) {
  long result = 0;
  EXPECT_OK(Run([&](weft_task *task) { return Fib(task, 22, &result); }));
  EXPECT_EQ(result, 17711);
}

// Some leaves park, so that jobs are stolen and joins change workers.
intptr_t SumRange(weft_task *task, intptr_t range) {
  intptr_t begin = range >> 16, end = range & 0xffff, middle = (begin + end) / 2;
  if (end - begin == 1) {
    EXPECT_OK(weft_sleep(task, begin % 61 ? 0 : WEFT_MICROSECOND));
    return -begin;
  }
  weft_words sums =
      weft_fork_words(task, SumRange, begin << 16 | middle, SumRange, middle << 16 | end);
  return sums.left + sums.right;
}

TEST_P(Forks, WordsComeBackFromJobsThatPark) {
  EXPECT_OK(Run([](weft_task *task) { EXPECT_EQ(SumRange(task, 5000), -5000 * 4999 / 2); }));
}

TEST_P(Forks, AJobOfWordsThatMovedMovesBack) {
  static weft_group *other;
  other = AddGroup();
  auto stay = [](weft_task *, intptr_t word) { return word; };
  auto leave = [](weft_task *task, intptr_t word) { return weft_move(task, other) ? 0 : word; };
  EXPECT_OK(Run([&](weft_task *task) {
    for (int round = 0; round < 40; round++) {
      weft_word_fn left = round & 1 ? +leave : +stay, right = round & 2 ? +leave : +stay;
      weft_words words = weft_fork_words(task, left, INTPTR_MIN, right, INTPTR_MAX);
      EXPECT_EQ(words.left, INTPTR_MIN);
      EXPECT_EQ(words.right, INTPTR_MAX);
      EXPECT_EQ(weft_task_group(task), host);
    }
  }));
}

TEST_P(Forks, AHooksErrorForAStolenJobOfWordsFailsTheScope) {
  static const weft_hooks hooks = {.on_end = [](void *, weft_task *) { return &kFirstError; }};
  ASSERT_OK(weft_hooks_add(runtime, &hooks, nullptr));
  auto wait = [](weft_task *task, intptr_t event) -> intptr_t {
    return !weft_event_wait(task, reinterpret_cast<weft_event *>(event), WEFT_UNINTERRUPTIBLE);
  };
  auto set = [](weft_task *, intptr_t event) -> intptr_t {
    return weft_event_set(reinterpret_cast<weft_event *>(event), WEFT_OK);
  };
  weft_status status = Run([&](weft_task *task) {
    auto body = [&](weft_task *t) {
      weft_event event = {};
      auto word = reinterpret_cast<intptr_t>(&event);
      weft_words words = weft_fork_words(t, wait, word, set, word);
      EXPECT_EQ(words.left + words.right, 2);
    };
    EXPECT_EQ(Scope(task, body), &kFirstError);
  });
  EXPECT_EQ(status, &kFirstError);
}

TEST_P(Forks, EitherSidesErrorIsTheResultAndTheLeftComesFirst) {
  auto fork = [&](weft_status left, weft_status right) {
    return Run([&](weft_task *task) {
      return Fork(task, [&](weft_task *) { return left; }, [&](weft_task *) { return right; });
    });
  };
  EXPECT_EQ(fork(&kFirstError, WEFT_OK), &kFirstError);
  EXPECT_EQ(fork(WEFT_OK, &kSecondError), &kSecondError);
  EXPECT_EQ(fork(&kFirstError, &kSecondError), &kFirstError);
}

TEST_P(Forks, AFailingLeftStillWaitsForARightThatStarted) {
  EXPECT_OK(Run([&](weft_task *task) {
    weft_event started = {};
    bool ended = false;
    weft_status status = Fork(
        task,
        [&](weft_task *t) {
          EXPECT_OK(weft_event_wait(t, &started, kPatience));
          return &kFirstError;
        },
        [&](weft_task *t) {
          weft_event_set(&started, WEFT_OK);
          EXPECT_OK(weft_sleep(t, kBrief));
          ended = true;
          return &kSecondError;
        });
    EXPECT_EQ(status, &kFirstError);
    EXPECT_TRUE(ended);
  }));
}

TEST_P(Forks, EveryIndexRunsOnce) {
  for (size_t count : {0u, 1u, 2u, 3u, 1000u}) {
    std::vector<int> runs(count);
    EXPECT_OK(Run([&](weft_task *task) {
      return ForkEach(task, count, [&](weft_task *, size_t index) { runs.at(index)++; });
    }));
    EXPECT_EQ(runs, std::vector<int>(count, 1));
  }
}

TEST_P(Forks, EachIndexMayWaitForTheNext) {
  std::vector<weft_event> done(100);
  EXPECT_OK(Run([&](weft_task *task) {
    return ForkEach(task, done.size(), [&](weft_task *t, size_t index) {
      if (index + 1 < done.size()) {
        EXPECT_OK(weft_event_wait(t, &done[index + 1], kPatience));
      }
      weft_event_set(&done[index], WEFT_OK);
    });
  }));
}

TEST_P(Forks, TheLowestFailingIndexWinsEvenIfItFailsLast) {
  weft_event later_failed = {};
  weft_status status = Run([&](weft_task *task) {
    return ForkEach(task, 20, [&](weft_task *t, size_t index) -> weft_status {
      if (index == 5) {
        EXPECT_OK(weft_event_wait(t, &later_failed, kPatience));
        return &kFirstError;
      }
      if (index != 12) return WEFT_OK;
      weft_event_set(&later_failed, WEFT_OK);
      return &kSecondError;
    });
  });
  EXPECT_EQ(status, &kFirstError);
}

// Makes `right` run as a job of its own, at any worker count: the left side waits for it.
template <class F>
weft_status Stolen(weft_task *task, F right) {
  weft_event started = {};
  return Fork(
      task, [&](weft_task *t) { return weft_event_wait(t, &started, WEFT_UNINTERRUPTIBLE); },
      [&](weft_task *t) {
        weft_event_set(&started, WEFT_OK);
        return Invoke(right, t);
      });
}

TEST_P(Forks, AStolenJobSharesItsTasksPriorityLocalAndScope) {
  int local = 0;
  bool child_ran = false;
  auto job = [&](weft_task *task) {
    EXPECT_EQ(weft_task_priority(task), WEFT_PRIORITY_LOW);
    EXPECT_EQ(weft_task_local(task), &local);
    EXPECT_EQ(weft_task_current(), task);
    return Spawn(task, [&](weft_task *t) {
      EXPECT_OK(weft_sleep(t, kBrief));
      child_ran = true;
    });
  };
  EXPECT_OK(Run([&](weft_task *task) { return Stolen(task, job); },
                {.priority = WEFT_PRIORITY_LOW, .local = &local}));
  EXPECT_TRUE(child_ran);
}

TEST_P(Forks, AJobKeepsTheScopeThatItWasForkedIn) {
  int outer = 0, inner = 0;
  weft_event checked = {};
  auto wait = [&](weft_task *task) { return weft_event_wait(task, &checked, kPatience); };
  auto parent = [&](weft_task *task) {
    return Fork(
        task, [&](weft_task *t) { return Scope(t, wait, {.local = &inner}); },
        [&](weft_task *t) {
          EXPECT_EQ(weft_task_local(t), &outer);
          weft_event_set(&checked, WEFT_OK);
        });
  };
  EXPECT_OK(Run(parent, {.local = &outer}));
}

TEST_P(Forks, ALeaseTakenInAStolenJobBelongsToTheTask) {
  weft_pool *pool = MakePool(1);
  EXPECT_OK(Run([&](weft_task *task) {
    weft_lease lease = {};
    EXPECT_OK(
        Stolen(task, [&](weft_task *t) { return weft_pool_acquire(t, pool, kPatience, &lease); }));
    EXPECT_TRUE(weft_lease_is_held(lease));
  }));
  EXPECT_OK(weft_pool_destroy(pool));
}

TEST_P(Forks, JobsRunAndAreJoinedInACancelledScope) {
  bool ended = false;
  weft_status status = Run([&](weft_task *task) {
    weft_cancel(task);
    EXPECT_OK(Stolen(task, [&](weft_task *t) {
      EXPECT_FAILS(weft_yield(t), WEFT_CANCELLED);
      ended = true;
    }));
    EXPECT_TRUE(ended);
  });
  EXPECT_FAILS(status, WEFT_CANCELLED);
}

// Parking publishes the whole chain at once, so the deque grows while thieves take from it.
weft_status Chain(weft_task *task, int *runs, int depth) {
  if (depth == 0) return weft_yield(task);
  return Fork(
      task, [&](weft_task *t) { return Chain(t, runs + 1, depth - 1); },
      [&](weft_task *) { ++*runs; });
}

TEST_P(Forks, DequeGrowsWhileThievesStealAndItsOwnerPops) {
  for (int round = 0; round < Scaled(10); round++) {
    Start(workers());
    std::vector<int> forked(600), spawned(3000);
    EXPECT_OK(Finish(Submit([&](weft_task *task) {
      EXPECT_OK(Chain(task, forked.data(), static_cast<int>(forked.size())));
      for (int &runs : spawned) EXPECT_OK(Spawn(task, [&runs](weft_task *) { runs++; }));
    })));
    EXPECT_EQ(forked, std::vector<int>(forked.size(), 1));
    EXPECT_EQ(spawned, std::vector<int>(spawned.size(), 1));
  }
}

}  // namespace
