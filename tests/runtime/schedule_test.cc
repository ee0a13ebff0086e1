// The debug scheduler.
#include <unistd.h>

#include <set>

#include "tests/runtime/fixture.h"

namespace {

class Schedules : public RuntimeTest {
 protected:
  void TearDown() override {
    unsetenv("WEFT_SCHEDULE");
    RuntimeTest::TearDown();
  }

  std::string SpawnOrder() {
    std::string order;
    EXPECT_OK(Run([&](weft_task *task) {
      for (char id : {'a', 'b', 'c', 'd'})
        EXPECT_OK(Spawn(task, [&order, id](weft_task *) { order += id; }));
    }));
    return order;
  }

  // The order of events in a program with forks, groups, leases, timers and deadlines. `stall`
  // takes real time here and there, which must not change it.
  std::string Trace(useconds_t stall = 0) {
    std::string trace;
    weft_group *other = AddGroup();
    weft_pool *pool = MakePool(2);
    auto actor = [&](weft_task *task, size_t index) {
      auto note = [&](weft_status status) {
        trace += static_cast<char>((status ? 'A' : 'a') + index);
      };
      auto delay = static_cast<weft_duration>(1 + index % 3) * 100 * WEFT_MICROSECOND;
      note(weft_yield(task));
      note(weft_sleep(task, delay));
      if (stall && index % 2) usleep(stall);
      note(weft_move(task, other));
      weft_lease lease = {};
      weft_status acquired = weft_pool_acquire(task, pool, delay, &lease);
      note(acquired);
      note(Scope(task, Hang, {.timeout = delay}));
      if (!acquired) note(weft_lease_release(task, lease));
    };
    EXPECT_OK(Run([&](weft_task *task) {
      for (size_t i = 0; i < 4; i++)
        EXPECT_OK(Spawn(task, [&actor, i](weft_task *t) { actor(t, i); }));
      return ForkEach(task, 4, [&](weft_task *t, size_t i) { actor(t, 4 + i); });
    }));
    EXPECT_OK(weft_pool_destroy(pool));
    return trace;
  }
};

TEST_F(Schedules, FifoAndLifoAreWhatTheySay) {
  Start(0, {.schedule = WEFT_SCHEDULE_FIFO});
  EXPECT_EQ(SpawnOrder(), "abcd");
  Start(0, {.schedule = WEFT_SCHEDULE_LIFO});
  EXPECT_EQ(SpawnOrder(), "dcba");
}

TEST_F(Schedules, OneSeedGivesOneScheduleTimersIncluded) {
  std::set<std::string> traces;
  for (uint64_t seed = 0; seed < 10; seed++) {
    Start(0, {.schedule = WEFT_SCHEDULE_RANDOM, .seed = seed});
    std::string trace = Trace();
    Start(0, {.schedule = WEFT_SCHEDULE_RANDOM, .seed = seed});
    EXPECT_EQ(Trace(500), trace) << "seed " << seed;
    traces.insert(trace);
  }
  EXPECT_EQ(traces.size(), 10u);
}

TEST_F(Schedules, RandomOrderReachesEveryPermutation) {
  std::set<std::string> orders;
  Start(0, {.schedule = WEFT_SCHEDULE_RANDOM, .seed = 1});
  for (int round = 0; round < 1000; round++) orders.insert(SpawnOrder());
  EXPECT_EQ(orders.size(), 24u);
}

TEST_F(Schedules, TasksRunOnlyOnTheThreadThatWaits) {
  Start(8, {.schedule = WEFT_SCHEDULE_FIFO});
  long thread = 0;
  weft_future *future = Submit([&](weft_task *) { thread = ThreadId(); }, {.group = AddGroup(4)});
  usleep(5000);
  EXPECT_FALSE(weft_future_is_done(future));
  EXPECT_OK(Finish(future));
  EXPECT_EQ(thread, ThreadId());
}

TEST_F(Schedules, TheEnvironmentSwitchesAnUnchangedProgram) {
  Start(0, {.schedule = WEFT_SCHEDULE_RANDOM, .seed = 77});
  std::string seeded = Trace();
  setenv("WEFT_SCHEDULE", "random:77", 1);
  Start(4);
  EXPECT_EQ(weft_group_workers(host), 0);
  EXPECT_EQ(Trace(), seeded);
  setenv("WEFT_SCHEDULE", "lifo", 1);
  Start(4);
  EXPECT_EQ(SpawnOrder(), "dcba");
  Start(0, {.schedule = WEFT_SCHEDULE_FIFO});
  EXPECT_EQ(SpawnOrder(), "abcd");
}

TEST_F(Schedules, ASeedThatWasNotGivenIsPrintedAndReplays) {
  setenv("WEFT_SCHEDULE", "random", 1);
  testing::internal::CaptureStderr();
  Start(4);
  std::string trace = Trace();
  Stop();
  std::string printed = testing::internal::GetCapturedStderr();
  size_t begin = printed.find("random:");
  ASSERT_NE(begin, std::string::npos) << printed;
  size_t end = printed.find_first_not_of("0123456789", begin + 7);
  setenv("WEFT_SCHEDULE", printed.substr(begin, end - begin).c_str(), 1);
  Start(4);
  EXPECT_EQ(Trace(), trace);
}

TEST_F(Schedules, AnUnknownScheduleIsRefused) {
  for (const char *value : {"fast", "fifo2", "random:", "random:x", "random:1x", "random:-1",
                            "random:99999999999999999999999"}) {
    setenv("WEFT_SCHEDULE", value, 1);
    EXPECT_FAILS(weft_runtime_create(nullptr, &runtime), WEFT_INVALID, "WEFT_SCHEDULE") << value;
    Stop();
  }
}

}  // namespace
