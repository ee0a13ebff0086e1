// Device steps, on the simulator and on a GPU.
#include <cmath>
#include <limits>

#include "tests/flow/device_fixture.h"
#include "tools/testing/backend.h"

namespace {

class DeviceFlow : public DeviceFixture {
 protected:
  // One stream, so that a flow that waited while holding it would hang.
  void SetUp() override { StartDevices({.host = {.workers = 2}}, 1, kCells); }

  void TearDown() override {
    ExpectMemoryReturned();
    Stop();
  }

  weft_value Result(weft_flow *flow) {
    weft_values values;
    EXPECT_OK(weft_flow_sync_wait(nullptr, gpu, flow, &values));
    EXPECT_EQ(values.count, 1);
    return values.at[0];
  }

  // Small whole numbers, whose sums are exact in any order, with the extremes at the two ends.
  template <class T>
  void ExpectReductions(weft_number type, T weft_value::*member) {
    using limits = std::numeric_limits<T>;
    T *data = reinterpret_cast<T *>(cells) + 1;
    const auto reduce = [&](size_t count, weft_operator op) {
      return Result(weft_flow_reduce(Just(0), data, count, type, op)).*member;
    };
    EXPECT_EQ(reduce(0, WEFT_SUM), 0);
    EXPECT_EQ(reduce(0, WEFT_MIN), limits::has_infinity ? limits::infinity() : limits::max());
    for (const size_t count : {2U, 300U, 40001U}) {
      int64_t sum = 0;
      for (size_t i = 0; i < count; i++) data[i] = static_cast<T>(i * 7 % 11 + 1);
      data[0] = 99;
      data[count - 1] = limits::is_signed ? static_cast<T>(-5) : 0;
      for (size_t i = 0; i < count; i++) sum += static_cast<int64_t>(data[i]);
      EXPECT_EQ(reduce(count, WEFT_SUM), static_cast<T>(sum)) << type << " " << count;
      EXPECT_EQ(reduce(count, WEFT_MIN), data[count - 1]) << type << " " << count;
      EXPECT_EQ(reduce(count, WEFT_MAX), 99) << type << " " << count;
    }
  }
};

TEST_F(DeviceFlow, ReducesEveryNumberType) {
  ExpectReductions(WEFT_I8, &weft_value::i8);
  ExpectReductions(WEFT_I16, &weft_value::i16);
  ExpectReductions(WEFT_I32, &weft_value::i32);
  ExpectReductions(WEFT_I64, &weft_value::i64);
  ExpectReductions(WEFT_U8, &weft_value::u8);
  ExpectReductions(WEFT_U16, &weft_value::u16);
  ExpectReductions(WEFT_U32, &weft_value::u32);
  ExpectReductions(WEFT_U64, &weft_value::u64);
  ExpectReductions(WEFT_F32, &weft_value::f32);
  ExpectReductions(WEFT_F64, &weft_value::f64);
  const double with_nans[] = {NAN, 3, NAN};
  std::memcpy(cells, with_nans, sizeof with_nans);
  EXPECT_EQ(Result(weft_flow_reduce(Just(0), cells, 3, WEFT_F64, WEFT_MAX)).f64, 3);
}

TEST_F(DeviceFlow, ReducesWithTheUsersOperator) {
  constexpr uint32_t kCount = 100003;
  auto *peaks = reinterpret_cast<Peak *>(cells);
  for (uint32_t i = 0; i < kCount; i++) peaks[i] = {-std::abs(static_cast<float>(i) - 777), i, 1};
  const Peak none = {-INFINITY, 0, 0};
  const weft_value value =
      Result(weft_flow_reduce_kernel(Just(0), peaks, kCount, &higher_kernel, WEFT_ARGUMENT(none)));
  Peak peak{};
  std::memcpy(&peak, value.bytes, sizeof peak);
  EXPECT_EQ(peak.place, 777);
  EXPECT_EQ(peak.count, kCount);
}

TEST_F(DeviceFlow, ReductionsSideBySideKeepTheirOwnResults) {
  std::fill_n(cells, 30000, 1);
  std::vector<weft_flow *> sums;
  for (const size_t count : {10000U, 20000U, 30000U})
    sums.push_back(weft_flow_reduce(Just(0), cells, count, WEFT_U64, WEFT_SUM));
  EXPECT_EQ(Wait(All(sums), gpu), "(10000 20000 30000)");
}

TEST_F(DeviceFlow, BulkCoversEachIndexOnceOnOneDeviceOrSeveral) {
  const size_t count = kCells - 2;
  const std::array four = {devices[0], devices[1], devices[0], devices[1]};
  const weft_bulk across = {count,   &increment_kernel, WEFT_ARGUMENT(cells),
                            nullptr, four.data(),       4};
  weft_flow *flow = weft_flow_bulk_kernel(Increment(Increment(Just(0), 0), count), &across);
  EXPECT_EQ(Result(weft_flow_reduce(flow, cells, kCells, WEFT_U64, WEFT_SUM)).u64, 2 * count);
  EXPECT_EQ(Result(weft_flow_reduce(Just(0), cells, count, WEFT_U64, WEFT_MIN)).u64, 2);
}

TEST_F(DeviceFlow, BulkIndicesHave64Bits) {
  if (weft_test_simulated()) GTEST_SKIP() << "a twin takes seconds";
  const Stir stir = {cells, {}, (size_t{1} << 32) + 1};
  const weft_bulk bulk = {stir.index + 1, &stir_one_kernel, WEFT_ARGUMENT(stir)};
  EXPECT_EQ(Wait(weft_flow_bulk_kernel(Just(6), &bulk), gpu), "(6)");
  EXPECT_EQ(cells[0], 7);
}

TEST_F(DeviceFlow, AKernelThatStartsEarlySeesAllThatTheOneAheadWrote) {
  constexpr size_t kCount = 2000;
  constexpr size_t kRounds = 500;
  void *memory = nullptr;
  ASSERT_OK(weft_device_push(devices[0]));
  ASSERT_OK(
      weft_memory_alloc(nullptr, nullptr, WEFT_MEMORY_DEVICE, 2 * kCount * sizeof *cells, &memory));
  auto *left = static_cast<uint64_t *>(memory);
  uint64_t *right = left + kCount;
  const auto relay = [](weft_flow *flow, Relay args) {
    const weft_bulk bulk = {kCount, &relay_kernel, WEFT_ARGUMENT(args)};
    return weft_flow_bulk_kernel(flow, &bulk);
  };
  weft_flow *round = relay(relay(Just(0), {left, right, kCount}), {right, left, kCount});
  weft_flow *flow =
      weft_flow_sequence(relay(Just(0), {cells, left, 1}), weft_flow_repeat_n(round, kRounds));
  EXPECT_EQ(Result(weft_flow_reduce(flow, left, kCount, WEFT_U64, WEFT_MIN)).u64, 2 * kRounds + 1);
  EXPECT_OK(weft_memory_free(nullptr, memory));
  ASSERT_OK(weft_device_pop());
}

TEST_F(DeviceFlow, HandlersSeeTheErrorAndAVoidFunctionGivesZero) {
  weft_flow *flow = weft_flow_just_error(&kBoom);
  flow = weft_flow_upon_error_kernel(flow, &native_kernel, WEFT_NO_ARGS);
  EXPECT_EQ(Wait(weft_flow_then_kernel(flow, &store_kernel, WEFT_ARGUMENT(cells)), gpu), "(0)");
  EXPECT_EQ(cells[0], kBoom.native);
}

TEST_F(DeviceFlow, MistakesAreNamedBeforeAnyKernelRuns) {
  static weft_kernel absent = {test_kernels, "absent"};
  const int narrow = 0;
  const Stir stir = {cells};
  const weft_argument args[] = {WEFT_ARGUMENT(stir), WEFT_ARGUMENT(cells), WEFT_ARGUMENT(cells)};
  const weft_bulk then_as_bulk = {1, &store_kernel, WEFT_ARGUMENT(cells)};
  const weft_bulk no_devices = {1, &increment_kernel, WEFT_ARGUMENT(cells), nullptr, nullptr, 2};
  const std::pair<weft_flow *, const char *> cases[] = {
      {weft_flow_starts_on(host, Increment(Just(0))), "has no device"},
      {weft_flow_then_kernel(Just(0), nullptr, WEFT_NO_ARGS), "kernel of a flow's step is NULL"},
      {weft_flow_then_kernel(Just(0), &store_kernel, {}), "argument is empty"},
      {weft_flow_then_kernel(Just(0), &absent, WEFT_NO_ARGS), "kernel absent"},
      {weft_flow_then_kernel(Just(0), &store_kernel, WEFT_ARGUMENT(narrow)), "takes 8 bytes"},
      {weft_flow_then_kernel(Just(0), &mix_two_kernel, WEFT_NO_ARGS),
       "2 values, and the flow has 1"},
      {weft_flow_bulk_kernel(Just(1), &then_as_bulk), "the right kind of kernel"},
      {weft_flow_bulk_kernel(Just(0), &no_devices), "must list"},
      {weft_flow_launch(Just(0), &stir_plain_kernel, kOneThread, args, 3), "has 2 parameters"},
      {weft_flow_launch(Just(0), &stir_plain_kernel, kOneThread, args, 1), "has more parameters"},
      {weft_flow_launch(Just(0), &stir_plain_kernel, {dim3(0), dim3(1), 0}, args, 2), "stir_plain"},
      {weft_flow_enqueue(Just(0), nullptr, nullptr), "enqueue step is NULL"},
      {weft_flow_reduce(Just(0), nullptr, 1, WEFT_F32, WEFT_SUM), "data of a reduce step is NULL"},
      {weft_flow_reduce(Just(0), cells, 1, {}, WEFT_SUM), "needs a weft_number"},
      {weft_flow_reduce(Just(0), reinterpret_cast<char *>(cells) + 1, 1, WEFT_F32, WEFT_SUM),
       "not aligned"},
  };
  for (const auto &[flow, message] : cases) EXPECT_SAYS(Wait(flow, gpu), message);
  EXPECT_EQ(cells[0], 0);
}

TEST_F(DeviceFlow, RepeatReplaysFixedStepsAndCallsTheOthersEveryRound) {
  constexpr int kRounds = 5003;
  const auto fixed = [](void *count, const weft_stream *) -> weft_status {
    ++*static_cast<std::atomic<int> *>(count);
    return WEFT_OK;
  };
  const auto varying = [](weft_task *, void *count, const weft_stream *) -> weft_status {
    ++*static_cast<std::atomic<int> *>(count);
    return WEFT_OK;
  };
  weft_flow *body = weft_flow_enqueue_fixed(Increment(Just(0)), fixed, &calls);
  body = weft_flow_reduce(body, cells, 9000, WEFT_U64, WEFT_SUM);
  EXPECT_EQ(Result(weft_flow_repeat_n(body, kRounds)).u64, kRounds);
  EXPECT_LT(calls, 100);

  calls = 0;
  EXPECT_EQ(
      Wait(weft_flow_repeat_n(weft_flow_enqueue(Increment(Just(0)), varying, &calls), 600), gpu),
      "(0)");
  EXPECT_EQ(calls, 600);
  EXPECT_EQ(cells[0], kRounds + 600);
}

TEST_F(DeviceFlow, AFixedFunctionThatWaitsFailsAndLeavesTheStreamUsable) {
  const auto wait = [](void *, const weft_stream *stream) {
    return weft_cuda(cudaStreamSynchronize(stream->cuda));
  };
  EXPECT_SAYS(Wait(weft_flow_repeat_n(weft_flow_enqueue_fixed(Just(0), wait, nullptr), 130), gpu),
              "cudaStreamSynchronize");
  const auto park = [](void *, const weft_stream *) {
    return weft_sleep(weft_task_current(), 1000);
  };
  EXPECT_SAYS(Wait(weft_flow_repeat_n(weft_flow_enqueue_fixed(Just(0), park, nullptr), 130), gpu),
              "capturing");
  EXPECT_EQ(Result(Constant(4)).u64, 4);
}

TEST_F(DeviceFlow, AnEndlessReplayStopsWhenAskedAndItsKernelsHaveEnded) {
  const auto fail_soon = [this](weft_task *task, weft_values &) -> weft_status {
    while (calls < 3) WEFT_TRY(weft_sleep(task, WEFT_MILLISECOND));
    return &kBoom;
  };
  const auto note = [](void *count, const weft_stream *) -> weft_status {
    ++*static_cast<std::atomic<int> *>(count);
    return WEFT_OK;
  };
  weft_flow *body = weft_flow_enqueue_fixed(Increment(Just(0)), note, &calls);
  EXPECT_EQ(Wait(All({weft_flow_repeat_n(body, SIZE_MAX), Then(Just(0), fail_soon)}), gpu), "boom");
  const uint64_t at_the_end = cells[0];
  EXPECT_EQ(Result(weft_flow_reduce(Just(0), cells, 1, WEFT_U64, WEFT_SUM)).u64, at_the_end);
}

TEST_F(DeviceFlow, FarMoreBranchesThanStreamsAllFinish) {
  std::vector<weft_flow *> branches(300);
  for (size_t i = 0; i < branches.size(); i++) {
    uint64_t *cell = cells + i;
    const weft_bulk bulk = {1, &increment_kernel, WEFT_ARGUMENT(cell)};
    weft_flow *flow = weft_flow_schedule(i % 2 ? gpu : second_gpu, WEFT_PRIORITY_INHERIT);
    flow = weft_flow_continues_on(weft_flow_bulk_kernel(flow, &bulk), i % 2 ? second_gpu : gpu);
    branches[i] = weft_flow_bulk_kernel(flow, &bulk);
  }
  EXPECT_EQ(Result(weft_flow_reduce(All(branches), cells, 300, WEFT_U64, WEFT_SUM)).u64, 600);
}

}  // namespace
