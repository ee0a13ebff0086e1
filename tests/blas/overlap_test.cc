// The planner's test for overlaps: exact, and costing by the product. No address is ever read.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <vector>

extern "C" {
#include "blas/planner/schedule.h"
#include "blas/planner/sweep.h"
}

static uint64_t comparisons;

// Linked with --wrap.
extern "C" decltype(weft__bounds_meet) __real_weft__bounds_meet;
extern "C" bool __wrap_weft__bounds_meet(const weft__bounds *bounds,
                                         const weft__footprint *footprint) {
  comparisons++;
  return __real_weft__bounds_meet(bounds, footprint);
}

namespace {

using testing::HasSubstr;

// In elements.
struct Matrix {
  uint64_t at;
  int rows, cols, ld;

  [[nodiscard]] void *address() const {
    return reinterpret_cast<void *>((at + 1) * sizeof(double));
  }
  [[nodiscard]] uint64_t Column(int col) const { return at + uint64_t(col) * uint64_t(ld); }
};

weft__access Access(const Matrix &x, weft__operand operand) {
  const weft_gemm_product product = {.m = x.rows, .n = x.cols, .c = x.address(), .ldc = x.ld};
  return {weft__product_footprint(WEFT_GEMM_DOUBLE, &product, WEFT__C), 0, operand};
}

// Walks the columns of both.
bool Share(const Matrix &x, const Matrix &y) {
  for (int i = 0, j = 0; i < x.cols && j < y.cols;) {
    if (x.Column(i) + uint64_t(x.rows) <= y.Column(j))
      i++;
    else if (y.Column(j) + uint64_t(y.rows) <= x.Column(i))
      j++;
    else
      return true;
  }
  return false;
}

class Overlap : public testing::Test {
 protected:
  int Between(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }

  // NOLINTNEXTLINE(cert-msc51-cpp): the cases must repeat
  std::mt19937 random_{1 + static_cast<unsigned>(GTEST_FLAG_GET(random_seed))};
};

TEST_F(Overlap, TwoMatricesMeetExactlyIfTheyShareAnElement) {
  int shared = 0;
  for (int trial = 0; trial < 60000; trial++) {
    const int scale = std::array{12, 300, 2000000000}[size_t(trial % 3)];
    const auto any = [&] {
      const int ld = Between(1, scale);
      return Matrix{uint64_t(Between(0, scale)) * 3, Between(1, 1 + ld / Between(1, 200) / 2),
                    Between(1, Between(1, 100)), ld};
    };
    const Matrix x = any();
    const Matrix y = any();
    const weft__access first = Access(x, WEFT__C);
    const weft__access second = Access(y, WEFT__C);
    const weft__bounds bounds = weft__bounds_of(&first.footprint);
    ASSERT_EQ(weft__bounds_meet(&bounds, &second.footprint), Share(x, y)) << trial;
    shared += Share(x, y);
  }
  EXPECT_THAT(shared, testing::AllOf(testing::Gt(6000), testing::Lt(54000)));
}

// Grows a layout one matrix at a time, and keeps those that fit, so that it gets crowded.
TEST_F(Overlap, CrowdedLayoutsAgreeWithBruteForce) {
  int accepted = 0;
  int refused = 0;
  for (int layout = 0; layout < 200; layout++) {
    const int side = Between(20, 200);
    const std::array lds = {side, 2 * side, 3 * side, side + 1, side - 1, 7 * side + 3};
    const int kinds = Between(1, lds.size());
    const int most_cols = layout % 2 ? 4 : 60;
    std::vector<Matrix> matrices;
    std::vector<weft__access> accesses;
    // A far, long matrix pays for the searches, so that the sweep does not turn to columns.
    if (layout % 4 < 2) {
      matrices.push_back({uint64_t{1} << 40, 1, 1 << 20, 2});
      accesses.push_back(Access(matrices[0], WEFT__A));
    }
    for (int step = 0; step < 100; step++) {
      Matrix x = {uint64_t(Between(0, side * most_cols)), Between(1, 3), Between(1, most_cols),
                  lds[size_t(Between(0, kinds - 1))]};
      if (Between(0, 9) == 0) x = {x.at, Between(1, side), 1, side};
      const weft__operand operand = Between(0, 2) ? WEFT__C : WEFT__A;
      bool expected = false;
      for (size_t i = 0; i < matrices.size(); i++)
        expected |= (operand == WEFT__C || accesses[i].operand == WEFT__C) && Share(matrices[i], x);
      matrices.push_back(x);
      accesses.push_back(Access(x, operand));
      weft__conflict found;
      ASSERT_EQ(weft__sweep(accesses.data(), accesses.size(), &found), WEFT_OK);
      ASSERT_EQ(found.write != nullptr, expected) << layout << " " << step;
      (expected ? refused : accepted)++;
      if (!expected) continue;
      ASSERT_EQ(found.write->operand, WEFT__C);
      ASSERT_NE(found.write, found.other);
      ASSERT_TRUE(Share(matrices[size_t(found.write - accesses.data())],
                        matrices[size_t(found.other - accesses.data())]));
      matrices.pop_back();
      accesses.pop_back();
    }
  }
  EXPECT_GT(accepted, 4000);
  EXPECT_GT(refused, 4000);
}

constexpr int kCount = 2048;
constexpr int kLong = 1 << 28;  // more columns than a test has time or memory to visit

// Product i writes output(i), and its B is input(i), of the same width.
std::string Check(Matrix (*output)(int), Matrix (*input)(int)) {
  std::vector<weft_gemm_product> products;
  for (int i = 0; i < kCount; i++) {
    const Matrix c = output(i);
    const Matrix b = input ? input(i) : Matrix{uint64_t{1} << 59, 1, c.cols, 1};
    const Matrix a = {uint64_t{1} << 58};
    products.push_back({WEFT_OP_N,
                        WEFT_OP_N,
                        c.rows,
                        c.cols,
                        b.rows,
                        {1, 0},
                        a.address(),
                        c.rows,
                        b.address(),
                        b.ld,
                        {0, 0},
                        c.address(),
                        c.ld});
  }
  const weft__planner without_tiles = {.type = WEFT_GEMM_DOUBLE, .multiprocessors = 1};
  const weft_gemm_stage stage = {products.data(), products.size()};
  weft__schedule schedule;
  comparisons = 0;
  const weft_status status = weft__schedule_build(&without_tiles, &stage, 1, &schedule);
  weft__schedule_free(&schedule);
  EXPECT_LT(comparisons, 200 * kCount);
  return weft_status_message(status);
}

Matrix EvenRow(int i) {
  return {2 * uint64_t(i), 1, kLong, 2 * kCount};
}

TEST_F(Overlap, CostGoesByTheProduct) {
  EXPECT_EQ(Check(EvenRow, nullptr), "ok");
  const auto odd_row = [](int i) { return Matrix{2 * uint64_t(i) + 1, 1, kLong, 2 * kCount}; };
  EXPECT_EQ(Check(EvenRow, odd_row), "ok");
  const auto scattered_panel = [](int i) {
    const auto row = uint64_t(i * 1237 % kCount);
    return Matrix{row * 4 + uint64_t(i) * 999 * 4 * kCount, 1 + i % 4, kLong - i, 4 * kCount};
  };
  EXPECT_EQ(Check(scattered_panel, nullptr), "ok");
  const auto few_strides = [](int i) {
    return Matrix{uint64_t(i), 1, kLong, kCount * (1 + i % 3)};
  };
  EXPECT_EQ(Check(few_strides, nullptr), "ok");
  const auto own_stride = [](int i) { return Matrix{uint64_t(i), 1, kLong, kCount * (1 + i)}; };
  EXPECT_EQ(Check(own_stride, nullptr), "ok");
  const auto nested_pair = [](int i) {
    return Matrix{uint64_t(i), 1, 2, kCount + i * 1237 % kCount - i};
  };
  EXPECT_EQ(Check(nested_pair, nullptr), "ok");
}

TEST_F(Overlap, OneSharedElementAmongManyIsFound) {
  // Product 9 reads a row that drifts down by one in each column, and ends on an output.
  const auto output = [](int i) { return Matrix{uint64_t(i), 1, 1 << 20, (1 << 20) + kCount - 2}; };
  const auto input = [](int i) {
    const int ld = (1 << 20) + kCount - 2;
    return i == 9 ? Matrix{kCount, 1, 1 << 20, ld + 1} : Matrix{kCount, 1, 1 << 20, ld};
  };
  EXPECT_THAT(Check(output, input), HasSubstr("product 9: b overlaps the output of product 0"));
}

}  // namespace
