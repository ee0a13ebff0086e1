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

TEST_F(SimulatedFlow, EachCudaCallMayFail) {
  int failures = 0;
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
    }
    ExpectMemoryReturned();
    EXPECT_EQ(weft_simulator_device_usage(0).graphs, 0);
    if (!reached) break;
  }
  EXPECT_GT(failures, 40);
}

}  // namespace
