// What only the simulator can show: other machines, counts of launches, and calls that fail.
#include <weft/simulator.h>

#include <atomic>

#include "tests/blas/problem.h"

namespace {

Problem SmallProducts(int count) {
  Problem problem(WEFT_GEMM_DOUBLE, 3);
  for (int i = 0; i < count; i++) problem.Add({1 + i % 9, 1 + i % 7, 5}).alpha = {1, 0};
  return problem;
}

uint64_t Launches() {
  return weft_simulator_call_count("cudaLaunchKernelExC");
}

TEST(Simulated, AStageIsOneLaunch) {
  const Rig rig({1});
  Problem problem = SmallProducts(200);
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) { return SolveByPlan(task, problem); }));
  EXPECT_EQ(Launches(), 1);
}

// Pauses the device, and returns once a task is about to call weft_gemm for each product.
weft_status QueueProducts(weft_task *task, Problem &problem, std::atomic<int> &device_errors) {
  WEFT_TRY(problem.Place(task));
  const weft_gemm_product nothing_to_add = {
      .m = 1, .n = 1, .lda = 1, .beta = {1, 0}, .c = problem.arena(), .ldc = 1};
  WEFT_TRY(weft_gemm(task, problem.type, &nothing_to_add, nullptr));  // sets the device up
  weft_simulator_set_paused(0, true);
  std::atomic<size_t> started = 0;
  for (const weft_gemm_product &product : problem.stages[0]) {
    EXPECT_OK(Spawn(task, [&](weft_task *child) -> weft_status {
      started++;
      device_errors +=
          weft_status_code(weft_gemm(child, problem.type, &product, nullptr)) == WEFT_DEVICE;
      return WEFT_OK;
    }));
  }
  while (started < problem.stages[0].size()) EXPECT_OK(weft_sleep(task, WEFT_MILLISECOND));
  return WEFT_OK;
}

TEST(Simulated, PendingProductsLeaveTogether) {
  const Rig rig({1});
  Problem problem = SmallProducts(200);
  std::atomic<int> failures = 0;
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) {
    const weft_status status = QueueProducts(task, problem, failures);
    weft_simulator_set_paused(0, false);
    return status;
  }));
  EXPECT_TRUE(problem.IsSolvedIn(problem.arena()));
  EXPECT_LT(Launches(), 20);
}

void SolveBothWays(const Rig &rig) {
  Problem planned = SmallProducts(20);
  Problem called = SmallProducts(20);
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    WEFT_TRY(SolveByPlan(task, planned));
    WEFT_TRY(called.Place(task));
    return SolveByTasks(task, called);
  }));
}

TEST(Simulated, OlderGpusUseCublasAlone) {
  const Rig rig({1});
  weft_simulator_set_capability(0, 7, 5);
  SolveBothWays(rig);
  EXPECT_EQ(Launches(), 0);
}

TEST(Simulated, AKernelThatCannotLoadLeavesGemmToCublas) {
  for (const char *call : {"cudaKernelSetAttributeForDevice", "cudaFuncGetAttributes"}) {
    for (const cudaError_t error :
         {cudaErrorNoKernelImageForDevice, cudaErrorUnsupportedPtxVersion}) {
      const Rig rig({1});
      weft_simulator_fail_call(call, 3, error);
      SolveBothWays(rig);
      EXPECT_FALSE(weft_simulator_failure_armed());
      EXPECT_EQ(Launches(), 0);
    }
  }
}

TEST(Simulated, KernelsThatLackedMemoryLoadLater) {
  const Rig rig({1});
  weft_simulator_fail_call("cudaFuncGetAttributes", 1, cudaErrorMemoryAllocation);
  Problem problem = SmallProducts(1);
  EXPECT_ERROR(rig.OnDevice(0, [&](weft_task *task) { return SolveByPlan(task, problem); }),
               WEFT_NO_MEMORY, "cudaFuncGetAttributes");
  SolveBothWays(rig);
  EXPECT_GT(Launches(), 0);
}

TEST(Simulated, AFailedCallOnTheWayToCublasLeavesGemmUsable) {
  for (const char *call :
       {"cudaStreamCreateWithPriority", "cudaMallocFromPoolAsync", "cublasCreate",
        "cublasSetStream", "cublasSetWorkspace", "cublasGemmEx"}) {
    SCOPED_TRACE(call);
    const Rig rig({1});
    Problem problem(WEFT_GEMM_DOUBLE, 3);
    problem.Add({2, 2, 30000}).alpha = {1, 0};
    EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
      WEFT_TRY(problem.Place(task));
      for (int i = 0; i < 6; i++) {  // more often than there are streams
        weft_simulator_fail_call(call, 1, cudaErrorMemoryAllocation);
        EXPECT_NE(weft_gemm(task, problem.type, problem.stages[0].data(), nullptr), WEFT_OK);
      }
      return SolveByTasks(task, problem);
    }));
  }
}

TEST(Simulated, GemmNeedsNoMemoryPools) {
  const Rig rig({1});
  weft_simulator_set_memory_pools(0, false);
  SolveBothWays(rig);
  static weft_handle_type without_workspace = weft_blas_handles;
  without_workspace.workspace_bytes = 0;
  Problem problem = SmallProducts(5);
  problem.Add({2, 2, 30000}).alpha = {1, 0};
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    char *copy = nullptr;
    weft_gemm_plan *plan = nullptr;
    weft_handle_lease any;
    WEFT_TRY(problem.Place(task));
    WEFT_TRY(problem.Clone(task, &copy));
    WEFT_TRY(SolveByTasks(task, problem));
    const size_t used = weft_memory_used(rig.device(0));
    WEFT_TRY(problem.Plan(task, &plan));
    WEFT_TRY(weft_handle_acquire(task, &without_workspace, WEFT_FOREVER, &any));
    EXPECT_OK(RunCaptured(task, plan, {static_cast<cublasHandle_t>(any.handle), any.stream}, copy));
    EXPECT_TRUE(problem.IsSolvedIn(copy));
    EXPECT_OK(weft_gemm_plan_destroy(task, plan));
    EXPECT_EQ(weft_memory_used(rig.device(0)), used);
    return WEFT_OK;
  }));
  EXPECT_EQ(weft_simulator_call_count("cudaMallocFromPoolAsync"), 0);
}

TEST(Simulated, APlanStaysOnItsDevice) {
  const Rig rig({2});
  Problem problem = SmallProducts(5);
  weft_gemm_plan *plan = nullptr;
  EXPECT_OK(rig.OnDevice(1, [&](weft_task *task) -> weft_status {
    WEFT_TRY(problem.Place(task));
    return problem.Plan(task, &plan);
  }));
  EXPECT_ERROR(rig.OnDevice(0, [&](weft_task *task) { return RunPlan(task, plan); }), WEFT_INVALID,
               "a plan of device 1 was run on a lease of device 0");
  EXPECT_OK(rig.OnDevice(1, [&](weft_task *task) { return RunPlan(task, plan); }));
  EXPECT_OK(weft_gemm_plan_destroy(nullptr, plan));
}

TEST(Simulated, AFailedCallIsReportedAndLeavesGemmUsable) {
  for (const char *call : {"cudaMallocFromPoolAsync", "cudaMemcpyAsync", "cudaLaunchKernelExC"}) {
    SCOPED_TRACE(call);
    const Rig rig({1});
    Problem problem = SmallProducts(5);
    EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
      WEFT_TRY(problem.Place(task));
      weft_simulator_fail_call(call, 1, cudaErrorMemoryAllocation);
      EXPECT_NE(weft_gemm(task, problem.type, problem.stages[0].data(), nullptr), WEFT_OK);
      weft_simulator_fail_call(call, 1, cudaErrorMemoryAllocation);
      weft_gemm_plan *plan = nullptr;
      const weft_status status = problem.Plan(task, &plan);
      EXPECT_NE(status ? status : RunPlan(task, plan), WEFT_OK);
      EXPECT_OK(weft_gemm_plan_destroy(task, plan));
      return SolveByTasks(task, problem);
    }));
  }
}

TEST(Simulated, AFaultReachesEveryTaskOfABatch) {
  Rig rig({1});
  Problem problem = SmallProducts(50);
  std::atomic<int> failures = 0;
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    WEFT_TRY(QueueProducts(task, problem, failures));
    weft_simulator_fault_device(0, cudaErrorIllegalAddress);
    return WEFT_OK;
  }));
  EXPECT_EQ(failures, 50);
  rig.Destroy();
  rig.TakeReports();
}

}  // namespace
