// What plans compute, in every type. On a GPU these are the ragged kernel's tests.
#include "tests/blas/problem.h"
#include "tools/testing/backend.h"

namespace {

struct Arithmetic {
  const char *name;
  weft_gemm_type type;
  bool tf32;
};

class Results : public testing::TestWithParam<Arithmetic> {
 protected:
  void SetUp() override { rig_.emplace(Machine{1}); }

  void Solve() {
    EXPECT_OK(rig_->OnDevice(0, [&](weft_task *task) { return SolveByPlan(task, problem_); }));
  }

  std::optional<Rig> rig_;
  Problem problem_{GetParam().type, 1 + static_cast<uint64_t>(GTEST_FLAG_GET(random_seed)),
                   GetParam().tf32};
};

INSTANTIATE_TEST_SUITE_P(Types, Results,
                         testing::Values(Arithmetic{"Float", WEFT_GEMM_FLOAT},
                                         Arithmetic{"Double", WEFT_GEMM_DOUBLE},
                                         Arithmetic{"ComplexFloat", WEFT_GEMM_COMPLEX_FLOAT},
                                         Arithmetic{"ComplexDouble", WEFT_GEMM_COMPLEX_DOUBLE},
                                         Arithmetic{"Tf32", WEFT_GEMM_FLOAT, true},
                                         Arithmetic{"ComplexTf32", WEFT_GEMM_COMPLEX_FLOAT, true}),
                         [](const auto &test) { return test.param.name; });

TEST_P(Results, RandomProductsWithSharedOutputs) {
  for (int i = 0; i < (weft_test_simulated() ? 60 : 400); i++) {
    problem_.Add(problem_.AnyShape(i % 8 == 0 ? 150 : 40));
    while (problem_.Between(0, 2) == 0) problem_.AddTerm(problem_.Between(0, 50));
  }
  Solve();
}

// The kernel has code for each count of fragments. Enough outputs keep the planner from cutting.
TEST_P(Results, EverySizeOfTile) {
  for (int i = 0; i < (weft_test_simulated() ? 16 : 400); i++) {
    problem_.Add({problem_.Between(1, 32) + i % 4 * 32, problem_.Between(1, 32) + i / 4 % 4 * 32,
                  problem_.Between(1, 36)});
  }
  Solve();
}

// Lists and sums both outrun the 32 terms that a producer warp looks up at a time.
TEST_P(Results, ThousandsOfTinyProducts) {
  for (int i = 0; i < (weft_test_simulated() ? 300 : 5000); i++) problem_.Add(problem_.AnyShape(5));
  problem_.Add({19, 9, 3});
  for (int i = 0; i < 100; i++) problem_.AddTerm(problem_.Between(1, 20)).beta = {1, 0};
  Solve();
}

TEST_P(Results, StagesReadWhatEarlierOnesWrote) {
  for (int i = 0; i < 20; i++) problem_.Add({problem_.Between(1, 70), problem_.Between(1, 40), 3});
  for (int stage = 1; stage < 5; stage++) {
    const Products earlier = problem_.stages.back();
    problem_.stages.resize(problem_.stages.size() + 2);  // one stays empty
    for (const weft_gemm_product &source : earlier) {
      weft_gemm_product &product = problem_.Add({source.m, problem_.Between(1, 40), source.n});
      product.op_a = WEFT_OP_N;
      product.a = source.c;
      product.lda = source.ldc;
      product.alpha = {1.0 / source.n, 0};
    }
  }
  Solve();
}

TEST_P(Results, BlocksOfOneMatrix) {
  constexpr int kSide = 60;
  const auto whole = reinterpret_cast<size_t>(problem_.Matrix(kSide, kSide, kSide));
  for (size_t i = 0; i < 12; i++) {
    weft_gemm_product &product = problem_.Add({15, 20, 11});
    product.c = reinterpret_cast<void *>(whole + (i % 4 * 15 + i / 4 * 20 * kSide) *
                                                     problem_.element_size());
    product.ldc = kSide;
  }
  Solve();
}

TEST_P(Results, ALongSumGoesToCublasBesideTheKernel) {
  for (int i = 0; i < 30; i++) problem_.Add(problem_.AnyShape(30));
  problem_.Add({3, 2, 30000}).alpha = {0.5, 0};
  problem_.AddTerm(0).beta = {0.5, 0};
  problem_.AddTerm(5).beta = {1, 0};
  Solve();
}

TEST_P(Results, EqualShapesAtEvenStrides) {
  constexpr int kSide = 256;
  constexpr int kCount = 2;
  const auto batch = [&] {
    return reinterpret_cast<size_t>(problem_.Matrix(kSide, kSide * kCount, kSide));
  };
  const size_t a = batch();
  const size_t b = batch();
  const size_t c = batch();
  for (size_t i = 0; i < kCount; i++) {
    const auto at = [&](size_t first) {
      return reinterpret_cast<void *>(first + i * kSide * kSide * problem_.element_size());
    };
    problem_.stages[0].push_back({WEFT_OP_C,
                                  WEFT_OP_N,
                                  kSide,
                                  kSide,
                                  kSide,
                                  {0.5, 0},
                                  at(a),
                                  kSide,
                                  at(b),
                                  kSide,
                                  {0, 0},
                                  at(c),
                                  kSide});
  }
  Solve();
}

TEST_P(Results, RunsAtOnceOnOtherBasesGiveEqualBits) {
  for (int i = 0; i < 40; i++) {
    problem_.Add(problem_.AnyShape(60));
    problem_.AddTerm(problem_.Between(1, 40));
  }
  EXPECT_OK(rig_->OnDevice(0, [&](weft_task *task) -> weft_status {
    WEFT_TRY(problem_.Place(task));
    weft_gemm_plan *plan = nullptr;
    WEFT_TRY(problem_.Plan(task, &plan));
    std::vector<char *> copies(4);
    for (char *&copy : copies) WEFT_TRY(problem_.Clone(task, &copy));
    EXPECT_OK(Scope(task, [&](weft_task *parent) -> weft_status {
      for (const void *copy : copies) {
        WEFT_TRY(Spawn(parent, [=](weft_task *child) { return RunPlan(child, plan, &copy); }));
      }
      return WEFT_OK;
    }));
    EXPECT_TRUE(problem_.IsUntouched());
    EXPECT_TRUE(problem_.IsSolvedIn(copies[0]));
    for (const char *copy : copies) EXPECT_TRUE(problem_.Read(copy) == problem_.Read(copies[0]));
    return weft_gemm_plan_destroy(task, plan);
  }));
}

// weft_gemm's products are cut and dealt differently in every batch.
TEST_P(Results, BitsDoNotDependOnCompany) {
  for (int i = 0; i < 100; i++) problem_.Add(problem_.AnyShape(i % 8 == 0 ? 150 : 40));
  const weft_gemm_call_options options = {.tf32 = GetParam().tf32};
  EXPECT_OK(rig_->OnDevice(0, [&](weft_task *task) -> weft_status {
    WEFT_TRY(problem_.Place(task));
    char *alone = nullptr;
    WEFT_TRY(problem_.Clone(task, &alone));
    for (weft_gemm_product product : problem_.stages[0]) {
      product.c = alone + (static_cast<char *>(product.c) - problem_.arena());
      WEFT_TRY(weft_gemm(task, problem_.type, &product, &options));
    }
    WEFT_TRY(SolveByTasks(task, problem_, &options));
    EXPECT_TRUE(problem_.Read(alone) == problem_.Read(problem_.arena()));
    return WEFT_OK;
  }));
}

}  // namespace
