#ifndef WEFT_TESTS_BLAS_CAPTURE_H_
#define WEFT_TESTS_BLAS_CAPTURE_H_

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <functional>
#include <thread>

// Runs `body` on a new thread, and expects a capture in global mode on this one to survive it.
inline void WhileAnotherThreadCaptures(const std::function<void()> &body) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
  std::thread(body).join();
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
  EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
  EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
}

#endif  // WEFT_TESTS_BLAS_CAPTURE_H_
