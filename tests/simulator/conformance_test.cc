// Behaviour that CUDA and the simulator share. Running this on a GPU keeps the simulator honest.
#include <cublas_v2.h>

#include <array>
#include <complex>
#include <functional>
#include <thread>

#include "tests/simulator/fixture.h"

namespace {

using Conformance = CudaFixture;

TEST_F(Conformance, StreamsRunInOrderAndSideBySide) {
  Hold(first);
  EXPECT_OK(Append(first, 2));
  EXPECT_OK(Append(first, 3));
  EXPECT_OK(Append(second, 1));
  EXPECT_OK(cudaStreamSynchronize(second));
  EXPECT_CODE(cudaStreamQuery(first), cudaErrorNotReady);
  EXPECT_OK(cudaPeekAtLastError());
  Open();
  EXPECT_OK(cudaStreamSynchronize(first));
  EXPECT_EQ(*number, 123);
}

TEST_F(Conformance, AWaitKeepsTheRecordThatItSaw) {
  EXPECT_OK(cudaEventQuery(event));
  Hold(first);
  EXPECT_OK(Append(first, 1));
  Order(first, second);
  EXPECT_CODE(cudaEventQuery(event), cudaErrorNotReady);
  EXPECT_OK(cudaEventDestroy(event));
  EXPECT_OK(cudaEventCreate(&event));
  EXPECT_OK(Append(second, 2));
  EXPECT_CODE(cudaStreamQuery(second), cudaErrorNotReady);
  Open();
  EXPECT_OK(cudaStreamSynchronize(second));
  EXPECT_EQ(*number, 12);
}

TEST_F(Conformance, TheLegacyStreamOrdersBlockingStreamsOnly) {
  cudaStream_t blocking = nullptr;
  EXPECT_OK(cudaStreamCreate(&blocking));
  Hold(blocking);
  EXPECT_OK(Append(blocking, 2));
  EXPECT_OK(Append(nullptr, 3));
  EXPECT_OK(Append(blocking, 4));
  EXPECT_OK(cudaStreamDestroy(blocking));
  EXPECT_OK(Append(first, 1));
  EXPECT_OK(cudaStreamSynchronize(first));
  Open();
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(*number, 1234);
}

TEST_F(Conformance, PrioritiesAreClamped) {
  int greatest = 0;
  int priority = 0;
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaDeviceGetStreamPriorityRange(nullptr, &greatest));
  EXPECT_OK(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -100));
  EXPECT_OK(cudaStreamGetPriority(stream, &priority));
  EXPECT_LT(greatest, 0);
  EXPECT_EQ(priority, greatest);
  EXPECT_OK(cudaStreamDestroy(stream));
}

TEST_F(Conformance, TheLastErrorBelongsToItsThreadUntilRead) {
  EXPECT_CODE(cudaSetDevice(1000), cudaErrorInvalidDevice);
  std::thread([] { EXPECT_OK(cudaGetLastError()); }).join();
  EXPECT_OK(cudaStreamSynchronize(first));
  EXPECT_CODE(cudaGetLastError(), cudaErrorInvalidDevice);
  EXPECT_OK(cudaGetLastError());
}

TEST_F(Conformance, BadLaunchesAreRefusedAndHarmless) {
  int digit = 1;
  void *arguments[] = {static_cast<void *>(&number), &digit};
  auto launch = [&](dim3 grid, dim3 block, size_t shared) {
    return cudaLaunchKernel(append_digit, grid, block, arguments, shared, first);
  };
  EXPECT_CODE(launch(dim3(0), dim3(1), 0), cudaErrorInvalidValue);
  EXPECT_CODE(launch(dim3(1), dim3(2048), 0), cudaErrorInvalidValue);
  EXPECT_CODE(launch(dim3(1), dim3(1), 60000), cudaErrorInvalidValue);
  EXPECT_OK(cudaKernelSetAttributeForDevice(append_digit,
                                            cudaFuncAttributeMaxDynamicSharedMemorySize, 60000, 0));
  EXPECT_OK(launch(dim3(1), dim3(1), 60000));
  arguments[1] = nullptr;
  EXPECT_CODE(launch(dim3(1), dim3(1), 0), cudaErrorInvalidValue);
  EXPECT_OK(cudaStreamSynchronize(first));
  EXPECT_EQ(*number, 1);
  cudaKernel_t missing = nullptr;
  EXPECT_CODE(cudaLibraryGetKernel(&missing, library, "missing"), cudaErrorSymbolNotFound);
  size_t offset = 0;
  size_t size = 0;
  EXPECT_OK(cudaFuncGetParamInfo(append_digit, 1, &offset, &size));
  EXPECT_EQ(size, sizeof(int));
  EXPECT_CODE(cudaFuncGetParamInfo(append_digit, 2, &offset, &size), cudaErrorInvalidValue);
}

bool GivesAThreadAContext(const std::function<void()> &call) {
  CUcontext context = nullptr;
  auto *get_current = DRIVER(cuCtxGetCurrent);
  std::thread([&] {
    call();
    EXPECT_OK(get_current(&context));
  }).join();
  return context != nullptr;
}

TEST_F(Conformance, SomeCallsGiveAThreadAContext) {
  int value = 0;
  cudaPointerAttributes attributes;
  cudaEvent_t spare = nullptr;
  EXPECT_OK(cudaEventCreate(&spare));
  EXPECT_FALSE(GivesAThreadAContext([&] { cudaGetDevice(&value); }));
  EXPECT_FALSE(GivesAThreadAContext([&] { cudaGetLastError(); }));
  EXPECT_FALSE(
      GivesAThreadAContext([&] { cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 0); }));
  EXPECT_FALSE(GivesAThreadAContext([&] { cudaEventQuery(event); }));
  EXPECT_FALSE(GivesAThreadAContext([&] { cudaPointerGetAttributes(&attributes, number); }));
  EXPECT_FALSE(GivesAThreadAContext([&] { cudaLibraryGetKernel(&wait_for, library, "wait_for"); }));
  EXPECT_FALSE(GivesAThreadAContext([&] { cudaEventSynchronize(event); }));
  EXPECT_FALSE(GivesAThreadAContext([&] { cudaStreamGetDevice(first, &value); }));
  EXPECT_TRUE(GivesAThreadAContext([&] { cudaSetDevice(0); }));
  EXPECT_TRUE(GivesAThreadAContext([&] { cudaStreamQuery(first); }));
  EXPECT_TRUE(GivesAThreadAContext([&] { cudaStreamSynchronize(first); }));
  EXPECT_TRUE(GivesAThreadAContext([&] { cudaEventRecord(event, first); }));
  EXPECT_TRUE(GivesAThreadAContext([&] { cudaStreamWaitEvent(first, event, 0); }));
  EXPECT_TRUE(GivesAThreadAContext([&] { cudaEventDestroy(spare); }));
}

TEST_F(Conformance, StreamsWriteFlagsAndCallHostFunctions) {
  auto address = reinterpret_cast<CUdeviceptr>(number);
  EXPECT_OK(DRIVER(cuStreamWriteValue32)(first, address, 7, 0));
  EXPECT_OK(cudaLaunchHostFunc(first, [](void *data) { *static_cast<int *>(data) *= 2; }, number));
  EXPECT_OK(cudaStreamSynchronize(first));
  EXPECT_EQ(*number, 14);
  EXPECT_CODE(DRIVER(cuStreamWriteValue64)(first, address + 4, 7, 0), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(DriverFunction<void()>("cuNoSuchFunction"), nullptr);
}

TEST_F(Conformance, PageableMemoryIsDoneWithWhenACopyReturns) {
  int *device = nullptr;
  int host = 4;
  EXPECT_OK(cudaMallocAsync(reinterpret_cast<void **>(&device), sizeof host, first));
  Hold(first);
  EXPECT_OK(cudaMemcpyAsync(device, &host, sizeof host, cudaMemcpyHostToDevice, first));
  host = 0;
  Open();
  EXPECT_OK(Append(first, 2, device));
  EXPECT_OK(cudaMemcpyAsync(&host, device, sizeof host, cudaMemcpyDefault, first));
  EXPECT_EQ(host, 42);
  EXPECT_OK(cudaFreeAsync(device, first));
}

TEST_F(Conformance, MemoryCallsCheckTheirPointers) {
  void *device = nullptr;
  int host = 0;
  cudaPointerAttributes attributes;
  EXPECT_CODE(cudaMalloc(&device, size_t{1} << 50), cudaErrorMemoryAllocation);
  EXPECT_OK(cudaMalloc(&device, 256));
  EXPECT_OK(cudaPointerGetAttributes(&attributes, static_cast<char *>(device) + 255));
  EXPECT_EQ(attributes.type, cudaMemoryTypeDevice);
  EXPECT_OK(cudaPointerGetAttributes(&attributes, &host));
  EXPECT_EQ(attributes.type, cudaMemoryTypeUnregistered);
  EXPECT_CODE(cudaMemset(device, 0, 257), cudaErrorInvalidValue);
  EXPECT_CODE(cudaMemset(&host, 0, 1), cudaErrorInvalidValue);
  EXPECT_CODE(cudaMemcpy(&host, number, 1, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_CODE(cudaFree(&host), cudaErrorInvalidValue);
  EXPECT_OK(cudaFree(device));
  EXPECT_CODE(cudaFree(device), cudaErrorInvalidValue);
}

TEST_F(Conformance, PoolsCountCapAndTrim) {
  constexpr size_t kSize = 64 << 20;
  const cudaMemPoolProps props{.allocType = cudaMemAllocationTypePinned,
                               .location = {cudaMemLocationTypeDevice, 0},
                               .maxSize = kSize};
  cudaMemPool_t pool = nullptr;
  uint64_t keep = UINT64_MAX;
  EXPECT_OK(cudaMemPoolCreate(&pool, &props));
  EXPECT_OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
  auto read = [&](cudaMemPoolAttr attribute) {
    uint64_t value = 1;
    EXPECT_OK(cudaMemPoolGetAttribute(pool, attribute, &value));
    return value;
  };
  void *block = nullptr;
  void *extra = nullptr;
  EXPECT_OK(cudaMallocFromPoolAsync(&block, kSize, pool, first));
  EXPECT_CODE(cudaMallocFromPoolAsync(&extra, kSize, pool, first), cudaErrorMemoryAllocation);
  EXPECT_EQ(read(cudaMemPoolAttrUsedMemCurrent), kSize);
  EXPECT_OK(cudaFreeAsync(block, first));
  EXPECT_OK(cudaStreamSynchronize(first));
  EXPECT_EQ(read(cudaMemPoolAttrReservedMemCurrent), kSize);
  EXPECT_OK(cudaMemPoolTrimTo(pool, 0));
  EXPECT_EQ(read(cudaMemPoolAttrReservedMemCurrent), 0);
  EXPECT_OK(cudaMemPoolDestroy(pool));
}

TEST_F(Conformance, AGraphReplaysItsBranches) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  size_t nodes = 0;
  EXPECT_OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeThreadLocal));
  EXPECT_OK(Append(first, 1));
  Order(first, second);
  EXPECT_OK(Append(second, 2));
  Order(second, first);
  EXPECT_OK(Append(first, 3));
  EXPECT_OK(cudaStreamEndCapture(first, &graph));
  EXPECT_OK(cudaGraphGetNodes(graph, nullptr, &nodes));
  EXPECT_EQ(nodes, 3);
  EXPECT_OK(cudaGraphInstantiate(&exec, graph, 0));
  EXPECT_OK(cudaGraphDestroy(graph));
  EXPECT_OK(cudaGraphLaunch(exec, first));
  EXPECT_OK(cudaGraphLaunch(exec, second));
  EXPECT_OK(cudaGraphExecDestroy(exec));
  EXPECT_OK(cudaStreamSynchronize(second));
  EXPECT_EQ(*number, 123123);
}

TEST_F(Conformance, CapturesRefuseWhatTheyCannotReplay) {
  using Result = std::pair<int, int>;  // of the call, and of ending the capture
  auto capturing = [&](const std::function<cudaError_t()> &call) {
    cudaGraph_t graph = nullptr;
    EXPECT_OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeThreadLocal));
    const cudaError_t error = call();
    const cudaError_t end = cudaStreamEndCapture(first, &graph);
    if (graph) cudaGraphDestroy(graph);
    return Result(error, end);
  };
  const Result unsupported(cudaErrorStreamCaptureUnsupported, cudaErrorStreamCaptureInvalidated);
  void *memory = nullptr;
  EXPECT_OK(cudaEventRecord(event, second));
  EXPECT_OK(cudaEventSynchronize(event));
  EXPECT_EQ(capturing([&] { return cudaStreamSynchronize(first); }), unsupported);
  EXPECT_EQ(capturing([&] { return cudaStreamQuery(second); }), unsupported);
  EXPECT_EQ(capturing([&] { return cudaEventQuery(event); }), unsupported);
  EXPECT_EQ(capturing([&] { return cudaMalloc(&memory, 1); }), unsupported);
  EXPECT_EQ(capturing([&] { return cudaStreamWaitEvent(first, event, 0); }),
            Result(cudaErrorStreamCaptureIsolation, cudaErrorStreamCaptureInvalidated));
  EXPECT_EQ(capturing([&] {
              std::thread([&] { EXPECT_OK(cudaEventQuery(event)); }).join();
              return cudaSuccess;
            }),
            Result(0, 0));
  EXPECT_EQ(capturing([&] {
              Order(first, second);
              return Append(second, 1);
            }),
            Result(0, cudaErrorStreamCaptureUnjoined));
  EXPECT_CODE(cudaEventQuery(event), cudaErrorInvalidValue);
  EXPECT_CODE(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal),
              cudaErrorStreamCaptureUnsupported);
  EXPECT_EQ(*number, 0);
}

using ConformanceDeathTest = Conformance;

TEST_F(ConformanceDeathTest, AFaultSticksToItsDevice) {
  auto fault = [&] {
    Hold(first);
    EXPECT_OK(Append(first, 1, nullptr));
    EXPECT_OK(Append(first, 2));
    Open();
    cudaEvent_t fresh = nullptr;
    void *memory = nullptr;
    for (const cudaError_t error :
         {cudaStreamSynchronize(first), cudaStreamQuery(second), cudaEventQuery(event),
          Append(second, 3), cudaEventRecord(event, second), cudaEventCreate(&fresh),
          cudaMalloc(&memory, 1), cudaStreamDestroy(second), cudaGetLastError()})
      (void)fprintf(stderr, "%d ", error);
    (void)fprintf(stderr, "then %d %d", cudaSetDevice(0), *number);
    _exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(fault(), testing::ExitedWithCode(0), "^(700 ){9}then 0 0$");
}

TEST_F(Conformance, BlasFollowsItsPointerModeAndChecksShapes) {
  using Complex = std::complex<double>;
  cublasHandle_t handle = nullptr;
  cuDoubleComplex *data = nullptr;
  const std::array<Complex, 4> inputs{{{1, 2}, {3, -1}, {0, 1}, {2, 0}}};
  EXPECT_OK(cublasCreate(&handle));
  EXPECT_OK(cublasSetStream(handle, first));
  EXPECT_OK(cudaMallocAsync(reinterpret_cast<void **>(&data), 6 * sizeof *data, first));
  EXPECT_OK(cudaMemcpyAsync(data, inputs.data(), sizeof inputs, cudaMemcpyDefault, first));
  const cuDoubleComplex one{1, 0};
  const cuDoubleComplex zero{0, 0};
  auto product = [&](int lda) {
    return cublasZgemm(handle, CUBLAS_OP_C, CUBLAS_OP_N, 1, 1, 2, &one, data, lda, data + 2, 2,
                       &zero, data + 4, 1);
  };
  EXPECT_CODE(product(1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_OK(product(2));
  EXPECT_OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
  EXPECT_OK(cublasZdotc(handle, 2, data, 1, data + 2, 1, data + 5));
  EXPECT_OK(cublasZaxpy(handle, 1, data + 3, data + 5, 1, data + 4, 1));
  EXPECT_OK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST));
  double norm = 0;
  EXPECT_OK(cublasDznrm2(handle, 1, data + 4, 1, &norm));
  EXPECT_NEAR(norm, 3 * std::abs(Complex(8, 3)), 1e-12);
  // The manual asks for 256-byte alignment, which cuBLAS does not enforce.
  EXPECT_OK(cublasSetWorkspace(handle, data + 1, 16));
  EXPECT_OK(cudaFreeAsync(data, first));
  EXPECT_OK(cublasDestroy(handle));
}

}  // namespace
