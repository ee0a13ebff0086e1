// The main job on machines that misbehave, which only the simulator can supply.
#include <cublas_v2.h>
#include <gmock/gmock.h>
#include <weft/simulator.h>

#include <atomic>

#include "tests/dmrg/job_fixture.h"

static std::atomic<bool> skip_next_product;

// Linked with --wrap, so this stands between the job and cuBLAS.
extern "C" decltype(cublasDgemm) __real_cublasDgemm_v2;
extern "C" cublasStatus_t __wrap_cublasDgemm_v2(cublasHandle_t handle, cublasOperation_t op_a,
                                                cublasOperation_t op_b, int m, int n, int k,
                                                const double *alpha, const double *a, int lda,
                                                const double *b, int ldb, const double *beta,
                                                double *c, int ldc) {
  if (skip_next_product.exchange(false)) return CUBLAS_STATUS_SUCCESS;
  return __real_cublasDgemm_v2(handle, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

namespace {

using testing::HasSubstr;

class SimulatedJob : public testing::Test {
 protected:
  void TearDown() override { weft_simulator_reset(2); }

  const std::string two_clusters = Save("two_clusters",
                                        "scalar real\n"
                                        "block 3 3\nblock 3 3\nblock 3 3\nblock 3 3\n"
                                        "gemm 1 0 N 0 T 1 0\ngemm 2 0 T 0 N 1 0\n"
                                        "stage\ngemm 3 1 N 0 N 2 0\n");
};

TEST_F(SimulatedJob, EveryDeviceGetsAShare) {
  for (const int devices : {1, 3}) {
    weft_simulator_reset(devices);
    EXPECT_EQ(RunJob({kSmallest}).code, 0);
    for (int i = 0; i < devices; i++) EXPECT_GT(weft_simulator_device_usage(i).kernels_run, 0);
  }
}

TEST_F(SimulatedJob, SpareDevicesDoNoHarm) {
  weft_simulator_reset(5);
  EXPECT_EQ(RunJob({two_clusters}).code, 0);
}

TEST_F(SimulatedJob, AProductThatIsSilentlySkippedIsAMismatch) {
  skip_next_product = true;
  const Outcome outcome = RunJob({two_clusters});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.output, HasSubstr("tasks  MISMATCH"));
  EXPECT_THAT(outcome.output, HasSubstr("plans  ok"));
}

TEST_F(SimulatedJob, NoDriverIsExplained) {
  weft_simulator_reset(WEFT_SIMULATOR_NO_DRIVER);
  const Outcome outcome = RunJob({two_clusters});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.errors, HasSubstr("--@weft//:simulator"));
}

TEST_F(SimulatedJob, EachCallMayFailWithNoWrongResultAndNoLeak) {
  int failures = 0;
  for (uint64_t nth = 1, reached = 1; reached && !HasFailure(); nth++) {
    SCOPED_TRACE("call " + std::to_string(nth));
    weft_simulator_reset(2);
    // Without threads of its own the simulator finishes work at the first query, which bounds the
    // number of calls.
    weft_simulator_set_schedule(WEFT_SIMULATOR_FIFO, 0);
    weft_simulator_fail_call(nullptr, nth, cudaErrorMemoryAllocation);
    const Outcome outcome = RunJob({two_clusters});
    reached = !weft_simulator_failure_armed();
    failures += outcome.code;
    EXPECT_THAT(outcome.output, testing::Not(HasSubstr("MISMATCH")));
    EXPECT_TRUE(outcome.code == 0 || (reached && !outcome.errors.empty()));
    for (const int device : {0, 1}) {
      const weft_simulator_usage left = weft_simulator_device_usage(device);
      EXPECT_EQ(left.device_bytes + left.pinned_bytes + left.streams + left.blas_handles, 0);
    }
  }
  EXPECT_GT(failures, 40);
}

}  // namespace
