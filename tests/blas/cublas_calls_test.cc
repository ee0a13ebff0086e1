// What reaches cuBLAS. The simulator's results do not depend on it, but a GPU's do.
#include <weft/blas_simulator.h>

#include <atomic>
#include <cmath>

#include "tests/blas/problem.h"

static std::atomic<bool> watching;
static std::atomic<int> calls, negative_zeros, unusual_handles;

// Linked with --wrap, and watching only products of complex doubles.
using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                              const void *, const void *, cudaDataType, int, const void *,
                              cudaDataType, int, const void *, void *, cudaDataType, int,
                              cublasComputeType_t, cublasGemmAlgo_t);
extern "C" GemmEx __real_cublasGemmEx;
extern "C" cublasStatus_t __wrap_cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a,
                                              cublasOperation_t op_b, int m, int n, int k,
                                              const void *alpha, const void *a, cudaDataType a_type,
                                              int lda, const void *b, cudaDataType b_type, int ldb,
                                              const void *beta, void *c, cudaDataType c_type,
                                              int ldc, cublasComputeType_t compute,
                                              cublasGemmAlgo_t algorithm) {
  if (watching) {
    const auto *parts = static_cast<const double *>(beta);
    int target = 0;
    size_t bytes = 0;
    cublasGetSmCountTarget(handle, &target);
    calls++;
    negative_zeros += std::signbit(parts[0]) || std::signbit(parts[1]);
    unusual_handles += target != 0 || !weft_simulator_blas_workspace(handle, &bytes) ||
                       bytes != weft_blas_handles.workspace_bytes;
  }
  return __real_cublasGemmEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb,
                             beta, c, c_type, ldc, compute, algorithm);
}

namespace {

TEST(CublasCalls, HaveDefaultSettingsAndPositiveZeros) {
  const Rig rig({1});
  Problem problem(WEFT_GEMM_COMPLEX_DOUBLE, 11);
  problem.Add({2, 2, 30000}).alpha = {1, 0};
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    WEFT_TRY(problem.Place(task));
    problem.stages[0][0].beta = {-0.0, -0.0};
    weft_gemm_plan *plan = nullptr;
    weft_blas_lease lease;
    WEFT_TRY(problem.Plan(task, &plan));
    WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
    WEFT_TRY(weft_cublas(cublasSetSmCountTarget(lease.handle, 3)));
    WEFT_TRY(weft_cublas(cublasSetWorkspace(lease.handle, problem.arena(), 256)));
    const uint64_t allocations = weft_simulator_call_count("cudaMallocFromPoolAsync");
    watching = true;
    EXPECT_OK(weft_gemm_plan_run(task, plan, &lease, nullptr));
    EXPECT_EQ(weft_simulator_call_count("cudaMallocFromPoolAsync"), allocations);
    EXPECT_OK(weft_stream_sync(task, &lease.stream));
    EXPECT_OK(weft_gemm(task, problem.type, problem.stages[0].data(), nullptr));
    watching = false;
    int target = 0;
    EXPECT_OK(weft_cublas(cublasGetSmCountTarget(lease.handle, &target)));
    EXPECT_EQ(target, 3);
    EXPECT_EQ(weft_simulator_blas_workspace(lease.handle, nullptr), problem.arena());
    return weft_gemm_plan_destroy(task, plan);
  }));
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(negative_zeros, 0);
  EXPECT_EQ(unusual_handles, 0);
}

}  // namespace
