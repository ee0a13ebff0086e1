#ifndef WEFT_TESTS_SIMULATOR_FIXTURE_H_
#define WEFT_TESTS_SIMULATOR_FIXTURE_H_

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <atomic>

#include "tests/simulator/kernels.h"

// Unary plus prints the code as a number.
#define EXPECT_CODE(call, code) EXPECT_EQ(+(call), +(code))
#define EXPECT_OK(call) EXPECT_CODE(call, 0)

template <typename Function>
Function *DriverFunction(const char *name) {
  void *address = nullptr;
  EXPECT_OK(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault, nullptr));
  return reinterpret_cast<Function *>(address);
}
#define DRIVER(name) DriverFunction<decltype(name)>(#name)

// Two streams, an event, a number in pinned memory that kernels append digits to, and a gate.
class CudaFixture : public testing::Test {
 protected:
  void SetUp() override {
    EXPECT_OK(cudaSetDevice(0));
    EXPECT_OK(cudaLibraryLoadData(&library, kernels, nullptr, nullptr, 0, nullptr, nullptr, 0));
    EXPECT_OK(cudaLibraryGetKernel(&append_digit, library, "append_digit"));
    EXPECT_OK(cudaLibraryGetKernel(&wait_for, library, "wait_for"));
    // Loading a kernel on first use would wait for the kernel that holds the gate.
    cudaFuncAttributes attributes;
    EXPECT_OK(cudaFuncGetAttributes(&attributes, append_digit));
    EXPECT_OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    EXPECT_OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    EXPECT_OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    EXPECT_OK(cudaMallocHost(reinterpret_cast<void **>(&number), 2 * sizeof(int)));
    number[0] = number[1] = 0;
  }

  void TearDown() override {
    Open();
    cudaSetDevice(0);
    cudaDeviceSynchronize();
    cudaFreeHost(number);
    cudaEventDestroy(event);
    cudaStreamDestroy(first);
    cudaStreamDestroy(second);
    cudaLibraryUnload(library);
    cudaGetLastError();
  }

  cudaError_t Append(cudaStream_t stream, int digit, int *target) const {
    void *arguments[] = {static_cast<void *>(&target), &digit};
    return cudaLaunchKernel(append_digit, dim3(1), dim3(1), arguments, 0, stream);
  }
  cudaError_t Append(cudaStream_t stream, int digit) const { return Append(stream, digit, number); }

  // Holds the stream until Open.
  void Hold(cudaStream_t stream) const {
    int *gate = number + 1;
    void *arguments[] = {static_cast<void *>(&gate)};
    EXPECT_OK(cudaLaunchKernel(wait_for, dim3(1), dim3(1), arguments, 0, stream));
  }
  void Open() const { std::atomic_ref<int>(number[1]).store(1); }

  void Order(cudaStream_t earlier, cudaStream_t later) const {
    EXPECT_OK(cudaEventRecord(event, earlier));
    EXPECT_OK(cudaStreamWaitEvent(later, event, 0));
  }

  cudaLibrary_t library{};
  cudaKernel_t append_digit{};
  cudaKernel_t wait_for{};
  cudaStream_t first{};
  cudaStream_t second{};
  cudaEvent_t event{};
  int *number{};
};

#endif  // WEFT_TESTS_SIMULATOR_FIXTURE_H_
