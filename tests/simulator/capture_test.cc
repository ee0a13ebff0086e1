// Which calls break another thread's capture, graphs built from nodes, and what pools hold back.
#include <functional>
#include <thread>
#include <utility>

#include "tests/simulator/fixture.h"

namespace {

using Call = std::function<cudaError_t()>;
using Result = std::pair<int, int>;  // of the call, and of ending the capture

constexpr Result kSpared(0, 0);
constexpr Result kBroken(cudaErrorStreamCaptureUnsupported, cudaErrorStreamCaptureInvalidated);

class CaptureConformance : public CudaFixture {
 protected:
  Result Beside(const Call &call, cudaStreamCaptureMode caller,
                cudaStreamCaptureMode capture = cudaStreamCaptureModeGlobal) {
    cudaGraph_t graph = nullptr;
    cudaError_t error = cudaSuccess;
    EXPECT_OK(cudaStreamBeginCapture(first, capture));
    std::thread([&] {
      EXPECT_OK(cudaThreadExchangeStreamCaptureMode(&caller));
      error = call();
    }).join();
    const cudaError_t end = cudaStreamEndCapture(first, &graph);
    if (graph) cudaGraphDestroy(graph);
    return {error, end};
  }

  // The call takes effect once.
  void ExpectUnsafe(const Call &call) {
    EXPECT_EQ(Beside(call, cudaStreamCaptureModeGlobal), kBroken);
    EXPECT_EQ(Beside(call, cudaStreamCaptureModeThreadLocal), kSpared);
  }

  void ExpectSafe(const Call &call) {
    EXPECT_EQ(Beside(call, cudaStreamCaptureModeGlobal), kSpared);
  }

  cudaError_t AddDigit(cudaGraph_t graph, int digit, cudaGraphNode_t *last) {
    void *arguments[] = {static_cast<void *>(&number), &digit};
    cudaGraphNodeParams node = {cudaGraphNodeTypeKernel};
    node.kernel.func = append_digit;
    node.kernel.gridDim = node.kernel.blockDim = dim3(1);
    node.kernel.kernelParams = arguments;
    cudaGraphNode_t before = *last;
#if CUDART_VERSION < 13000
#define cudaGraphAddNode cudaGraphAddNode_v2
#endif
    return cudaGraphAddNode(last, graph, before ? &before : nullptr, nullptr, before ? 1 : 0,
                            &node);
  }

  const cudaMemPoolProps on_device = {.allocType = cudaMemAllocationTypePinned,
                                      .location = {.type = cudaMemLocationTypeDevice}};
  cudaMemPool_t pool = nullptr;
  void *data = nullptr;
  uint64_t bytes = UINT64_MAX;
};

TEST_F(CaptureConformance, PoolsAreUnsafeInGlobalMode) {
  size_t size = 0;
  ExpectUnsafe([&] { return cudaMemPoolCreate(&pool, &on_device); });
  ExpectUnsafe(
      [&] { return cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes); });
  ExpectUnsafe([&] { return cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &bytes); });
  ExpectUnsafe([&] { return cudaMallocFromPoolAsync(&data, 8, pool, second); });
  ExpectUnsafe([&] { return cudaFreeAsync(data, second); });
  ExpectUnsafe([&] { return cudaStreamSynchronize(second); });
  ExpectUnsafe([&] { return cudaMemPoolTrimTo(pool, 0); });
  ExpectUnsafe([&] { return cudaMemPoolDestroy(pool); });
  ExpectSafe([&] { return cudaMemGetInfo(&size, &size); });
}

TEST_F(CaptureConformance, AGraphOfNodesRunsInOrderAndOnlyItsExecutableIsUnsafe) {
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t last = nullptr;
  cudaGraphExec_t executable = nullptr;
  ExpectSafe([&] { return cudaGraphCreate(&graph, 0); });
  for (const int digit : {1, 2, 3}) ExpectSafe([&] { return AddDigit(graph, digit, &last); });
  ExpectUnsafe([&] { return cudaGraphInstantiate(&executable, graph, 0); });
  ExpectSafe([&] { return cudaGraphDestroy(graph); });
  for (int i = 0; i < 2; i++) ExpectSafe([&] { return cudaGraphLaunch(executable, second); });
  ExpectUnsafe([&] { return cudaGraphExecDestroy(executable); });
  EXPECT_OK(cudaStreamSynchronize(second));
  EXPECT_EQ(*number, 123123);
}

TEST_F(CaptureConformance, SomeCallsBreakACaptureInEveryMode) {
  int device = 0;
  unsigned long long id = 0;
  const cudaStreamCaptureMode relaxed = cudaStreamCaptureModeRelaxed;
  for (const auto mode : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal, relaxed})
    EXPECT_EQ(Beside(cudaDeviceSynchronize, relaxed, mode), kBroken);
  EXPECT_EQ(Beside([&] { return cudaStreamGetId(first, &id); }, relaxed), kBroken);
  EXPECT_EQ(Beside([&] { return cudaStreamGetDevice(first, &device); }, relaxed), kBroken);
  EXPECT_OK(Append(first, 1));
}

TEST_F(CaptureConformance, APoolReleasesAFreeAfterASynchronizeAndNotAQuery) {
  const auto trimmed = [&] {
    EXPECT_OK(cudaMemPoolTrimTo(pool, 0));
    EXPECT_OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &bytes));
    return bytes;
  };
  EXPECT_OK(cudaMemPoolCreate(&pool, &on_device));
  EXPECT_OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes));
  EXPECT_OK(cudaMallocFromPoolAsync(&data, 64 << 20, pool, first));
  EXPECT_OK(cudaFreeAsync(data, first));
  while (cudaStreamQuery(first) == cudaErrorNotReady) std::this_thread::yield();
  EXPECT_EQ(trimmed(), 64 << 20);
  Order(first, second);
  EXPECT_OK(cudaStreamSynchronize(second));
  EXPECT_EQ(trimmed(), 0);
  EXPECT_OK(cudaMemPoolDestroy(pool));
}

}  // namespace
