// Devices and drivers that lack something, or break in rare ways.
#include <weft/blas_lease.h>
#include <weft/simulator.h>

#include "tests/cuda/fixture.h"

namespace {

TEST(Hardware, AnUnusableDriverIsUnavailable) {
  for (const int code : {3, 802, 804}) {
    weft_simulator_reset(1);
    weft_runtime *runtime = nullptr;
    EXPECT_OK(weft_runtime_create(nullptr, &runtime));
    weft_simulator_fail_call("cudaGetDeviceCount", 1, static_cast<cudaError_t>(code));
    const weft_status status = weft_cuda_enrol(runtime, nullptr);
    EXPECT_ERROR(status, WEFT_UNAVAILABLE, "cudaGetDeviceCount");
    EXPECT_EQ(status ? status->native : 0, code);
    EXPECT_OK(weft_runtime_destroy(runtime));
  }
}

TEST(Hardware, UncorrectableErrorsFailTheWorkThatFollows) {
  for (const cudaError_t error : {cudaErrorECCUncorrectable, cudaErrorNvlinkUncorrectable}) {
    const Rig rig({2});
    uint64_t *word = rig.Words();
    const Body chain = [&](weft_task *task) {
      weft_stream stream;
      weft_completion before;
      weft_simulator_set_paused(0, true);
      WEFT_TRY(Acquire(task, &stream));
      WEFT_TRY(Append(stream, word, 1));
      WEFT_TRY(weft_stream_leave(&stream, &before));
      WEFT_TRY(weft_device_move(task, rig.device(1)));
      WEFT_TRY(Acquire(task, &stream));
      WEFT_TRY(weft_stream_after(&stream, before));
      weft_simulator_fault_device(0, error);
      return weft_stream_finish(task, &stream);
    };
    EXPECT_ERROR(rig.OnDevice(0, chain), WEFT_DEVICE, "device 0 has faulted");
    EXPECT_OK(weft_device_fault(rig.device(1)));
  }
}

TEST(Hardware, EnrolmentSurvivesPeerConnectionsRunningOut) {
  weft_simulator_reset(4);
  weft_simulator_set_peer_limit(1);
  weft_runtime *runtime = nullptr;
  EXPECT_OK(weft_runtime_create(nullptr, &runtime));
  EXPECT_OK(weft_cuda_enrol(runtime, nullptr));
  ASSERT_EQ(weft_device_count(runtime), 4);
  int number = 7;
  void *from = &number;
  for (int i = 0; i < 4; i++) {
    weft_stream stream;
    void *to = nullptr;
    EXPECT_OK(weft_device_push(weft_device_at(runtime, i)));
    EXPECT_OK(Acquire(nullptr, &stream));
    EXPECT_OK(weft_memory_alloc(nullptr, &stream, WEFT_MEMORY_DEVICE, sizeof number, &to));
    EXPECT_OK(weft_memory_copy(&stream, to, from, sizeof number));
    EXPECT_OK(weft_stream_finish(nullptr, &stream));
    EXPECT_OK(weft_device_pop());
    from = to;
  }
  EXPECT_EQ(from ? *static_cast<int *>(from) : 0, 7);
  EXPECT_EQ(weft_simulator_call_count("cudaMemPoolSetAccess"), 4);
  EXPECT_OK(weft_runtime_destroy(runtime));
}

weft_status FreeAfterUse(weft_task *task, weft_memory_kind kind, uint64_t *total) {
  weft_blas_lease lease;
  void *data = nullptr;
  WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
  WEFT_TRY(weft_memory_alloc(task, &lease.stream, kind, 8, &data));
  auto *word = static_cast<uint64_t *>(data);
  WEFT_TRY(Mix(lease.stream, word, {.scale = 0, .add = 5}));
  WEFT_TRY(Mix(lease.stream, total, {.plus = word}));
  WEFT_TRY(weft_memory_free(&lease.stream, data));
  return weft_blas_finish(task, &lease);
}

TEST_P(Devices, WorkWithNoMemoryPools) {
  const Rig rig(GetParam());
  weft_simulator_set_memory_pools(0, false);
  uint64_t *totals = rig.Words(10000);
  const Body work = [&](weft_task *task) {
    for (const auto kind : {WEFT_MEMORY_DEVICE, WEFT_MEMORY_PINNED, WEFT_MEMORY_MANAGED})
      WEFT_TRY(FreeAfterUse(task, kind, totals));
    weft_buffer *buffer = nullptr;
    EXPECT_ERROR(weft_buffer_create(task, WEFT_MEMORY_DEVICE, size_t{1} << 42, &buffer),
                 WEFT_NO_MEMORY, "cudaMalloc");
    WEFT_TRY(weft_buffer_create(task, WEFT_MEMORY_DEVICE, 8, &buffer));
    WEFT_TRY(weft_buffer_destroy(task, buffer));
    weft_flow *sum = weft_flow_reduce(weft_flow_just(nullptr), totals, 10000, WEFT_U64, WEFT_SUM);
    const std::vector<weft_flow *> both = {weft_flow_repeat_n(weft_flow_copy(sum), 80), sum};
    weft_values sums;
    WEFT_TRY(weft_flow_sync_wait(task, nullptr, weft_flow_when_all(both.data(), 2), &sums));
    EXPECT_EQ(sums.at[0].u64 + sums.at[1].u64, 30);
    return weft_memory_trim(task, rig.device(0));
  };
  EXPECT_OK(rig.OnDevice(0, work));
  EXPECT_EQ(weft_simulator_device_usage(0).memory_pools, 0);
}

TEST(Hardware, MemoryWithNoPoolIsFreedFromAnotherDeviceAndAfterAFault) {
  const Rig rig({2});
  weft_simulator_set_memory_pools(0, false);
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    void *first = nullptr;
    void *second = nullptr;
    weft_stream stream;
    WEFT_TRY(weft_memory_alloc(task, nullptr, WEFT_MEMORY_DEVICE, 8, &first));
    WEFT_TRY(weft_memory_alloc(task, nullptr, WEFT_MEMORY_DEVICE, 8, &second));
    WEFT_TRY(weft_device_move(task, rig.device(1)));
    WEFT_TRY(Acquire(task, &stream));
    WEFT_TRY(Append(stream, static_cast<uint64_t *>(first), 1));
    WEFT_TRY(weft_memory_free(&stream, first));
    EXPECT_EQ(weft_simulator_device_usage(1).kernels_run, 1);
    WEFT_TRY(weft_stream_finish(task, &stream));
    WEFT_TRY(weft_device_move(task, rig.device(0)));
    weft_simulator_fault_device(0, cudaErrorIllegalAddress);
    EXPECT_ERROR(weft_memory_free(nullptr, second), WEFT_DEVICE, "IllegalAddress");
    return WEFT_OK;
  }));
  EXPECT_EQ(weft_memory_used(rig.device(0)), 0);
}

TEST(Hardware, APoolThatCudaRefusesIsDoneWithout) {
  const Rig rig({1});
  uint64_t *total = rig.Words();
  weft_simulator_fail_call("cudaMemPoolCreate", 1, cudaErrorNotSupported);
  EXPECT_OK(
      rig.OnDevice(0, [&](weft_task *t) { return FreeAfterUse(t, WEFT_MEMORY_DEVICE, total); }));
  EXPECT_FALSE(weft_simulator_failure_armed());
  EXPECT_EQ(*total, 5);
}

}  // namespace
