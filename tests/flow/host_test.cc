// Flows with no device. random_test.cc covers how steps combine.
#include <thread>

#include "tests/flow/fixture.h"

namespace {

// The parameter is the number of workers; 0 is the debug scheduler.
class Flow : public FlowFixture, public testing::WithParamInterface<int> {
 protected:
  void SetUp() override {
    Start({.host = {.workers = GetParam()},
           .schedule = GetParam() ? WEFT_SCHEDULE_PARALLEL : WEFT_SCHEDULE_RANDOM});
  }

  // Sets `began`, and waits until it is asked to stop.
  weft_flow *Stuck() {
    return Then(Just(0), [this](weft_task *task, weft_values &) {
      weft_event never{};
      weft_event_set(&began, WEFT_OK);
      const weft_status why = weft_event_wait(task, &never, WEFT_FOREVER);
      ended = true;
      return why;
    });
  }

  weft_flow *OnceBegun(weft_status outcome) {
    return Then(Just(0), [this, outcome](weft_task *task, weft_values &) {
      EXPECT_OK(weft_event_wait(task, &began, WEFT_UNINTERRUPTIBLE));
      return outcome;
    });
  }

  // Waits for the flow from a task, in a scope with `options`.
  std::string WaitInScope(weft_flow *flow, weft_scope_options options) {
    struct Call {
      weft_flow *flow;
      std::string outcome;
    } call{flow, ""};
    const auto body = [](weft_task *task, void *arg) -> weft_status {
      auto &waiting = *static_cast<Call *>(arg);
      weft_values values;
      const weft_group *before = weft_task_group(task);
      waiting.outcome = Describe(weft_flow_sync_wait(task, nullptr, waiting.flow, &values), values);
      EXPECT_EQ(weft_task_group(task), before);
      return WEFT_OK;
    };
    Wait(Then(Just(0), [&](weft_task *task, weft_values &) {
      return weft_scope_run(task, body, &call, &options);
    }));
    return call.outcome;
  }

  weft_event began{};
  std::atomic<bool> ended = false;
};

INSTANTIATE_TEST_SUITE_P(Workers, Flow, testing::Values(0, 1, 2, 8));

TEST_P(Flow, NothingRunsUntilItIsStartedAndACopyRunsAgain) {
  weft_flow *flow = Counted(Just(4));
  weft_flow_drop(weft_flow_copy(flow));
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(Wait(Counted(weft_flow_copy(flow))), "(4)");
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(Wait(flow), "(4)");
  EXPECT_EQ(calls, 3);
}

TEST_P(Flow, ABadArgumentSpoilsTheWholeFlowAndNoHandlerHidesIt) {
  const weft_values nine = {WEFT_MAX_VALUES + 1, {}};
  const auto recover = [](weft_task *, void *, weft_status, weft_values *) -> weft_status {
    return WEFT_OK;
  };
  const std::pair<weft_flow *, const char *> cases[] = {
      {nullptr, "a flow is NULL"},
      {weft_flow_just(&nine), "more than WEFT_MAX_VALUES"},
      {weft_flow_just_error(WEFT_OK), "got WEFT_OK"},
      {weft_flow_then(Counted(Just(1)), nullptr, nullptr), "function of a flow's step is NULL"},
      {weft_flow_bulk(Just(1), 1, nullptr, nullptr), "function of a bulk step is NULL"},
      {weft_flow_starts_on(nullptr, Just(1)), "group is NULL"},
      {weft_flow_when_all(nullptr, 1), "array is NULL"},
  };
  for (const auto &[spoilt, message] : cases) {
    weft_flow *flow = weft_flow_split(weft_flow_repeat_n(All({Counted(Just(1)), spoilt}), 2));
    flow = weft_flow_upon_error(weft_flow_sequence(Counted(Just(1)), flow), recover, nullptr);
    EXPECT_SAYS(weft_status_message(weft_flow_start_detached(host, weft_flow_copy(flow))), message);
    EXPECT_SAYS(Wait(weft_flow_ensure_started(host, flow)), message);
  }
  EXPECT_SAYS(weft_status_message(weft_flow_sync_wait(nullptr, nullptr, Just(1), nullptr)),
              "needs a group");
  EXPECT_EQ(calls, 0);
}

TEST_P(Flow, ChainsMayBeLongAndNestingIsLimited) {
  weft_flow *chain = Just(0);
  const auto add_one = [](weft_task *, void *, weft_values *values) -> weft_status {
    values->at[0].i64++;
    return WEFT_OK;
  };
  for (int i = 0; i < 50000; i++) chain = weft_flow_then(chain, add_one, nullptr);
  EXPECT_EQ(Wait(chain), "(50000)");

  weft_flow *nested = Just(1);
  for (int i = 0; i < WEFT_MAX_FLOW_DEPTH; i++) nested = All({nested});
  EXPECT_SAYS(Wait(All({weft_flow_copy(nested)})), "WEFT_MAX_FLOW_DEPTH");
  EXPECT_EQ(Wait(nested), "(1)");

  static const weft_let_fn again = [](weft_task *, void *, weft_values *) {
    return weft_flow_let_value(Just(0), again, nullptr);
  };
  EXPECT_SAYS(Wait(again(nullptr, nullptr, nullptr)), "WEFT_MAX_FLOW_DEPTH");
}

TEST_P(Flow, LetKeepsItsValuesUntilItsFlowEnds) {
  const auto read_later = [this](weft_task *, weft_values &earlier) {
    return Then(All({Just(1), Just(2)}), [&earlier](weft_task *task, weft_values &values) {
      values.at[1] = earlier.at[0];
      return weft_yield(task);
    });
  };
  EXPECT_EQ(Wait(Let(Just(9), read_later)), "(1 9)");
  EXPECT_SAYS(Wait(Let(Just(9), [](weft_task *, weft_values &) { return nullptr; })), "is NULL");
}

TEST_P(Flow, BulkCoversA64BitRangeOrNone) {
  std::atomic<size_t> covered = 0;
  const auto count = [](weft_task *, void *arg, const weft_values *, size_t begin,
                        size_t end) -> weft_status {
    *static_cast<std::atomic<size_t> *>(arg) += end - begin;
    return WEFT_OK;
  };
  const size_t many = (size_t{1} << 32) + 3;
  EXPECT_EQ(
      Wait(weft_flow_bulk(weft_flow_bulk(Just(5), 0, count, &covered), many, count, &covered)),
      "(5)");
  EXPECT_EQ(covered, many);
}

TEST_P(Flow, StepsRunInTheirGroupAtTheirPriority) {
  weft_group *other = nullptr;
  const weft_group_options options = {.workers = 1};
  ASSERT_OK(weft_group_create(runtime, &options, &other));
  const auto expect = [this](weft_flow *flow, weft_group *group, weft_priority priority) {
    return Counted(Then(flow, [=](weft_task *task, weft_values &) {
      EXPECT_EQ(weft_task_group(task), group);
      EXPECT_EQ(weft_task_priority(task), priority);
      return WEFT_OK;
    }));
  };
  weft_flow *flow = expect(weft_flow_schedule(other, WEFT_PRIORITY_LOW), other, WEFT_PRIORITY_LOW);
  flow = expect(weft_flow_schedule_from(host, flow), host, WEFT_PRIORITY_LOW);
  flow = weft_flow_sequence(flow, weft_flow_schedule(other, WEFT_PRIORITY_HIGH));
  flow = expect(flow, other, WEFT_PRIORITY_HIGH);
  EXPECT_EQ(Wait(weft_flow_copy(flow)), "()");
  EXPECT_EQ(WaitInScope(flow, {}), "()");
  EXPECT_EQ(calls, 6);
}

TEST_P(Flow, AnotherRuntimeIsRefused) {
  weft_runtime *second = nullptr;
  const weft_runtime_options options = {.host = {.workers = 1}};
  ASSERT_OK(weft_runtime_create(&options, &second));
  EXPECT_SAYS(Wait(weft_flow_starts_on(weft_runtime_host(second), Just(1))), "another runtime");
  weft_flow *split = weft_flow_split(Just(1));
  EXPECT_EQ(Wait(weft_flow_copy(split), weft_runtime_host(second)), "(1)");
  EXPECT_SAYS(Wait(split), "two runtimes");
  EXPECT_OK(weft_runtime_destroy(second));
}

TEST_P(Flow, WhenAllJoinsValuesInOrder) {
  EXPECT_EQ(Wait(All({})), "()");
  EXPECT_EQ(Wait(All({Just(1), weft_flow_just(nullptr), All({Just(2), Just(3)})})), "(1 2 3)");
  std::vector<weft_flow *> nine(WEFT_MAX_VALUES + 1);
  for (weft_flow *&branch : nine) branch = Just(0);
  EXPECT_SAYS(Wait(All(nine)), "more than WEFT_MAX_VALUES");
}

TEST_P(Flow, TheFirstErrorStopsTheSiblingsAndIsTheResult) {
  const auto fail_too = [this](weft_task *, weft_values &) {
    calls++;
    return weft_fail(WEFT_FAILED, 0, "later");
  };
  weft_flow *endless = weft_flow_repeat_n(Just(0), SIZE_MAX);
  EXPECT_EQ(
      Wait(All({Then(Stuck(), fail_too, weft_flow_upon_stopped), endless, OnceBegun(&kBoom)})),
      "boom");
  EXPECT_EQ(calls, 1);
}

TEST_P(Flow, EveryBranchGetsToHandleAStopAndAnErrorOutranksIt) {
  weft_flow *handled = Counted(Stuck(), weft_flow_upon_stopped);
  EXPECT_EQ(Wait(All({weft_flow_just_stopped(), handled})), "stopped");
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(Wait(All({weft_flow_just_stopped(), weft_flow_just_error(&kBoom)})), "boom");
}

TEST_P(Flow, ATimeoutIsARequestToStop) {
  weft_flow *flow = Counted(Counted(Stuck(), weft_flow_upon_stopped));
  WaitInScope(flow, {.timeout = WEFT_MILLISECOND});
  EXPECT_EQ(calls, 1);
}

TEST_P(Flow, ASplitRunsOnceAndOnlyIfItIsNeeded) {
  weft_flow_drop(weft_flow_split(Counted(Just(1))));
  const auto nap = [](weft_task *task, weft_values &) {
    return weft_sleep(task, WEFT_MILLISECOND);
  };
  weft_flow *split = weft_flow_split(Counted(Then(Just(3), nap)));
  std::vector<std::jthread> threads(3);
  for (std::jthread &thread : threads)
    thread = std::jthread(
        [&] { EXPECT_EQ(Wait(All({weft_flow_copy(split), weft_flow_copy(split)})), "(3 3)"); });
  threads.clear();
  EXPECT_EQ(Wait(weft_flow_repeat_n(split, 2)), "(3)");
  EXPECT_EQ(calls, 1);
}

TEST_P(Flow, RepeatStopsAtTheFirstError) {
  const auto fail_third = [this](weft_task *, weft_values &) {
    return calls == 3 ? &kBoom : WEFT_OK;
  };
  EXPECT_EQ(Wait(weft_flow_repeat_n(Counted(Just(1)), 0)), "()");
  EXPECT_EQ(Wait(weft_flow_repeat_n(Then(Counted(Just(1)), fail_third), 9)), "boom");
  EXPECT_EQ(calls, 3);
}

TEST_P(Flow, EnsureStartedStartsAtOnceAndDroppingItAsksItToStop) {
  weft_flow *started = weft_flow_ensure_started(host, Counted(Stuck(), weft_flow_upon_stopped));
  EXPECT_EQ(Wait(OnceBegun(WEFT_OK)), "(0)");
  EXPECT_FALSE(ended);
  weft_flow_drop(started);
  weft_flow *late = weft_flow_ensure_started(host, weft_flow_just_error(&kBoom));
  Stop();
  weft_flow_drop(late);
  EXPECT_EQ(calls, 1);
  EXPECT_FALSE(weft_event_is_set(&reported));
}

TEST_P(Flow, StoppingAWaiterStopsTheStartedWorkAndWaitsForIt) {
  EXPECT_EQ(Wait(All({weft_flow_ensure_started(host, Stuck()), OnceBegun(&kBoom)})), "boom");
  EXPECT_TRUE(ended);
}

TEST_P(Flow, ADetachedErrorGoesToTheHandler) {
  EXPECT_OK(weft_flow_start_detached(host, weft_flow_just_stopped()));
  EXPECT_OK(weft_flow_start_detached(host, weft_flow_just_error(&kBoom)));
  EXPECT_OK(weft_runtime_shutdown(runtime, WEFT_FOREVER, nullptr));
  EXPECT_EQ(weft_status_code(weft_flow_start_detached(host, Counted(Just(1)))), WEFT_CLOSED);
  Stop();
  EXPECT_EQ(weft_event_wait(nullptr, &reported, WEFT_NO_WAIT), &kBoom);
  EXPECT_EQ(calls, 0);
}

}  // namespace
