// The main job on machines that misbehave, which only the simulator can supply.
#include <cublas_v2.h>
#include <gmock/gmock.h>
#include <weft/cuda.h>
#include <weft/simulator.h>

#include <atomic>

#include "examples/dmrg/reference.h"
#include "examples/dmrg/run.h"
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

// Says whether the job succeeded, in which case its result must be right.
bool RunFailingCall(const dmrg_workload &workload, const dmrg_method &method, uint64_t nth) {
  std::vector<double> data(workload.doubles);
  dmrg_workload_fill(&workload, 1, data.data());
  std::vector<double> expected = data;
  EXPECT_TRUE(dmrg_reference(&workload, expected.data()));
  // One thread and small pools keep the calls few.
  weft_simulator_set_schedule(WEFT_SIMULATOR_FIFO, 0);
  const weft_runtime_options options = {.schedule = WEFT_SCHEDULE_FIFO};
  const weft_cuda_options cuda = {.streams = 1, .handles = 1};
  weft_runtime *runtime = nullptr;
  EXPECT_FALSE(weft_runtime_create(&options, &runtime) || weft_cuda_enrol(runtime, &cuda));
  weft_simulator_fail_call(nullptr, nth, cudaErrorMemoryAllocation);
  const weft_status status = dmrg_run(runtime, &workload, &method, 1, data.data(), nullptr);
  weft_runtime_destroy(runtime);
  if (status) return false;
  EXPECT_LE(dmrg_distance(&workload, data.data(), expected.data()), DMRG_TOLERANCE);
  return true;
}

TEST_F(SimulatedJob, EachCallMayFailWithNoWrongResultAndNoLeak) {
  dmrg_workload workload;
  dmrg_error error;
  ASSERT_TRUE(dmrg_workload_read(two_clusters.c_str(), &workload, &error));
  for (const dmrg_method &method : {dmrg_tasks, dmrg_plans}) {
    int failures = 0;
    bool reached = true;
    for (uint64_t nth = 1; reached && !HasFailure(); nth++) {
      SCOPED_TRACE(method.name + (", call " + std::to_string(nth)));
      weft_simulator_reset(2);
      const bool succeeded = RunFailingCall(workload, method, nth);
      reached = !weft_simulator_failure_armed();
      failures += !succeeded;
      EXPECT_TRUE(succeeded || reached);
      for (const int device : {0, 1}) {
        const weft_simulator_usage left = weft_simulator_device_usage(device);
        EXPECT_EQ(left.device_bytes + left.pinned_bytes + left.streams + left.blas_handles, 0);
      }
    }
    EXPECT_GT(failures, 20);
  }
  dmrg_workload_free(&workload);
}

}  // namespace
