#include <unistd.h>

#include <latch>
#include <thread>

#include "tests/runtime/fixture.h"

namespace {

using Hooks = SchedulerTest;
AT_EVERY_WORKER_COUNT(Hooks);

struct Counts {
  std::atomic<int> starts = 0, ends = 0, parks = 0, resumes = 0;
  weft_status end_status = WEFT_OK;
};

Counts &Of(void *arg) {
  return *static_cast<Counts *>(arg);
}

constexpr weft_hooks kCounting = {
    .on_start =
        [](void *arg, weft_task *task) {
          EXPECT_EQ(weft_task_current(), task);
          Of(arg).starts++;
        },
    .on_end =
        [](void *arg, weft_task *) {
          Of(arg).ends++;
          return Of(arg).end_status;
        },
    .on_park = [](void *arg, weft_task *task) -> void * {
      Of(arg).parks++;
      return task;
    },
    .on_resume =
        [](void *arg, weft_task *task, void *saved) {
          EXPECT_EQ(saved, task);
          Of(arg).resumes++;
        },
};

TEST_P(Hooks, SurroundEveryTaskAndEveryPark) {
  Counts counts;
  ASSERT_OK(weft_hooks_add(runtime, &kCounting, &counts));
  EXPECT_OK(Run([](weft_task *task) {
    for (int i = 0; i < 50; i++) EXPECT_OK(Spawn(task, &weft_yield));
  }));
  EXPECT_EQ(counts.starts, 51);
  EXPECT_EQ(counts.ends, 51);
  EXPECT_GE(counts.parks, 50);
  EXPECT_EQ(counts.resumes, counts.parks);
  Stop();
}

TEST_P(Hooks, SurroundAStolenJobWhoseJoinGetsTheirError) {
  Counts counts = {.end_status = &kSecondError};
  ASSERT_OK(weft_hooks_add(runtime, &kCounting, &counts));
  weft_event stolen = {};
  weft_status status = Run([&](weft_task *task) {
    EXPECT_EQ(Fork(
                  task, [&](weft_task *t) { return weft_event_wait(t, &stolen, kPatience); },
                  [&](weft_task *) { weft_event_set(&stolen, WEFT_OK); }),
              &kSecondError);
    EXPECT_EQ(counts.starts, 2);
    return &kFirstError;
  });
  EXPECT_EQ(status, &kFirstError);
  EXPECT_EQ(Run([](weft_task *) {}), &kSecondError);
  Stop();
}

TEST_P(Hooks, DoNotReachATaskThatStartedBeforeThem) {
  Counts counts;
  EXPECT_OK(Run([&](weft_task *task) {
    WEFT_TRY(weft_hooks_add(runtime, &kCounting, &counts));
    return weft_yield(task);
  }));
  EXPECT_EQ(counts.ends, counts.starts);
  EXPECT_EQ(counts.resumes, counts.parks);
  Stop();
}

TEST_P(Hooks, ATaskThatForbidsWaitsIsToldWhyUntilItAllowsThem) {
  EXPECT_OK(Run([&](weft_task *task) {
    weft_task_forbid_waits(task, "it is recording");
    EXPECT_FAILS(weft_yield(task), WEFT_INVALID, "it is recording");
    EXPECT_FAILS(weft_sleep(task, kBrief), WEFT_INVALID, "it is recording");
    EXPECT_FAILS(Blocking(task, [] { ADD_FAILURE(); }), WEFT_INVALID, "it is recording");
    weft_task_forbid_waits(task, nullptr);
    EXPECT_OK(weft_yield(task));
    weft_task_forbid_waits(task, "it ends with the task");
  }));
  EXPECT_OK(Run(&weft_yield));
}

TEST_P(Hooks, AreFoundAddedOnceAndLimited) {
  static constexpr weft_hooks empty[WEFT_MAX_HOOKS + 1] = {};
  int args[WEFT_MAX_HOOKS];
  for (int i = 0; i < WEFT_MAX_HOOKS; i++) {
    EXPECT_EQ(weft_hooks_find(runtime, &empty[i]), nullptr);
    EXPECT_OK(weft_hooks_add(runtime, &empty[i], &args[i]));
    if (i == 0) {
      EXPECT_FAILS(weft_hooks_add(runtime, &empty[0], nullptr), WEFT_INVALID, "hooks");
    }
    EXPECT_EQ(weft_hooks_find(runtime, &empty[i]), &args[i]);
  }
  EXPECT_FAILS(weft_hooks_add(runtime, &empty[WEFT_MAX_HOOKS], nullptr), WEFT_FULL, "hooks");
  EXPECT_OK(Run(weft_yield));
}

TEST_P(Hooks, DestroyDrainsThenUnwindsThemInReverse) {
  std::string log;
  static constexpr weft_hooks first = {
      .on_drained = [](void *text) { *static_cast<std::string *>(text) += "drained "; },
      .on_destroy = [](void *text) { *static_cast<std::string *>(text) += "first"; }};
  static constexpr weft_hooks second = {
      .on_destroy = [](void *text) { *static_cast<std::string *>(text) += "second "; }};
  ASSERT_OK(weft_hooks_add(runtime, &first, &log));
  ASSERT_OK(weft_hooks_add(runtime, &second, &log));
  EXPECT_OK(SubmitTo(runtime, [&](weft_task *task) { log += weft_yield(task) ? "" : "task "; }));
  Stop();
  EXPECT_EQ(log, "task drained second first");
}

// A stand-in for a device: it finishes a request after being polled a few times.
struct Device {
  static weft_poll Poll(void *arg) {
    auto &device = *static_cast<Device *>(arg);
    device.pollers.Enter();
    weft_poll result = WEFT_POLL_PENDING;
    if (!device.request) {
      result = WEFT_POLL_IDLE;
    } else if (++device.polls % 3 == 0) {
      weft_event_set(device.request.exchange(nullptr), WEFT_OK);
      result = WEFT_POLL_PROGRESS;
    }
    device.calls++;
    device.pollers.Leave();
    return result;
  }

  weft_status Use(weft_task *task) {
    weft_event done = {};
    request = &done;
    weft_poller_request(poller);
    return weft_event_wait(task, &done, kPatience);
  }

  weft_poller *poller = nullptr;
  std::atomic<weft_event *> request = nullptr;
  int polls = 0;
  std::atomic<int> calls = 0;
  Occupancy pollers;
};

TEST_P(Hooks, APollerMissesNoRequestAndRestsWhenIdle) {
  Device device;
  ASSERT_OK(weft_poller_create(host, Device::Poll, &device, &device.poller));
  EXPECT_OK(Run([&](weft_task *task) {
    for (int i = 0; i < Scaled(300); i++) ASSERT_OK(device.Use(task));
  }));
  for (int i = 0; i < 5; i++) EXPECT_OK(device.Use(nullptr));
  int calls = device.calls;
  EXPECT_OK(Run([](weft_task *task) { return weft_sleep(task, 5 * kBrief); }));
  EXPECT_LE(device.calls, calls + 3);
  Stop();
  EXPECT_EQ(device.pollers.peak(), 1);
}

TEST_P(Hooks, PollersStillRunWhileDestroyIsDraining) {
  Device device;
  static constexpr weft_hooks hooks = {
      .on_drained = [](void *arg) { EXPECT_OK(static_cast<Device *>(arg)->Use(nullptr)); }};
  ASSERT_OK(weft_poller_create(host, Device::Poll, &device, &device.poller));
  ASSERT_OK(weft_hooks_add(runtime, &hooks, &device));
  Stop();
  EXPECT_EQ(device.polls, 3);
}

using BusyWorkers = SchedulerTest;
AT_WORKER_COUNTS(BusyWorkers, 1, 2, 4, 8, 64);

// The tasks keep their workers until the waits have ended, so only a helper thread can end them.
// Delays are counted in the millisecond naps of a plain thread, which load stretches too.
TEST_P(BusyWorkers, EveryWorkerIsInALongTaskWhenATimerOrPollIsDue) {
  Device device;
  ASSERT_OK(weft_poller_create(host, Device::Poll, &device, &device.poller));
  weft_group *other = AddGroup();
  std::atomic<int> running = 0;
  std::latch stop(1);
  auto keep_worker = [&](weft_task *) {
    running++;
    stop.wait();
  };
  for (int i = 0; i < workers(); i++) EXPECT_OK(SubmitTo(runtime, keep_worker));
  Await(nullptr, [&] { return running == workers(); });
  std::atomic<int64_t> naps = 0;
  std::jthread clock([&](const std::stop_token &token) {
    for (; !token.stop_requested(); naps++) usleep(1000);
  });
  auto is_prompt = [&](const std::function<void()> &wait) {
    int64_t median = Median(21, [&] {
      int64_t start = naps;
      wait();
      return naps - start;
    });
    return testing::AssertionResult(median <= kBrief / WEFT_MILLISECOND + 10) << median << " naps";
  };
  EXPECT_TRUE(is_prompt([&] { EXPECT_OK(device.Use(nullptr)); }));
  auto compute = [](weft_task *task) { EXPECT_TRUE(Block([&] { return weft_cancelled(task); })); };
  EXPECT_TRUE(is_prompt([&] {
    EXPECT_FAILS(Finish(Submit(compute, {.group = other, .timeout = kBrief})), WEFT_TIMED_OUT);
  }));
  stop.count_down();
  Stop();
}

}  // namespace
