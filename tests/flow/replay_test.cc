// Repeats beside a thread that synchronizes the device, which breaks every capture.
#include <thread>

#include "tests/flow/device_fixture.h"

namespace {

class Replay : public DeviceFixture {
 protected:
  void SetUp() override { StartDevices({.host = {.workers = 2}}, 1); }

  void TearDown() override {
    ExpectMemoryReturned();
    Stop();
  }

  // Counts the captures that it finds itself in, and has another thread break each.
  weft_flow *Disturbed(weft_flow *flow) {
    const auto disturb = [](void *arg, const weft_stream *stream) -> weft_status {
      auto *test = static_cast<Replay *>(arg);
      cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
      WEFT_TRY(weft_cuda(cudaStreamIsCapturing(stream->cuda, &capture)));
      if (capture == cudaStreamCaptureStatusNone)
        return ++test->calls == test->failing_call ? &kBoom : WEFT_OK;
      test->captures++;
      std::thread([] { EXPECT_NE(cudaDeviceSynchronize(), cudaSuccess); }).join();
      return WEFT_OK;
    };
    return weft_flow_enqueue_fixed(flow, disturb, this);
  }

  weft_flow *Sum(weft_flow *flow) {
    return weft_flow_reduce(flow, cells, kMinCells, WEFT_U64, WEFT_SUM);
  }

  int captures = 0;
  int failing_call = 0;
};

TEST_F(Replay, KernelsNeedNoCaptureSoNeitherSideFails) {
  const std::jthread other([](const std::stop_token &stop) {
    while (!stop.stop_requested()) {
      ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
      std::this_thread::yield();
    }
  });
  const Stir stir = {.cell = cells + 1};
  uint64_t expected = 0;
  for (int i = 1; i <= 30; i++) {
    const uint64_t zero = 0;
    const weft_argument args[] = {WEFT_ARGUMENT(stir), WEFT_ARGUMENT(zero)};
    weft_flow *body = weft_flow_launch(Increment(Just(0)), &stir_plain_kernel, kOneThread, args, 2);
    body = weft_flow_reduce(body, cells, 1, WEFT_U64, WEFT_SUM);
    EXPECT_EQ(Wait(weft_flow_repeat_n(body, 60), gpu), "(" + std::to_string(i * 60) + ")");
    for (int round = 0; round < 60; round++) Apply({.cell = &expected}, 0);
  }
  EXPECT_EQ(cells[1], expected);
}

TEST_F(Replay, GoesOnWithoutACaptureThatBreaksAndRisksNoOther) {
  EXPECT_EQ(Wait(weft_flow_repeat_n(Sum(Disturbed(Increment(Just(0)))), 700), gpu), "(700)");
  EXPECT_EQ(calls, 700);
  EXPECT_EQ(Wait(weft_flow_repeat_n(Sum(Disturbed(Increment(Just(0)))), 300), gpu), "(1000)");
  EXPECT_EQ(captures, 1);
}

TEST_F(Replay, AnErrorAfterABrokenCaptureEndsTheRepeatThere) {
  failing_call = 500;
  EXPECT_EQ(Wait(weft_flow_repeat_n(Increment(Disturbed(Just(0))), 700), gpu), "boom");
  EXPECT_EQ(cells[0], 499);
  EXPECT_EQ(captures, 1);
}

TEST_F(Replay, AnEndlessRepeatStopsAfterABrokenCapture) {
  const auto fail_later = [this](weft_task *task, weft_values &) -> weft_status {
    while (calls < 1000) WEFT_TRY(weft_sleep(task, WEFT_MILLISECOND));
    return &kBoom;
  };
  weft_flow *endless = weft_flow_repeat_n(Increment(Disturbed(Just(0))), SIZE_MAX);
  EXPECT_EQ(Wait(All({endless, Then(Just(0), fail_later)}), gpu), "boom");
  EXPECT_EQ(captures, 1);
}

}  // namespace
