// What other tasks, threads and a lease's holder do must not reach GEMM's progress or results.
#include <atomic>
#include <latch>

#include "tests/blas/capture.h"
#include "tests/blas/problem.h"
#include "tests/cuda/machine.h"

namespace {

constexpr Shape kSmall = {5, 6, 7};
constexpr Shape kForCublas = {2, 2, 30000};

weft_future *Submit(weft_runtime *runtime, const Body &body, weft_options options = {}) {
  weft_future *future = nullptr;
  const auto call = [](weft_task *task, void *arg) {
    return (*static_cast<const Body *>(arg))(task);
  };
  EXPECT_OK(weft_submit(runtime, call, const_cast<Body *>(&body), &options, &future));
  return future;
}

// The limit only turns a hang into a failure.
weft_status Await(weft_future *future) {
  const weft_status status = weft_future_wait(nullptr, future, 20 * WEFT_SECOND);
  weft_future_release(future);
  return status;
}

// Some callers are left inside weft_gemm, where they cannot run again. Others must get through.
class Stalled : public testing::TestWithParam<Shape> {
 protected:
  static constexpr size_t kCallers = 20;  // more than weft_gemm has streams

  void SetUp() override {
    rig_.emplace(Machine{1});
    for (Problem *problem : {&stalled_, &other_}) {
      for (size_t i = 0; i < kCallers; i++) problem->Add(GetParam()).alpha = {1, 0};
      EXPECT_OK(rig_->OnDevice(0, [&](weft_task *task) { return problem->Place(task); }));
    }
    const weft_gemm_product idle = {
        .m = 1, .n = 1, .lda = 1, .beta = {1, 0}, .c = other_.arena(), .ldc = 1};
    EXPECT_OK(
        rig_->OnDevice(0, [&](weft_task *t) { return weft_gemm(t, other_.type, &idle, nullptr); }));
  }

  // On a group with one worker: the last caller to start calls `stall`, and `resume` undoes that.
  void Run(weft_group *group, const std::function<void()> &stall,
           const std::function<void()> &resume) {
    weft_runtime *runtime = weft_group_runtime(group);
    std::latch all_inside(1);
    std::atomic<size_t> started = 0;
    const Body caller = [&](weft_task *task) -> weft_status {
      const size_t index = started++;
      if (index == kCallers) {
        all_inside.count_down();
        stall();
        return WEFT_OK;
      }
      WEFT_TRY(weft_device_push(rig_->device(0)));
      return weft_gemm(task, stalled_.type, &stalled_.stages[0][index], nullptr);
    };
    machine_pause(0, true);
    std::vector<weft_future *> callers(kCallers + 1);
    for (weft_future *&future : callers) future = Submit(runtime, caller, {.group = group});
    all_inside.wait();
    machine_pause(0, false);
    for (weft_future *future : callers) weft_future_cancel(future);
    const Body solve = [&](weft_task *task) { return SolveByTasks(task, other_); };
    weft_future *others = Submit(rig_->runtime(), solve, {.group = rig_->group(0)});
    EXPECT_OK(weft_future_wait(nullptr, others, 20 * WEFT_SECOND));
    resume();
    Await(others);
    for (weft_future *future : callers) Await(future);
    EXPECT_TRUE(stalled_.IsSolvedIn(stalled_.arena()));
  }

  std::optional<Rig> rig_;
  Problem stalled_{WEFT_GEMM_DOUBLE, 4};
  Problem other_{WEFT_GEMM_DOUBLE, 5};
};

INSTANTIATE_TEST_SUITE_P(Routes, Stalled, testing::Values(kSmall, kForCublas),
                         [](const auto &test) { return test.index ? "Cublas" : "Kernel"; });

TEST_P(Stalled, CallersInABusyGroupHoldUpNoOthers) {
  weft_group *group = nullptr;
  const weft_group_options one_worker = {.workers = 1};
  ASSERT_EQ(weft_group_create(rig_->runtime(), &one_worker, &group), WEFT_OK);
  std::latch released(1);
  Run(group, [&] { released.wait(); }, [&] { released.count_down(); });
}

TEST_P(Stalled, CallersInAPausedRuntimeHoldUpNoOthers) {
  weft_runtime *runtime = nullptr;
  const weft_runtime_options one_worker = {.host = {.workers = 1}};
  ASSERT_EQ(weft_runtime_create(&one_worker, &runtime), WEFT_OK);
  ASSERT_EQ(weft_cuda_enrol(runtime, nullptr), WEFT_OK);
  std::latch paused(1);
  Run(
      weft_runtime_host(runtime),
      [&] {
        weft_runtime_pause(runtime);
        paused.count_down();
      },
      [&] {
        paused.wait();
        weft_runtime_resume(runtime);
      });
  EXPECT_OK(weft_runtime_destroy(runtime));
}

TEST(Isolation, OneCallersFailedLaunchFailsNoOtherCaller) {
  const Rig rig({1});
  Problem problem(WEFT_GEMM_DOUBLE, 6);
  for (int i = 0; i < 400; i++) problem.Add(kSmall);
  std::atomic<int> failed_careful = 0;
  EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
    WEFT_TRY(problem.Place(task));
    weft_stream stream;
    WEFT_TRY(Acquire(task, &stream));
    const Body spawn_all = [&](weft_task *parent) -> weft_status {
      for (size_t i = 0; i < problem.stages[0].size(); i++) {
        WEFT_TRY(Spawn(parent, [&, i](weft_task *child) {
          const bool careful = i % 8 == 3;
          if (!careful) LaunchBadly(stream);
          const weft_status status = weft_gemm(child, problem.type, &problem.stages[0][i], nullptr);
          failed_careful += careful && status;
          return status;
        }));
      }
      return WEFT_OK;
    };
    EXPECT_NE(Scope(task, spawn_all, {.keep_going = true}), WEFT_OK);
    return WEFT_OK;
  }));
  EXPECT_EQ(failed_careful, 0);
  EXPECT_TRUE(problem.IsSolvedIn(problem.arena()));
}

// Problem fills with NaNs each C whose beta is zero, but its reference needs a positive zero.
TEST(Isolation, NoBetaOfZeroReadsC) {
  const Rig rig({1});
  for (const weft_gemm_type type :
       {WEFT_GEMM_FLOAT, WEFT_GEMM_DOUBLE, WEFT_GEMM_COMPLEX_FLOAT, WEFT_GEMM_COMPLEX_DOUBLE}) {
    for (const bool planned : {false, true}) {
      constexpr weft_scalar kZeros[] = {{-0.0, 0}, {0, -0.0}, {-0.0, -0.0}};
      Problem problem(type, 7);
      for (const Shape shape : {kSmall, kForCublas, {1, 1, 30000}, {9, 1, 30000}, {8, 8, 0}}) {
        for (size_t i = 0; i < std::size(kZeros); i++) {
          weft_gemm_product &product = problem.Add(shape);
          product.alpha = {1, 0};
          product.beta = {0, 0};
        }
      }
      if (planned) {  // a term that adds nothing, on cuBLAS because of its neighbour
        weft_gemm_product &first = problem.Add({2, 2, 5});
        first.alpha = first.beta = {0, 0};
        weft_gemm_product &second = problem.AddTerm(kForCublas.k);
        second.alpha = second.beta = {1, 0};
      }
      EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
        WEFT_TRY(problem.Place(task));
        size_t next = 0;
        for (weft_gemm_product &product : problem.stages[0]) {
          if (product.beta.re == 0) product.beta = kZeros[next++ % std::size(kZeros)];
          if (product.alpha.re == 0) product.alpha = {-0.0, -0.0};
        }
        if (!planned) return SolveByTasks(task, problem);
        weft_gemm_plan *plan = nullptr;
        WEFT_TRY(problem.Plan(task, &plan));
        EXPECT_OK(RunPlan(task, plan));
        EXPECT_TRUE(problem.IsSolvedIn(problem.arena()));
        return weft_gemm_plan_destroy(task, plan);
      }));
    }
  }
}

TEST(Isolation, APlansBitsDoNotDependOnTheLease) {
  static weft_handle_type without_workspace = weft_blas_handles;
  without_workspace.workspace_bytes = 0;
  using Change = cublasStatus_t (*)(cublasHandle_t);
  const Change none = [](cublasHandle_t) { return CUBLAS_STATUS_SUCCESS; };
  const struct {
    const weft_handle_type *pool;
    Change change;
    bool captured;
  } cases[] = {
      {&weft_blas_handles, none},
      {&weft_blas_handles, [](cublasHandle_t h) { return cublasSetSmCountTarget(h, 3); }},
      {&weft_blas_handles, [](cublasHandle_t h) { return cublasSetWorkspace(h, nullptr, 0); }},
      {&weft_blas_handles,
       [](cublasHandle_t h) { return cublasSetMathMode(h, CUBLAS_TF32_TENSOR_OP_MATH); }},
      {&weft_blas_handles,
       [](cublasHandle_t h) { return cublasSetAtomicsMode(h, CUBLAS_ATOMICS_ALLOWED); }},
      {&weft_blas_handles, none, true},
      {&without_workspace, none},
      {&without_workspace, none, true},
  };
  const Rig rig({1});
  for (const weft_gemm_type type : {WEFT_GEMM_FLOAT, WEFT_GEMM_DOUBLE}) {
    Problem problem(type, 8);
    for (const Shape shape : {kForCublas, {24, 16, 30000}}) problem.Add(shape).alpha = {1, 0};
    EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
      weft_gemm_plan *plan = nullptr;
      WEFT_TRY(problem.Place(task));
      WEFT_TRY(problem.Plan(task, &plan));
      EXPECT_OK(RunPlan(task, plan));
      EXPECT_TRUE(problem.IsSolvedIn(problem.arena()));
      for (const auto &one : cases) {
        char *copy = nullptr;
        weft_handle_lease any;
        WEFT_TRY(problem.Clone(task, &copy));
        WEFT_TRY(weft_handle_acquire(task, one.pool, WEFT_FOREVER, &any));
        const weft_blas_lease lease = {static_cast<cublasHandle_t>(any.handle), any.stream};
        const void *base = copy;
        EXPECT_EQ(one.change(lease.handle), CUBLAS_STATUS_SUCCESS);
        EXPECT_OK(one.captured ? RunCaptured(task, plan, lease, base)
                               : weft_gemm_plan_run(task, plan, &lease, &base));
        WEFT_TRY(weft_blas_finish(task, &lease));
        EXPECT_TRUE(problem.Read(copy) == problem.Read(problem.arena())) << &one - cases;
      }
      return weft_gemm_plan_destroy(task, plan);
    }));
  }
}

TEST(Isolation, FirstUsesSpareAnotherThreadsCapture) {
  const Rig rig({1});
  Problem planned(WEFT_GEMM_DOUBLE, 9);
  Problem called(WEFT_GEMM_COMPLEX_FLOAT, 10);
  for (Problem *problem : {&planned, &called}) {
    for (const Shape shape : {kSmall, kSmall, kSmall, kForCublas})
      problem->Add(shape).alpha = {1, 0};
    EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) { return problem->Place(task); }));
  }
  weft_gemm_plan *plan = nullptr;
  WhileAnotherThreadCaptures([&] {
    EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
      WEFT_TRY(planned.Plan(task, &plan));
      weft_blas_lease spare;  // so that the run's handle is a new one
      WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &spare));
      return RunPlan(task, plan);
    }));
    EXPECT_OK(weft_gemm_plan_destroy(nullptr, plan));  // with no current device
    EXPECT_OK(rig.OnHost([&](weft_task *task) -> weft_status {
      for (const weft_gemm_product &product : called.stages[0])
        WEFT_TRY(weft_gemm(task, called.type, &product, nullptr));
      called.stages[0][1].k = -1;
      weft_gemm_plan *refused = nullptr;
      WEFT_TRY(weft_device_push(rig.device(0)));
      EXPECT_ERROR(called.Plan(task, &refused), WEFT_INVALID, "negative");
      return WEFT_OK;
    }));
  });
  EXPECT_TRUE(planned.IsSolvedIn(planned.arena()));
  EXPECT_TRUE(called.IsSolvedIn(called.arena()));
}

}  // namespace
