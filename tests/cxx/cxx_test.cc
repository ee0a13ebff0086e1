#include <array>
#include <stdexcept>
#include <tuple>
#include <vector>
#include <weft/runtime.hpp>

#include "tests/runtime/fixture.h"

namespace {

using Cxx = SchedulerTest;
AT_WORKER_COUNTS(Cxx, 0, 1, 2, 8);

// Not a std::exception, so that only the object itself can bring its value through.
struct Custom {
  int value;
};

// The value of the Custom that `call` throws, or 0.
int Thrown(const std::function<void()> &call) {
  try {
    call();
  } catch (const Custom &custom) {
    return custom.value;
  }
  return 0;
}

weft_status Raised(const std::function<void()> &call) {
  try {
    call();
  } catch (const weft::error &error) {
    EXPECT_STREQ(error.what(), error.status()->message);
    EXPECT_EQ(error.code(), error.status()->code);
    return error.status();
  }
  return WEFT_OK;
}

long Fib(weft::task task, int n) {
  if (n < 2) return n;
  long a = 0, b = 0;
  weft::fork_join(
      task, [&](weft::task t) { a = Fib(t, n - 1); }, [&](weft::task t) { b = Fib(t, n - 2); });
  return a + b;
}

TEST_P(Cxx, LambdasAreJobsAndLoopBodies) {
  std::vector<long> values(20);
  weft::run(runtime, [&](weft::task task) {
    weft::fork_each(task, 20, [&](weft::task t, size_t i) { values[i] = Fib(t, int(i)); });
  });
  weft_loop_options outside = {host};
  auto twice = [&](weft::task, size_t begin, size_t end) {
    while (begin < end) values[begin++] *= 2;
  };
  weft::for_ranges({}, 20, twice, outside);
  auto sum = [&](weft::task, size_t begin, size_t end) {
    long total = 0;
    while (begin < end) total += values[begin++];
    return total;
  };
  EXPECT_EQ(weft::reduce({}, 20, 0L, sum, std::plus<>(), outside), 2 * 10945);
  EXPECT_EQ(weft::reduce({}, 0, 1L, sum, std::multiplies<>(), outside), 1);
}

TEST_P(Cxx, EveryJoinRethrowsTheExceptionItself) {
  auto raise = [](weft::task task, auto...) -> weft_status {
    weft::check(weft_yield(task));
    throw Custom{7};
  };
  auto idle = [](weft::task task) { return weft_yield(task); };
  auto spawn = [=](weft::task task, auto...) { weft::spawn(task, raise); };
  auto fold = [=](weft::task task, size_t, size_t) { return raise(task) ? 1 : 0; };
  const std::function<void(weft::task)> joins[] = {
      [&](weft::task t) { weft::fork_join(t, raise, idle); },
      [&](weft::task t) { weft::fork_join(t, idle, raise); },
      [&](weft::task t) { weft::fork_join(t, raise, raise); },
      [&](weft::task t) { weft::fork_each(t, 9, raise); },
      [&](weft::task t) { weft::for_ranges(t, 99, raise); },
      [&](weft::task t) { weft::reduce(t, 99, 0, fold, std::plus<>()); },
      [&](weft::task t) { weft::blocking_call(t, [] { throw Custom{7}; }); },
      [&](weft::task t) { weft::scope_run(t, raise); },
      [&](weft::task t) { weft::scope_run(t, [&](weft::task u) { weft::spawn(u, spawn); }); },
      [&](weft::task t) {
        weft::scope_run(t, [&](weft::task u) { weft::fork_each(u, 9, spawn); });
      },
      [&](weft::task t) { weft::submit(runtime, spawn).wait(t); },
      [&](weft::task) { weft::run(runtime, spawn); },
  };
  for (const auto &join : joins) {
    weft::run(runtime, [&](weft::task task) {
      EXPECT_EQ(Thrown([&] { join(task); }), 7) << "join " << &join - joins;
    });
    EXPECT_EQ(Thrown([&] { weft::run(runtime, join); }), 7) << "join " << &join - joins;
  }
  EXPECT_EQ(Thrown([&] { weft::for_ranges({}, 9, spawn, {host}); }), 7);
}

TEST_P(Cxx, TheLeftSidesExceptionWinsAndTheRightsIsDestroyed) {
  auto token = std::make_shared<int>();
  weft_event started = {};
  auto left = [&](weft::task task) {
    weft::check(weft_event_wait(task, &started, kPatience));
    throw Custom{1};
  };
  auto right = [&](weft::task task) {
    weft_event_set(&started, WEFT_OK);
    weft::check(weft_sleep(task, kBrief));
    throw std::make_tuple(token);
  };
  EXPECT_EQ(Thrown([&] { weft::run(runtime, [&](auto t) { weft::fork_join(t, left, right); }); }),
            1);
  EXPECT_EQ(token.use_count(), 1);
}

TEST_P(Cxx, ASideThatMovesAndFailsStillMovesBack) {
  weft_group *other = AddGroup();
  auto idle = [](weft::task) {};
  auto throws = [&](weft::task task) { throw Custom{!weft_move(task, other)}; };
  auto fails = [&](weft::task task) { return weft_move(task, other) ? WEFT_OK : &kFirstError; };
  weft::run(runtime, [&](weft::task task) {
    // Idle workers make the first forks public, so it takes a few to meet the private path too.
    auto fork = [&](auto left, auto right) {
      EXPECT_EQ(weft_task_group(task), host);
      Fib(task, 6);
      weft::fork_join(task, left, right);
    };
    EXPECT_EQ(Thrown([&] { fork(throws, idle); }), 1);
    EXPECT_EQ(Thrown([&] { fork(idle, throws); }), 1);
    EXPECT_EQ(Raised([&] { fork(fails, idle); }), &kFirstError);
    EXPECT_EQ(Raised([&] { fork(idle, fails); }), &kFirstError);
    fork(idle, idle);
  });
}

TEST_P(Cxx, TheFirstExceptionCancelsTheRestAndLaterOnesAreDropped) {
  auto parent = [](weft::task task) {
    for (int i = 0; i < 10; i++)
      weft::spawn(task, [](weft::task t) {
        EXPECT_FAILS(Hang(t), WEFT_CANCELLED);
        throw Custom{2};
      });
    weft::check(weft_sleep(task, kBrief));
    throw Custom{1};
  };
  EXPECT_EQ(Thrown([&] { weft::run(runtime, parent); }), 1);
}

TEST_P(Cxx, StatusesAndErrorsConvertBothWays) {
  auto returns = [](weft::task) { return &kFirstError; };
  auto throws = [](weft::task) { weft::check(&kSecondError); };
  EXPECT_EQ(Raised([&] { weft::run(runtime, returns); }), &kFirstError);
  EXPECT_EQ(Raised([&] { weft::submit(runtime, throws).wait(); }), &kSecondError);
  EXPECT_EQ(Run([&](weft_task *task) { weft::spawn(task, throws); }), &kSecondError);
  weft_options with_copy = {};
  with_copy.copy = 1;
  EXPECT_FAILS(Raised([&] { weft::run(runtime, returns, with_copy); }), WEFT_INVALID, "copy");
  EXPECT_FAILS(Raised([&] { weft::submit_detached(runtime, returns, with_copy); }), WEFT_INVALID);
}

TEST_P(Cxx, AnExceptionWithNoJoinKeepsItsMessage) {
  auto throws = [](weft::task) { throw std::runtime_error("100%s lost"); };
  EXPECT_FAILS(Run([&](weft_task *task) { weft::spawn(task, throws); }), WEFT_FAILED, "100%s lost");
  weft::submit_detached(runtime, throws);
  Stop();
  EXPECT_FAILS(TakeReport(), WEFT_FAILED, "100%s lost");
}

TEST_P(Cxx, CapturesAreDestroyedWhetherATaskRunsIsCancelledOrIsRefused) {
  auto token = std::make_shared<int>(0);
  auto count = [token, only_moves = std::unique_ptr<int>()](weft::task) { ++*token; };
  weft::run(runtime, [&](weft::task task) { weft::spawn(task, std::move(count)); });
  auto cancelled = [&](weft::task task) {
    weft_cancel(task);
    weft::spawn(task, [token](weft::task) { ++*token; });
  };
  EXPECT_FAILS(Raised([&] { weft::run(runtime, cancelled); }), WEFT_CANCELLED);
  EXPECT_OK(weft_runtime_shutdown(runtime, kPatience, nullptr));
  EXPECT_FAILS(Raised([&] { weft::submit_detached(runtime, [token](weft::task) { ++*token; }); }),
               WEFT_CLOSED);
  EXPECT_EQ(*token, 1);
  EXPECT_EQ(token.use_count(), 1);
}

TEST_P(Cxx, LargeAndOveralignedCapturesArrive) {
  struct alignas(256) Aligned {
    int value;
  } aligned = {5};
  std::array<int, WEFT_MAX_COPY> large = {};
  large.back() = 6;
  std::atomic<uintptr_t> total = 0;
  weft::run(runtime, [&](weft::task task) {
    weft::spawn(task, [&total, large](weft::task) { total += unsigned(large.back()); });
    weft::spawn(task, [&total, aligned](weft::task) {
      total += unsigned(aligned.value) + reinterpret_cast<uintptr_t>(&aligned) % 256;
    });
  });
  EXPECT_EQ(total, 11u);
}

TEST_P(Cxx, AFutureTimesOutCancelsRethrowsTwiceAndMayBeDropped) {
  weft::future hanging = weft::submit(runtime, Hang);
  EXPECT_FAILS(Raised([&] { hanging.wait({}, kBrief); }), WEFT_TIMED_OUT);
  EXPECT_FALSE(hanging.is_done());
  hanging.cancel();
  EXPECT_FAILS(Raised([&] { hanging.wait(); }), WEFT_CANCELLED);
  auto throws = [](weft::task) { throw Custom{3}; };
  weft::future failing = weft::submit(runtime, throws);
  for (int i = 0; i < 2; i++) EXPECT_EQ(Thrown([&] { failing.wait(); }), 3);
  static_cast<void>(weft::submit(runtime, throws));
  Stop();
  TakeReport();
}

TEST_P(Cxx, ALeaseAndALockEndWithTheirBlockEvenByAnException) {
  int thing = 0;
  void *resource = &thing;
  weft_pool_options options = {1, &resource};
  weft_pool *pool = nullptr;
  weft_mutex *mutex = nullptr;
  weft::check(weft_pool_create(&options, &pool));
  weft::check(weft_mutex_create(&mutex));
  auto use = [&](weft::task task) {
    weft::lock lock(task, mutex, kPatience);
    weft::lease lease(task, pool, WEFT_NO_WAIT);
    EXPECT_FAILS(Raised([&] { weft::lease second(task, pool, WEFT_NO_WAIT); }), WEFT_BUSY);
    weft::check(weft_yield(task));
    throw Custom{++lease.resource<int>()};
  };
  weft::run(runtime, [&](weft::task task) {
    for (int i = 1; i <= 3; i++) EXPECT_EQ(Thrown([&] { use(task); }), i);
  });
  EXPECT_OK(weft_pool_destroy(pool));
  EXPECT_OK(weft_mutex_destroy(mutex));
}

TEST_P(Cxx, AMovedLeaseOutlivesTheTaskThatAcquiredIt) {
  weft_pool *pool = MakePool(2);
  weft::lease kept;
  weft::run(runtime, [&](weft::task task) {
    kept = weft::lease(task, pool);
    kept = weft::lease(task, pool);
    weft::spawn(task, [lease = weft::lease(task, pool)](weft::task child) {
      weft::check(weft_sleep(child, kBrief));
      EXPECT_TRUE(weft_lease_is_held(lease.get()));
    });
  });
  EXPECT_EQ(weft_pool_idle(pool), 1u);
  kept.release();
  EXPECT_OK(weft_pool_destroy(pool));
}

TEST(CxxRuntime, DrainsWhenItIsDestroyedAndThrowsOnBadOptions) {
  bool ran = false;
  {
    weft::runtime runtime;
    weft::submit_detached(runtime, [&](weft::task task) { ran = !weft_sleep(task, kBrief); });
  }
  EXPECT_TRUE(ran);
  weft_runtime_options options = {};
  options.stack_size = 1;
  EXPECT_FAILS(Raised([&] { weft::runtime runtime(options); }), WEFT_INVALID, "stack");
}

}  // namespace
