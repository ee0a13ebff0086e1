// Wide fans of device work cost each later branch or consumer a constant.
#include <weft/simulator.h>

#include "tests/flow/device_fixture.h"

namespace {

std::atomic<size_t> uses;  // of a completion, by a flow

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
decltype(weft_completion_wait) __real_weft_completion_wait;
decltype(weft_stream_after) __real_weft_stream_after;

weft_status __wrap_weft_completion_wait(weft_task *task, weft_completion completion) {
  uses++;
  return __real_weft_completion_wait(task, completion);
}

weft_status __wrap_weft_stream_after(const weft_stream *stream, weft_completion completion) {
  uses++;
  return __real_weft_stream_after(stream, completion);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace {

class WideFan : public DeviceFixture {
 protected:
  static constexpr size_t kWidth = 200;

  void SetUp() override {
    weft_simulator_reset(2);
    StartDevices({.host = {.workers = 2}}, 4);
    uses = 0;
  }

  static weft_flow *Fan(const std::function<weft_flow *(size_t)> &branch) {
    std::vector<weft_flow *> branches(kWidth);
    for (size_t i = 0; i < kWidth; i++) branches[i] = branch(i);
    return All(branches);
  }

  // Each branch sets a cell of its own, on either device.
  weft_flow *DeviceFan() {
    return Fan([this](size_t i) {
      const uint64_t *cell = cells + i;
      const weft_bulk bulk = {1, &increment_kernel, WEFT_ARGUMENT(cell)};
      return weft_flow_bulk_kernel(weft_flow_schedule(i % 2 ? gpu : second_gpu, {}), &bulk);
    });
  }

  weft_flow *Checked(weft_flow *flow) {
    return Then(flow, [this](weft_task *, weft_values &) {
      calls += std::count(cells, cells + kWidth, 1) == kWidth;
      return WEFT_OK;
    });
  }

  void ExpectLinear(weft_flow *flow) {
    EXPECT_EQ(Wait(flow), "()");
    EXPECT_EQ(calls, kWidth);
    EXPECT_GE(uses, kWidth);
    EXPECT_LT(uses, 8 * kWidth);
  }
};

TEST_F(WideFan, CostsEachHostBranchAfterItOneWait) {
  weft_flow *hosts = Fan([this](size_t) { return Checked(weft_flow_just(nullptr)); });
  ExpectLinear(weft_flow_sequence(DeviceFan(), hosts));
}

TEST_F(WideFan, CostsEachConsumerOfItsSplitOneWait) {
  weft_flow *split = weft_flow_split(DeviceFan());
  weft_flow *consumers = Fan([&](size_t i) {
    weft_flow *flow = weft_flow_copy(split);
    return Checked(i % 2 ? flow : Increment(weft_flow_continues_on(flow, gpu), 0));
  });
  weft_flow_drop(split);
  ExpectLinear(consumers);
}

TEST_F(WideFan, NeedsNoneOfTheProgramsStreamsOnceItIsEnqueued) {
  const auto take_the_only_stream = [](weft_task *task, void *arg,
                                       const weft_stream *) -> weft_status {
    auto *held = static_cast<weft_stream *>(arg);
    WEFT_TRY(weft_stream_acquire(task, WEFT_PRIORITY_NORMAL, WEFT_FOREVER, held));
    return weft_lease_detach(&held->lease);
  };
  Stop();
  StartDevices({.host = {.workers = 2}}, 1);
  weft_stream held{};
  weft_flow *last = weft_flow_schedule(gpu, WEFT_PRIORITY_HIGH);
  last = weft_flow_enqueue(last, take_the_only_stream, &held);
  std::vector<weft_flow *> branches(16);
  for (weft_flow *&branch : branches)
    branch = Increment(weft_flow_schedule(gpu, WEFT_PRIORITY_LOW));
  branches.push_back(last);
  weft_flow *hosts = All({Counted(weft_flow_just(nullptr)), Counted(weft_flow_just(nullptr))});
  EXPECT_EQ(Wait(weft_flow_sequence(All(branches), hosts)), "()");
  EXPECT_EQ(cells[0], 16);
  EXPECT_OK(weft_lease_release(nullptr, held.lease));
}

}  // namespace
