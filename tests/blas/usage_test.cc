// How plans and weft_gemm behave towards leases, streams, captures and mistakes.
#include <array>
#include <cmath>

#include "examples/lanczos/lanczos.h"
#include "tests/blas/problem.h"

namespace {

class Usage : public testing::Test {
 protected:
  void SetUp() override { rig_.emplace(Machine{1}); }

  // Runs `body` on the device, with a placed problem, its plan and a lease.
  void WithPlan(const Body &body) {
    for (int i = 0; i < 20; i++) problem_.Add({i + 1, 30 - i, 7 + i});
    EXPECT_OK(rig_->OnDevice(0, [&](weft_task *task) -> weft_status {
      WEFT_TRY(problem_.Place(task));
      WEFT_TRY(problem_.Plan(task, &plan_));
      WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease_));
      EXPECT_OK(body(task));
      return weft_gemm_plan_destroy(task, plan_);
    }));
  }

  void AddProductForCublas() { problem_.Add({2, 2, 30000}).alpha = {1, 0}; }

  std::optional<Rig> rig_;
  Problem problem_{WEFT_GEMM_DOUBLE, 2};
  weft_gemm_plan *plan_ = nullptr;
  weft_blas_lease lease_{};
};

TEST_F(Usage, ARunOnlyEnqueuesAndDestroyWaitsForIt) {
  Gate gate(*rig_);
  WithPlan([&](weft_task *task) -> weft_status {
    WEFT_TRY(gate.Block(lease_.stream));
    WEFT_TRY(weft_gemm_plan_run(task, plan_, &lease_, nullptr));
    gate.OpenSoon();
    WEFT_TRY(weft_gemm_plan_destroy(task, std::exchange(plan_, nullptr)));
    EXPECT_TRUE(problem_.IsSolvedIn(problem_.arena()));
    return WEFT_OK;
  });
}

TEST_F(Usage, ARunCanBeCaptured) {
  AddProductForCublas();
  problem_.stages.emplace_back();
  for (int i = 0; i < 5; i++) problem_.Add({9, 9 + i, 9});
  problem_.stages.emplace_back();
  WithPlan([&](weft_task *task) -> weft_status {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    WEFT_TRY(
        weft_cuda(cudaStreamBeginCapture(lease_.stream.cuda, cudaStreamCaptureModeThreadLocal)));
    EXPECT_OK(weft_gemm_plan_run(task, plan_, &lease_, nullptr));
    WEFT_TRY(weft_cuda(cudaStreamEndCapture(lease_.stream.cuda, &graph)));
    WEFT_TRY(weft_cuda(cudaGraphInstantiate(&instance, graph, 0)));
    EXPECT_TRUE(problem_.IsUntouched());
    WEFT_TRY(weft_cuda(cudaGraphLaunch(instance, lease_.stream.cuda)));
    WEFT_TRY(weft_stream_sync(task, &lease_.stream));
    EXPECT_TRUE(problem_.IsSolvedIn(problem_.arena()));
    WEFT_TRY(weft_cuda(cudaGraphExecDestroy(instance)));
    return weft_cuda(cudaGraphDestroy(graph));
  });
}

TEST_F(Usage, ARunNeitherUsesNorChangesTheHandlesModes) {
  AddProductForCublas();
  WithPlan([&](weft_task *task) -> weft_status {
    cublasPointerMode_t mode = CUBLAS_POINTER_MODE_DEVICE;
    WEFT_TRY(weft_cublas(cublasSetPointerMode(lease_.handle, mode)));
    WEFT_TRY(weft_gemm_plan_run(task, plan_, &lease_, nullptr));
    WEFT_TRY(weft_stream_sync(task, &lease_.stream));
    EXPECT_TRUE(problem_.IsSolvedIn(problem_.arena()));
    WEFT_TRY(weft_cublas(cublasGetPointerMode(lease_.handle, &mode)));
    EXPECT_EQ(mode, CUBLAS_POINTER_MODE_DEVICE);
    return WEFT_OK;
  });
}

TEST_F(Usage, ABadRunIsRefusedAndNothingRuns) {
  AddProductForCublas();
  WithPlan([&](weft_task *task) -> weft_status {
    const auto run = [&](const void *base) {
      return weft_gemm_plan_run(task, plan_, &lease_, &base);
    };
    EXPECT_ERROR(weft_gemm_plan_run(task, nullptr, &lease_, nullptr), WEFT_INVALID, "needs a plan");
    EXPECT_ERROR(run(nullptr), WEFT_INVALID, "region 0 is NULL");
    EXPECT_ERROR(run(problem_.arena() + 4), WEFT_INVALID, "misaligns");
    WEFT_TRY(weft_cublas(cublasSetStream(lease_.handle, nullptr)));
    EXPECT_ERROR(run(problem_.arena()), WEFT_INVALID, "another stream");
    WEFT_TRY(weft_blas_finish(task, &lease_));
    EXPECT_EQ(weft_status_code(run(problem_.arena())), WEFT_INVALID);
    EXPECT_TRUE(problem_.IsUntouched());
    return WEFT_OK;
  });
}

TEST_F(Usage, ABadProductIsNamedAndNothingRuns) {
  WithPlan([&](weft_task *task) -> weft_status {
    weft_gemm_product &product = problem_.stages[0][13];
    product.a = product.c;
    weft_gemm_plan *plan = plan_;
    EXPECT_ERROR(problem_.Plan(task, &plan), WEFT_INVALID, "stage 0, product 13: a overlaps");
    EXPECT_EQ(plan, nullptr);
    EXPECT_ERROR(weft_gemm(task, problem_.type, &product, nullptr), WEFT_INVALID, "a overlaps c");
    product.k = -1;
    EXPECT_ERROR(weft_gemm(task, problem_.type, &product, nullptr), WEFT_INVALID, "negative");
    EXPECT_ERROR(weft_gemm(nullptr, problem_.type, &product, nullptr), WEFT_INVALID, "tasks");
    EXPECT_TRUE(problem_.IsUntouched());
    return WEFT_OK;
  });
}

TEST_F(Usage, APlanNeedsADeviceButNoProducts) {
  EXPECT_ERROR(problem_.Plan(nullptr, &plan_), WEFT_INVALID, "current device");
  EXPECT_OK(rig_->OnDevice(0, [&](weft_task *task) { return SolveByPlan(task, problem_); }));
}

TEST_F(Usage, HostTasksMultiplyWhileEveryHandleIsLeased) {
  AddProductForCublas();
  WithPlan([&](weft_task *task) -> weft_status {
    for (weft_blas_lease lease; weft_blas_acquire(task, WEFT_NO_WAIT, &lease) == WEFT_OK;) {
    }
    const Body solve = [&](weft_task *host) { return SolveByTasks(host, problem_); };
    return Scope(task, [&](weft_task *parent) {
      return Spawn(parent, solve, {.group = weft_runtime_host(rig_->runtime())});
    });
  });
}

TEST_F(Usage, AProductStartsAfterTheGivenCompletion) {
  Gate gate(*rig_);
  WithPlan([&](weft_task *task) -> weft_status {
    weft_gemm_call_options options = {};
    WEFT_TRY(gate.Block(lease_.stream));
    WEFT_TRY(weft_completion_record(&lease_.stream, &options.after));
    gate.OpenSoon();
    WEFT_TRY(weft_gemm(task, problem_.type, problem_.stages[0].data(), &options));
    return weft_completion_query(options.after);
  });
}

// A, B and C are rows of one matrix, whose last column starts 4 GiB in.
TEST_F(Usage, OffsetsPassFourGibibytes) {
  constexpr int kLd = 1 << 28;
  constexpr size_t kSide = 3;
  using Column = std::array<double, 3 * kSide>;
  EXPECT_OK(rig_->OnDevice(0, [&](weft_task *task) -> weft_status {
    void *memory = nullptr;
    WEFT_TRY(weft_memory_alloc(task, nullptr, WEFT_MEMORY_DEVICE,
                               (size_t{4} << 30) + sizeof(Column), &memory));
    auto *x = static_cast<double *>(memory);
    std::array<Column, kSide> columns = {
        {{1, 2, 3, 0, 0, 1}, {4, 5, 6, 0, 1, 0}, {7, 8, 9, 1, 0, 0}}};
    for (size_t i = 0; i < kSide; i++) {
      WEFT_TRY(weft_cuda(cudaMemcpy(x + i * kLd, &columns[i], sizeof(Column), cudaMemcpyDefault)));
    }
    WEFT_TRY(weft_cuda(cudaStreamSynchronize(nullptr)));
    for (const weft_op op_b : {WEFT_OP_N, WEFT_OP_T}) {
      const weft_gemm_product product = {WEFT_OP_N, op_b,  3,   3,      3,     {1, 0}, x,
                                         kLd,       x + 3, kLd, {1, 0}, x + 6, kLd};
      WEFT_TRY(weft_gemm(task, WEFT_GEMM_DOUBLE, &product, nullptr));
    }
    WEFT_TRY(weft_cuda(
        cudaMemcpy(columns.data(), x + 2 * size_t{kLd}, sizeof(Column), cudaMemcpyDefault)));
    EXPECT_EQ(columns[0], (Column{7, 8, 9, 1, 0, 0, 2, 4, 6}));
    return weft_memory_free(nullptr, memory);
  }));
}

TEST_F(Usage, LanczosFindsTheKnownEigenvalue) {
  lanczos_result result = {};
  EXPECT_OK(rig_->OnDevice(0, [&](weft_task *task) { return lanczos(task, &result); }));
  EXPECT_NEAR(result.energy, -60 * std::sqrt(2), 1e-9);
}

}  // namespace
