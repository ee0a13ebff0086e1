// What only the simulator offers: several devices, schedules, faults on demand and usage figures.
#include <weft/blas_simulator.h>
#include <weft/simulator.h>

#include <set>
#include <thread>

#include "tests/simulator/fixture.h"

namespace {

class Control : public CudaFixture {
 protected:
  void SetUp() override {
    weft_simulator_reset(3);
    CudaFixture::SetUp();
  }

  // The order in which two streams of two launches each ran.
  int RunOrder(weft_simulator_schedule schedule, uint64_t seed) {
    weft_simulator_set_schedule(schedule, seed);
    *number = 0;
    for (int digit = 1; digit <= 4; digit++) EXPECT_OK(Append(digit <= 2 ? first : second, digit));
    EXPECT_EQ(*number, 0);
    EXPECT_OK(cudaDeviceSynchronize());
    return *number;
  }
};

TEST_F(Control, ASeedFixesTheOrderAndSeedsReachEveryLegalOne) {
  EXPECT_EQ(RunOrder(WEFT_SIMULATOR_FIFO, 0), 1234);
  EXPECT_EQ(RunOrder(WEFT_SIMULATOR_LIFO, 0), 3412);
  std::set<int> orders;
  for (uint64_t seed = 0; seed < 100; seed++) {
    const int order = RunOrder(WEFT_SIMULATOR_RANDOM, seed);
    EXPECT_EQ(RunOrder(WEFT_SIMULATOR_RANDOM, seed), order);
    orders.insert(order);
  }
  EXPECT_EQ(orders, (std::set{1234, 1324, 1342, 3124, 3142, 3412}));
}

TEST_F(Control, TheEnvironmentChoosesTheScheduleAndQueriesAdvanceIt) {
  TearDown();
  setenv("WEFT_SCHEDULE", "random:7", 1);
  SetUp();
  unsetenv("WEFT_SCHEDULE");
  EXPECT_OK(Append(first, 1));
  EXPECT_OK(Append(first, 2));
  EXPECT_CODE(cudaStreamQuery(first), cudaErrorNotReady);
  EXPECT_EQ(*number, 1);
  EXPECT_OK(cudaStreamQuery(first));
}

TEST_F(Control, UrgentStreamsGoFirst) {
  weft_simulator_set_schedule(WEFT_SIMULATOR_FIFO, 0);
  cudaStream_t urgent = nullptr;
  EXPECT_OK(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, -1));
  EXPECT_OK(Append(first, 2));
  EXPECT_OK(Append(urgent, 1));
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(*number, 12);
}

TEST_F(Control, DevicesKeepTheirOwnStreamsEventsAndContexts) {
  cudaStream_t remote = nullptr;
  EXPECT_OK(cudaSetDevice(1));
  EXPECT_OK(cudaStreamCreate(&remote));
  EXPECT_CODE(Append(first, 9), cudaErrorInvalidResourceHandle);
  EXPECT_CODE(cudaEventRecord(event, remote), cudaErrorInvalidResourceHandle);
  weft_simulator_set_paused(0, true);
  EXPECT_OK(cudaMemsetAsync(number, 1, 1, first));
  Order(first, remote);
  EXPECT_OK(Append(remote, 2));
  EXPECT_CODE(cudaStreamQuery(remote), cudaErrorNotReady);
  weft_simulator_set_paused(0, false);
  EXPECT_OK(cudaStreamSynchronize(remote));
  EXPECT_EQ(*number, 12);
  EXPECT_FALSE(weft_simulator_device_usage(2).has_context);
  EXPECT_OK(cudaDeviceEnablePeerAccess(2, 0));
  EXPECT_CODE(cudaDeviceEnablePeerAccess(2, 0), cudaErrorPeerAccessAlreadyEnabled);
  EXPECT_TRUE(weft_simulator_device_usage(2).has_context);
  EXPECT_OK(DRIVER(cuCtxSetCurrent)(nullptr));
  EXPECT_EQ(weft_simulator_current_device(), -1);
}

TEST_F(Control, AFaultDropsItsDevicesWorkAndSparesTheOthers) {
  weft_simulator_set_paused(0, true);
  EXPECT_OK(Append(first, 9));
  std::thread waiter([&] { EXPECT_CODE(cudaStreamSynchronize(first), cudaErrorLaunchFailure); });
  weft_simulator_fault_device(0, cudaErrorLaunchFailure);
  waiter.join();
  EXPECT_OK(cudaSetDevice(1));
  EXPECT_OK(Append(nullptr, 1));
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(*number, 1);
}

TEST_F(Control, TheChosenCallFailsOnceAndDoesNothing) {
  weft_simulator_fail_call("cudaLaunchKernel", 2, cudaErrorLaunchOutOfResources);
  EXPECT_OK(Append(first, 1));
  EXPECT_TRUE(weft_simulator_failure_armed());
  EXPECT_CODE(Append(first, 2), cudaErrorLaunchOutOfResources);
  EXPECT_OK(Append(first, 3));
  EXPECT_OK(cudaStreamSynchronize(first));
  EXPECT_EQ(*number, 13);
  EXPECT_EQ(weft_simulator_call_count("cudaLaunchKernel"), 3);

  cublasHandle_t handle = nullptr;
  weft_simulator_fail_call(nullptr, 1, cudaErrorMemoryAllocation);
  EXPECT_OK(cudaFree(nullptr));
  EXPECT_CODE(cublasCreate(&handle), CUBLAS_STATUS_ALLOC_FAILED);
  EXPECT_FALSE(weft_simulator_failure_armed());
  EXPECT_EQ(weft_simulator_call_count("cublasCreate"), 1);
}

TEST_F(Control, UsageFollowsWhatIsAlive) {
  void *memory = nullptr;
  cublasHandle_t handle = nullptr;
  weft_simulator_set_memory(0, 1000);
  EXPECT_CODE(cudaMalloc(&memory, 1001), cudaErrorMemoryAllocation);
  EXPECT_OK(cudaMalloc(&memory, 1000));
  EXPECT_OK(cublasCreate(&handle));
  const weft_simulator_usage usage = weft_simulator_device_usage(0);
  EXPECT_EQ(usage.streams, 2);
  EXPECT_EQ(usage.events, 1);
  EXPECT_EQ(usage.blas_handles, 1);
  EXPECT_EQ(usage.device_bytes, 1000);
  EXPECT_OK(cublasSetWorkspace(handle, memory, 1000));
  EXPECT_EQ(weft_simulator_blas_workspace(handle, nullptr), memory);
  EXPECT_OK(cublasSetStream(handle, first));
  EXPECT_EQ(weft_simulator_blas_workspace(handle, nullptr), nullptr);
  EXPECT_OK(cudaFreeAsync(memory, first));
  EXPECT_EQ(weft_simulator_device_usage(0).device_bytes, 0);
}

#ifdef __has_feature
#if __has_feature(thread_sanitizer)
TEST(MachineDeathTest, ThreadLocalCallsHideNoRace) {
  const auto race = [] {
    static volatile int shared;
    std::atomic<bool> written = false;
    std::thread other([&] {
      shared = 1;
      cudaGetLastError();
      written.store(true, std::memory_order_relaxed);
    });
    while (!written.load(std::memory_order_relaxed)) std::this_thread::yield();
    cudaGetLastError();
    shared = shared + 1;
    other.join();
    std::exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(race(), "data race");
}
#endif
#endif

TEST(Machine, MayLackADriverOrDevices) {
  int count = -7;
  weft_simulator_reset(WEFT_SIMULATOR_NO_DRIVER);
  EXPECT_CODE(cudaGetDeviceCount(&count), cudaErrorInsufficientDriver);
  EXPECT_EQ(count, -7);
  weft_simulator_reset(0);
  EXPECT_CODE(cudaSetDevice(0), cudaErrorNoDevice);
}

}  // namespace
