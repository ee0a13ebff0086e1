// What only the simulator can show: that the host does not wait, and what follows a fault.
#include <weft/simulator.h>

#include "tests/flow/device_fixture.h"

namespace {

class SimulatedFlow : public DeviceFixture {
 protected:
  void SetUp() override {
    weft_simulator_reset(2);
    StartDevices({.host = {.workers = 2}}, 8);
  }

  void TearDown() override {
    Stop();
    weft_simulator_reset(2);
  }

  static weft_flow *Call(weft_flow *flow, std::function<weft_status()> &fn) {
    const auto call = [](weft_task *, void *arg, const weft_stream *) {
      return (*static_cast<std::function<weft_status()> *>(arg))();
    };
    return weft_flow_enqueue(flow, call, &fn);
  }
};

TEST_F(SimulatedFlow, DeviceStepsNeverWaitForTheDevicesAndHostStepsDo) {
  const auto pause = [](bool paused) {
    for (const int device : {0, 1}) weft_simulator_set_paused(device, paused);
    return WEFT_OK;
  };
  std::function<weft_status()> resume = [&] { return pause(false); };
  pause(true);
  weft_flow *split = weft_flow_split(Increment(weft_flow_just(nullptr), 16));
  weft_flow *sum = weft_flow_reduce(weft_flow_copy(split), cells, 16, WEFT_U64, WEFT_SUM);
  weft_flow *max = weft_flow_continues_on(split, second_gpu);
  max = weft_flow_reduce(max, cells, 16, WEFT_U64, WEFT_MAX);
  weft_flow *flow = weft_flow_then_kernel(All({sum, max}), &mix_two_kernel, WEFT_NO_ARGS);
  flow = Then(Call(Increment(flow), resume), [this](weft_task *, weft_values &) {
    EXPECT_EQ(cells[0], 2);
    return WEFT_OK;
  });
  EXPECT_EQ(Wait(flow, gpu), "(" + std::to_string(Mix(16, 1)) + ")");
}

TEST_F(SimulatedFlow, AFaultReachesTheErrorHandlerThroughAnotherDevice) {
  std::function<weft_status()> fault = [] {
    weft_simulator_fault_device(0, cudaErrorIllegalAddress);
    return WEFT_OK;
  };
  const auto native = [](weft_task *, void *, weft_status error,
                         weft_values *values) -> weft_status {
    *values = {1, {{.i64 = error->native}}};
    return WEFT_OK;
  };
  weft_simulator_set_paused(0, true);
  weft_flow *flow = Call(weft_flow_continues_on(Increment(Constant(1)), second_gpu), fault);
  flow = weft_flow_continues_on(Increment(flow), host);
  EXPECT_EQ(Wait(weft_flow_upon_error(flow, native, nullptr), gpu), "(700)");
  EXPECT_SAYS(Wait(Counted(Increment(Just(0))), gpu), "cudaErrorIllegalAddress");
  EXPECT_EQ(Wait(Constant(3), second_gpu), "(3)");
  EXPECT_EQ(calls, 0);
  ExpectMemoryReturned();
  EXPECT_FALSE(weft_event_is_set(&reported));
}

// Each branch of each later fan must see every cell of the fan before it.
TEST_F(SimulatedFlow, AFanAfterAFanWaitsOnceForEachBranch) {
  constexpr size_t kWidth = 200;
  constexpr size_t kFans = 3;
  std::function<weft_status()> resume = [] {
    for (const int device : {0, 1}) weft_simulator_set_paused(device, false);
    return WEFT_OK;
  };
  Stop();
  StartDevices({.host = {.workers = 2}}, kWidth * kFans + 1);
  std::vector<uint64_t> expected(kWidth * kFans);
  const auto stir_of = [](uint64_t *all, size_t at) {
    const size_t opposite = at / kWidth * kWidth - 1 - at % kWidth;
    return Stir{.cell = all + at, .from = {at < kWidth ? nullptr : all + opposite}};
  };
  weft_flow *flow = weft_flow_just(nullptr);
  for (size_t fan = 0; fan < kFans; fan++) {
    std::vector<weft_flow *> branches;
    for (size_t at = fan * kWidth; at < (fan + 1) * kWidth; at++) {
      Apply(stir_of(expected.data(), at), 0);
      const Stir stir = stir_of(cells, at);
      const uint64_t zero = 0;
      const weft_argument args[] = {WEFT_ARGUMENT(stir), WEFT_ARGUMENT(zero)};
      weft_flow *branch = weft_flow_schedule(at % 2 ? gpu : second_gpu, {});
      branch = weft_flow_launch(branch, &stir_plain_kernel, kOneThread, args, 2);
      branches.push_back(at % 3 ? branch : All({branch}));
    }
    flow = weft_flow_sequence(flow, All(branches));
  }
  for (const int device : {0, 1}) weft_simulator_set_paused(device, true);
  const uint64_t before = weft_simulator_call_count("cudaStreamWaitEvent");
  EXPECT_EQ(Wait(Call(flow, resume), gpu), "()");
  // Each worker may follow a whole fan before one has joined it, and the poller's batches wait too.
  EXPECT_LT(weft_simulator_call_count("cudaStreamWaitEvent") - before, 10 * kWidth * kFans);
  EXPECT_EQ(std::vector(cells, cells + expected.size()), expected);
}

TEST_F(SimulatedFlow, AFaultInOneFanFailsTheNextOnAnotherDevice) {
  std::function<weft_status()> fault = [this] {
    if (++calls == 6) weft_simulator_fault_device(0, cudaErrorIllegalAddress);
    return WEFT_OK;
  };
  Stop();
  StartDevices({.host = {.workers = 2}}, 16);
  std::vector<weft_flow *> first;
  std::vector<weft_flow *> second;
  for (int i = 0; i < 12; i++) {
    first.push_back(Increment(weft_flow_just(nullptr)));
    second.push_back(Call(weft_flow_schedule(second_gpu, {}), fault));
  }
  weft_simulator_set_paused(0, true);
  EXPECT_SAYS(Wait(weft_flow_sequence(All(first), All(second)), gpu), "cudaErrorIllegalAddress");
  EXPECT_EQ(Wait(Constant(3), second_gpu), "(3)");
}

TEST_F(SimulatedFlow, ARepeatOfKernelsIsAGraphWithNoCapture) {
  EXPECT_EQ(Wait(weft_flow_repeat_n(Increment(Just(0)), 1000), gpu), "(0)");
  EXPECT_EQ(cells[0], 1000);
  EXPECT_EQ(weft_simulator_call_count("cudaStreamBeginCapture"), 0);
  EXPECT_EQ(weft_simulator_call_count("cudaGraphLaunch"), 998 / 32);
}

TEST_F(SimulatedFlow, EachCudaCallMayFail) {
  int failures = 0;
  int recoveries = 0;  // a graph that cannot be built is done without
  for (uint64_t nth = 1;; nth++) {
    weft_flow *body = weft_flow_reduce(Increment(Just(0)), cells, 16, WEFT_U64, WEFT_MAX);
    weft_flow *flow =
        All({weft_flow_repeat_n(body, 70), weft_flow_starts_on(second_gpu, Constant(2))});
    cells[0] = 0;
    weft_simulator_fail_call(nullptr, nth, cudaErrorMemoryAllocation);
    const std::string outcome = Wait(flow, gpu);
    const bool reached = !weft_simulator_failure_armed();
    weft_simulator_fail_call(nullptr, 0, cudaSuccess);
    if (outcome != "(70 2)") {
      ASSERT_TRUE(reached) << outcome;
      EXPECT_SAYS(outcome, "emory");
      failures++;
    } else if (reached) {
      recoveries++;
    }
    ExpectMemoryReturned();
    EXPECT_EQ(weft_simulator_device_usage(0).graphs, 0);
    if (!reached) break;
  }
  EXPECT_GT(failures, 15);
  EXPECT_GE(recoveries, 32);
}

}  // namespace
