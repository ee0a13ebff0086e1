// What only the simulator can show: missing hardware, contexts, counts of calls and ranges.
#include <nvtx3/nvToolsExt.h>
#include <weft/blas_lease.h>
#include <weft/blas_simulator.h>

#include <array>
#include <atomic>

#include "tests/cuda/fixture.h"
#include "tests/cuda/machine.h"

namespace {

TEST(Simulated, WithNoDriverOrDeviceTheHostStillWorks) {
  for (const int devices : {int{WEFT_SIMULATOR_NO_DRIVER}, 0}) {
    weft_simulator_reset(devices);
    weft_runtime *runtime = nullptr;
    EXPECT_OK(weft_runtime_create(nullptr, &runtime));
    EXPECT_ERROR(weft_cuda_enrol(runtime, nullptr), WEFT_UNAVAILABLE,
                 devices ? "no CUDA driver" : "cudaErrorNoDevice");
    const weft_fn yield = [](weft_task *task, void *) { return weft_yield(task); };
    EXPECT_OK(weft_run(runtime, yield, nullptr, nullptr));
    EXPECT_OK(weft_runtime_destroy(runtime));
  }
}

TEST(Simulated, ADeviceThatIsNotEnrolledGetsNoContext) {
  const int only = 1;
  for (const auto schedule : {WEFT_SCHEDULE_PARALLEL, WEFT_SCHEDULE_FIFO}) {
    Rig rig({2, schedule}, {.devices = &only, .device_count = 1});
    uint64_t *word = rig.Words();
    weft_blas_lease lease;
    EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) {
      WEFT_TRY(weft_blas_acquire(task, WEFT_NO_WAIT, &lease));
      WEFT_TRY(weft_lease_detach(&lease.stream.lease));
      return Append(lease.stream, word, 1);
    }));
    void *data = nullptr;
    EXPECT_OK(weft_memory_alloc(nullptr, &lease.stream, WEFT_MEMORY_MANAGED, 8, &data));
    EXPECT_OK(weft_memory_copy(&lease.stream, data, word, 8));
    EXPECT_OK(weft_blas_finish(nullptr, &lease));
    EXPECT_OK(weft_memory_trim(nullptr, rig.device(0)));
    rig.Destroy();
    EXPECT_EQ(weft_simulator_current_device(), -1);
    EXPECT_FALSE(weft_simulator_device_usage(0).has_context);
  }
}

TEST(Simulated, AnOutsideThreadGetsItsOwnContextBack) {
  const Rig rig({8});
  EXPECT_EQ(cudaSetDevice(5), cudaSuccess);
  EXPECT_OK(rig.OnDevice(2, [](weft_task *) { return WEFT_OK; }));
  EXPECT_EQ(weft_simulator_current_device(), 5);
}

TEST(Simulated, ATaskOlderThanTheDevicesCannotSelectOne) {
  weft_simulator_reset(1);
  weft_runtime *runtime = nullptr;
  EXPECT_OK(weft_runtime_create(nullptr, &runtime));
  const weft_fn enrol_and_push = [](weft_task *task, void *) {
    WEFT_TRY(weft_cuda_enrol(weft_task_runtime(task), nullptr));
    return weft_device_push(weft_device_default(weft_task_runtime(task)));
  };
  EXPECT_ERROR(weft_run(runtime, enrol_and_push, nullptr, nullptr), WEFT_INVALID, "started before");
  EXPECT_OK(weft_runtime_destroy(runtime));
}

TEST(Simulated, PeerAccessIsOnWhereItExists) {
  const Rig rig({2});
  EXPECT_EQ(weft_simulator_call_count("cudaDeviceEnablePeerAccess"), 2);
  weft_runtime *second = nullptr;
  for (const bool capable : {true, false}) {
    weft_simulator_set_peer_capable(capable);
    EXPECT_OK(weft_runtime_create(nullptr, &second));
    EXPECT_OK(weft_cuda_enrol(second, nullptr));
    const uint64_t before = weft_simulator_call_count("cudaMemPoolSetAccess");
    void *data = nullptr;
    EXPECT_OK(weft_device_push(weft_device_default(second)));
    EXPECT_OK(weft_memory_alloc(nullptr, nullptr, WEFT_MEMORY_DEVICE, 8, &data));
    EXPECT_OK(weft_device_pop());
    EXPECT_EQ(weft_simulator_call_count("cudaMemPoolSetAccess") - before, capable ? 1 : 0);
    EXPECT_OK(weft_runtime_destroy(second));
  }
}

TEST(Simulated, ACublasLeaseGetsItsWorkspaceBack) {
  const Rig rig({1}, {.handles = 1});
  EXPECT_OK(rig.OnDevice(0, [](weft_task *task) -> weft_status {
    for (int i = 0; i < 2; i++) {
      weft_blas_lease lease;
      WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
      size_t bytes = 0;
      EXPECT_NE(weft_simulator_blas_workspace(lease.handle, &bytes), nullptr);
      EXPECT_EQ(bytes, 32 << 20);
      WEFT_TRY(weft_cublas(cublasSetStream(lease.handle, nullptr)));
      WEFT_TRY(weft_blas_release(task, &lease));
    }
    return WEFT_OK;
  }));
}

TEST(Simulated, LeasesCreateNoEventsOrStreamsOnceWarm) {
  const Rig rig({1}, {.streams = 4});
  const Body work = [](weft_task *task) {
    weft_stream stream;
    return Acquire(task, &stream);
  };
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    for (int i = 0; i < 1000; i++) WEFT_TRY(Spawn(task, work));
    return WEFT_OK;
  }));
  // One event for each stream, the one that the poller has in hand, and the batches'.
  EXPECT_LE(weft_simulator_call_count("cudaEventCreateWithFlags"), 4 + 2);
  EXPECT_LE(weft_simulator_call_count("cudaStreamCreateWithPriority"), 4);
}

TEST(Simulated, WorkThatFollowsAFaultedDeviceFailsAndOtherWorkDoesNot) {
  const Rig rig({8});
  Gate gate(rig);
  uint64_t *words = rig.Words(2);
  const Body chain = [&](weft_task *task) -> weft_status {
    weft_completion before = {};
    for (int i = 1; i <= 3; i++) {
      weft_stream stream;
      WEFT_TRY(weft_device_move(task, rig.device(i)));
      WEFT_TRY(Acquire(task, &stream));
      WEFT_TRY(i == 1 ? gate.Block(stream) : weft_stream_after(&stream, before));
      WEFT_TRY(Append(stream, i == 1 ? nullptr : words, 1));
      WEFT_TRY(weft_stream_leave(&stream, &before));
    }
    gate.Open();
    return weft_completion_wait(task, before);
  };
  EXPECT_ERROR(rig.OnHost(chain), WEFT_DEVICE, "device 1 has faulted");
  EXPECT_OK(rig.OnDevice(3, [&](weft_task *task) {
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    return Append(stream, words + 1, 1);
  }));
  EXPECT_EQ(words[1], 1);
}

// The open ranges that the profiler below has seen on this thread.
thread_local std::vector<std::string> ranges;

__attribute__((noinline)) std::vector<std::string> Ranges() {
  return ranges;
}

int Attach(NvtxGetExportTableFunc_t find_table) {
  const auto *callbacks =
      static_cast<const NvtxExportTableCallbacks *>(find_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
  *table[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(+[](const char *name) {
    ranges.emplace_back(name);
    return 0;
  });
  *table[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(+[] {
    ranges.pop_back();
    return 0;
  });
  return 1;
}

// NVTX looks for a profiler once, at the first enrolment.
__attribute__((constructor)) void OfferProfiler() {
  InitializeInjectionNvtx2_fnptr = Attach;
}

TEST(Simulated, AProfilerSeesARangeWhileANamedTaskRuns) {
  const Rig rig({2});
  const Body work = [&](weft_task *task) -> weft_status {
    EXPECT_EQ(Ranges(), std::vector<std::string>{"named"});
    WEFT_TRY(weft_device_move(task, rig.device(1)));
    EXPECT_EQ(Ranges(), std::vector<std::string>{"named"});
    return WEFT_OK;
  };
  EXPECT_OK(rig.OnDevice(0, work, {.name = "named"}));
  EXPECT_TRUE(Ranges().empty());
}

}  // namespace
