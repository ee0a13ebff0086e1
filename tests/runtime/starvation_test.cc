// Long work that never waits still lets other work in. Each test counts how much of the long work
// went by, whose leaves keep their thread but no core, so that a busy machine changes little.
#include <unistd.h>

#include "tests/runtime/pairs.h"

namespace {

// Seconds of work for every worker, which turns to nothing once it is stopped.
struct Load {
  void Leaf() {
    if (stopped) return;
    if (++done == 200 && midway) midway();
    usleep(200);
  }
  [[nodiscard]] int size() const { return 1 << depth; }

  int depth = 15;
  std::atomic<int> done = 0;
  std::atomic<bool> stopped = false;
  std::function<void()> midway = nullptr;  // one leaf calls it, once all workers are busy
};

using Shape = weft_status (*)(weft_task *, Load &);

template <size_t kGrain>
weft_status Loop(weft_task *task, Load &load) {
  auto body = [&](weft_task *, size_t begin, size_t end) {
    for (size_t i = begin; i < end; i++) load.Leaf();
  };
  return For(task, static_cast<size_t>(load.size()), body, {.grain = kGrain});
}

weft_status Reduction(weft_task *task, Load &load) {
  auto fold = [](weft_task *, void *arg, size_t, size_t, void *) -> weft_status {
    return static_cast<Load *>(arg)->Leaf(), WEFT_OK;
  };
  char value = 0;
  weft_reducer reducer = {1, &value, fold, [](void *, void *, const void *) {}};
  weft_loop_options options = {.grain = 1};
  return weft_reduce(task, static_cast<size_t>(load.size()), &reducer, &load, &options, &value);
}

template <size_t kWay>
weft_status Forks(weft_task *task, Load &load) {
  auto leaf = [&](weft_task *) { load.Leaf(); };
  return Tree(ways[kWay], task, load.depth, leaf);
}

weft_status Each(weft_task *task, Load &load) {
  return ForkEach(task, static_cast<size_t>(load.size()), [&](auto...) { load.Leaf(); });
}

weft_status ShortLoops(weft_task *task, Load &load) {
  for (int i = 0; i < load.size() / 8; i++)
    WEFT_TRY(For(task, 8, [&](auto...) { load.Leaf(); }, {.grain = 1}));
  return WEFT_OK;
}

constexpr std::pair<const char *, Shape> kShapes[] = {
    {"automatic loop", Loop<0>}, {"loop", Loop<1>},        {"reduction", Reduction},
    {"fork_join", Forks<0>},     {"fork_words", Forks<1>}, {"fork_each", Each},
    {"short loops", ShortLoops},
};

class Starvation : public SchedulerTest {
 protected:
  // `request` must return before a quarter of a load at `priority` has gone by.
  void ExpectServedBesideEveryShape(weft_priority priority, const std::function<void()> &request) {
    for (auto [name, shape] : kShapes) {
      Load load;
      weft_future *future =
          Submit([&, run = shape](weft_task *t) { return run(t, load); }, {.priority = priority});
      Await(nullptr, [&] { return load.done > 16 * workers(); });
      int before = load.done;
      request();
      EXPECT_LT(load.done - before, load.size() / 4) << name;
      load.stopped = true;
      EXPECT_OK(Finish(future));
    }
  }

  // It forks, loops, parks and spawns, and each of those needs a turn.
  void Request(weft_priority priority) {
    auto request = [](weft_task *task) {
      WEFT_TRY(For(task, 4, [](weft_task *t, size_t, size_t) { return weft_yield(t); }));
      WEFT_TRY(weft_spawn(task, Nothing, nullptr, nullptr));
      return ForkEach(task, 4, [](auto...) {});
    };
    EXPECT_OK(Finish(Submit(request, {.priority = priority})));
  }
};
AT_WORKER_COUNTS(Starvation, 1, 2, 4, 8);

TEST_P(Starvation, AMoreUrgentRequestIsServedBesideLongWork) {
  ExpectServedBesideEveryShape(WEFT_PRIORITY_LOW, [&] { Request(WEFT_PRIORITY_HIGH); });
  ExpectServedBesideEveryShape(WEFT_PRIORITY_LOW, [&] { Request(WEFT_PRIORITY_NORMAL); });
  ExpectServedBesideEveryShape(WEFT_PRIORITY_NORMAL, [&] { Request(WEFT_PRIORITY_HIGH); });
}

TEST_P(Starvation, AMoreUrgentRequestIsServedInAPinnedGroup) {
  Start(workers(), {.host = {.pin = true}});
  ExpectServedBesideEveryShape(WEFT_PRIORITY_LOW, [&] { Request(WEFT_PRIORITY_HIGH); });
}

TEST_P(Starvation, AnEqualRequestIsServedBesideLongWork) {
  for (weft_priority priority : {WEFT_PRIORITY_HIGH, WEFT_PRIORITY_NORMAL, WEFT_PRIORITY_LOW})
    ExpectServedBesideEveryShape(priority, [&] { Request(priority); });
}

TEST_P(Starvation, AnOutsideLoopAndATimerAreServedBesideLongWork) {
  ExpectServedBesideEveryShape(WEFT_PRIORITY_NORMAL, [&] {
    EXPECT_OK(For(nullptr, 4, [](auto...) {}, {.group = host}));
    EXPECT_OK(Run([](weft_task *task) { return weft_sleep(task, kBrief); }));
  });
}

TEST_P(Starvation, AChildIsServedBesideItsParentsLongWork) {
  for (weft_priority priority : {WEFT_PRIORITY_HIGH, WEFT_PRIORITY_NORMAL}) {
    for (auto [name, shape] : kShapes) {
      Load load;
      EXPECT_OK(Finish(Submit([&, run = shape](weft_task *task) {
        auto child = [&](weft_task *t) {
          EXPECT_OK(weft_sleep(t, kBrief));
          load.stopped = true;
        };
        WEFT_TRY(Spawn(task, child, {.priority = priority}));
        return run(task, load);
      })));
      EXPECT_LT(load.done, load.size() / 4) << name << " at priority " << priority;
    }
  }
}

TEST_P(Starvation, ATaskIsServedBesideTheLongWorkThatWokeIt) {
  for (auto [name, shape] : kShapes) {
    Load load;
    weft_event go = {};
    Start(workers());
    CountParks();
    weft_future *woken = Submit([&](weft_task *task) {
      EXPECT_OK(weft_event_wait(task, &go, WEFT_FOREVER));
      load.stopped = true;
    });
    AwaitParked(1);
    load.midway = [&] { weft_event_set(&go, WEFT_OK); };
    EXPECT_OK(Finish(Submit([&, run = shape](weft_task *task) { return run(task, load); })));
    EXPECT_OK(Finish(woken));
    EXPECT_LT(load.done, load.size() / 4) << name;
  }
}

TEST_P(Starvation, UrgentForksAndLoopsGoBeforeABacklog) {
  for (weft_priority priority : {WEFT_PRIORITY_NORMAL, WEFT_PRIORITY_LOW}) {
    for (auto [name, shape] : kShapes) {
      if (shape == ShortLoops) continue;  // they leave workers free
      Load backlog, urgent = {.depth = 7 + workers() / 2};
      weft_future *future = Submit(
          [&](weft_task *task) {
            for (int i = 0; i < 8 * urgent.size(); i++)
              WEFT_TRY(Spawn(task, [&](weft_task *) { backlog.Leaf(); }));
            return weft_status{};
          },
          {.priority = priority});
      Await(nullptr, [&] { return backlog.done > 4 * workers(); });
      int meanwhile = 0;
      auto run = [&, run = shape](weft_task *task) {
        int before = backlog.done;
        EXPECT_OK(run(task, urgent));
        meanwhile = backlog.done - before;
        backlog.stopped = true;
      };
      EXPECT_OK(Finish(Submit(run, {.priority = WEFT_PRIORITY_HIGH})));
      EXPECT_OK(Finish(future));
      EXPECT_LT(meanwhile, urgent.size() / 2) << name << " beside priority " << priority;
    }
  }
}

TEST_P(Starvation, ALoopThatWasCheapBeforeUsesEveryWorker) {
  Occupancy calls;
  bool heavy = false;
  auto body = [&](weft_task *, size_t, size_t) {
    if (!heavy) return;
    calls.Enter();
    EXPECT_TRUE(Block([&] { return calls.peak() >= workers(); }));
    calls.Leave();
  };
  EXPECT_OK(Run([&](weft_task *task) {
    for (int round = 0; round < 500; round++) WEFT_TRY(For(task, 64, body));
    heavy = true;
    return For(task, 64, body);
  }));
}

using ReadyWaits = SchedulerTest;
AT_WORKER_COUNTS(ReadyWaits, 0, 1, 2, 4, 8);

TEST_P(ReadyWaits, TasksWhoseWaitsAreAlwaysReadyLetOthersIn) {
  struct Things {
    weft_channel *channel;
    weft_semaphore *semaphore;
    weft_mutex *mutex;
    weft_pool *pool;
    weft_event event;
  };
  constexpr weft_status (*kWaits[])(weft_task *, Things &) = {
      [](weft_task *task, Things &own) {
        char item = 0;
        WEFT_TRY(weft_channel_send(task, own.channel, &item, WEFT_FOREVER));
        return weft_channel_receive(task, own.channel, WEFT_FOREVER, &item);
      },
      [](weft_task *task, Things &own) {
        weft_semaphore_release(own.semaphore);
        return weft_semaphore_acquire(task, own.semaphore, WEFT_FOREVER);
      },
      [](weft_task *task, Things &own) {
        WEFT_TRY(weft_mutex_lock(task, own.mutex, WEFT_FOREVER));
        return weft_mutex_unlock(task, own.mutex);
      },
      [](weft_task *task, Things &own) {
        weft_lease lease;
        WEFT_TRY(weft_pool_acquire(task, own.pool, WEFT_FOREVER, &lease));
        return weft_lease_release(task, lease);
      },
      [](weft_task *task, Things &own) { return weft_event_wait(task, &own.event, WEFT_FOREVER); },
  };
  const int hogs = std::max(workers(), 1);
  for (const auto &wait : kWaits) {
    Load load = {.depth = 14};
    std::atomic<int> started = 0;
    auto hog = [&](weft_task *task) {
      Things own = {.pool = MakePool(1)};
      EXPECT_OK(weft_channel_create(1, 1, &own.channel));
      EXPECT_OK(weft_semaphore_create(1, &own.semaphore));
      EXPECT_OK(weft_mutex_create(&own.mutex));
      weft_event_set(&own.event, WEFT_OK);
      if (++started == hogs) {
        EXPECT_OK(SubmitTo(runtime, [&](weft_task *) { load.stopped = true; }));
      }
      for (; !load.stopped && load.done < load.size(); load.Leaf()) EXPECT_OK(wait(task, own));
      weft_channel_destroy(own.channel);
      weft_semaphore_destroy(own.semaphore);
      EXPECT_OK(weft_mutex_destroy(own.mutex));
      EXPECT_OK(weft_pool_destroy(own.pool));
    };
    for (int i = 0; i < hogs; i++) EXPECT_OK(SubmitTo(runtime, hog));
    Start(workers());  // which waits for them all
    EXPECT_LT(load.done, load.size() / 2) << "wait " << &wait - kWaits;
  }
}

// The short loops leave a worker idle and awake, so the next one invites it. On a busy machine a
// spare thread that was to serve the request may be too slow now and then.
TEST_P(Starvation, AnIdleWorkerPrefersUrgentWorkToALaterLoop) {
  if (workers() != 2) GTEST_SKIP() << "it needs exactly one other worker";
  constexpr int kRounds = 300;
  std::atomic<int> overtaken = 0;
  for (int round = 0; round < kRounds; round++) {
    std::atomic<int> entered = 0;
    std::atomic<bool> served = false;
    auto serve = [](weft_task *, void *flag) -> weft_status {
      *static_cast<std::atomic<bool> *>(flag) = true;
      return WEFT_OK;
    };
    auto await_it = [&](auto...) {
      if (++entered == 2 && !served) overtaken++;
      EXPECT_TRUE(Block([&] { return served || entered == 2; }));
    };
    auto root = [&](weft_task *task) {
      for (int i = 0; i < 100; i++) WEFT_TRY(For(task, 2, [](auto...) {}, {.grain = 1}));
      const weft_options urgent = {.priority = WEFT_PRIORITY_HIGH};
      WEFT_TRY(weft_spawn(task, serve, &served, &urgent));
      return For(task, 2, await_it, {.grain = 1});
    };
    EXPECT_OK(Finish(Submit(root, {.priority = WEFT_PRIORITY_LOW})));
  }
  EXPECT_LT(overtaken, kRounds / 10);
}

}  // namespace
