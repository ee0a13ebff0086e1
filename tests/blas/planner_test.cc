// The planner alone: its checks, its choices and its memory. No address here is ever read.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <set>
#include <vector>

#include "examples/dmrg/workload.h"
extern "C" {
#include "blas/planner/regions.h"
#include "blas/planner/schedule.h"
}

namespace {

using Products = std::vector<weft_gemm_product>;
using testing::HasSubstr;

constexpr weft__planner kH100 = {
    .type = WEFT_GEMM_DOUBLE, .multiprocessors = 132, .has_kernel = true};

void *At(uint64_t element) {
  return reinterpret_cast<void *>(4096 + element * sizeof(double));
}

// The matrices of different `place`s lie far apart.
weft_gemm_product Product(uint64_t place, int m, int n, int k) {
  const auto at = [&](uint64_t operand) { return At((3 * place + operand) << 30); };
  return {WEFT_OP_N, WEFT_OP_N, m, n, k, {1, 0}, at(0), m, at(1), k, {0, 0}, at(2), m};
}

struct Built {
  explicit Built(const Products &products, const weft__planner &planner = kH100) {
    const weft_gemm_stage stage = {products.data(), products.size()};
    message = weft_status_message(weft__schedule_build(&planner, &stage, 1, &schedule));
  }
  Built(const Built &) = delete;
  Built &operator=(const Built &) = delete;
  ~Built() { weft__schedule_free(&schedule); }

  weft__schedule schedule{};
  std::string message;
};

TEST(Planner, NamesTheProductAndItsFault) {
  using Spoil = void (*)(weft_gemm_product &);
  const std::pair<Spoil, const char *> cases[] = {
      {[](auto &p) { p.n = -2; }, "m (4), n (-2) and k (6) must not be negative"},
      {[](auto &p) { p.lda = 3; }, "lda is 3, but a is stored with 4 rows"},
      {[](auto &p) { p.op_a = WEFT_OP_T; }, "lda is 4, but a is stored with 6 rows"},
      {[](auto &p) { p.ldc = -4; }, "ldc is -4"},
      {[](auto &p) { p.op_b = static_cast<weft_op>(3); }, "op_a (0) and op_b (3)"},
      {[](auto &p) { p.b = nullptr; }, "b is NULL"},
      {[](auto &p) { p.c = reinterpret_cast<void *>(4100); }, "c is not aligned"},
      {[](auto &p) { p.c = reinterpret_cast<void *>(-16); }, "c runs past the end"},
      {[](auto &p) { p.beta.im = 1; }, "alpha or beta is complex"},
  };
  for (const auto &[spoil, words] : cases) {
    Products products = {Product(0, 4, 5, 6), Product(1, 4, 5, 6)};
    spoil(products[1]);
    EXPECT_THAT(Built(products).message, HasSubstr(std::string("stage 0, product 1: ") + words));
  }
  EXPECT_THAT(Built({}, {}).message, HasSubstr("0 is not a weft_gemm_type"));
}

TEST(Planner, RefusesTooManyProductsWithoutReadingThem) {
  const weft_gemm_stage stage = {static_cast<weft_gemm_product *>(At(0)),
                                 WEFT_GEMM_MAX_PRODUCTS + 1};
  weft__schedule schedule;
  EXPECT_EQ(weft_status_code(weft__schedule_build(&kH100, &stage, 1, &schedule)), WEFT_FULL);
}

std::set<uint64_t> Elements(const void *address, int rows, int cols, int ld) {
  std::set<uint64_t> elements;
  for (int i = 0; i < rows * cols; i++) {
    elements.insert(reinterpret_cast<uint64_t>(address) / sizeof(double) +
                    static_cast<uint64_t>(i / rows * ld + i % rows));
  }
  return elements;
}

bool Conflict(const weft_gemm_product &writer, const weft_gemm_product &other) {
  std::set<uint64_t> used = Elements(other.a, other.m, other.k, other.lda);
  used.merge(Elements(other.b, other.k, other.n, other.ldb));
  const bool same = writer.c == other.c && writer.m == other.m && writer.n == other.n &&
                    (writer.ldc == other.ldc || writer.n == 1);
  if (!same) used.merge(Elements(other.c, other.m, other.n, other.ldc));
  return std::ranges::any_of(Elements(writer.c, writer.m, writer.n, writer.ldc),
                             [&](uint64_t x) { return used.contains(x); });
}

TEST(Planner, FindsExactlyTheOverlapsThatBruteForceFinds) {
  std::mt19937 random(5);  // NOLINT(cert-msc51-cpp): the cases must repeat
  const auto upto = [&](unsigned most) { return 1 + static_cast<int>(random() % most); };
  const auto anywhere = [&] { return At(random() % 200); };
  int refused = 0;
  for (int trial = 0; trial < 3000; trial++) {
    Products products;
    for (int i = upto(3); i > 0; i--) {
      products.push_back({WEFT_OP_N,
                          WEFT_OP_N,
                          upto(3),
                          upto(3),
                          upto(2),
                          {1, 0},
                          anywhere(),
                          2 + upto(12),
                          anywhere(),
                          2 + upto(12),
                          {1, 0},
                          anywhere(),
                          2 + upto(12)});
    }
    if (trial % 4 == 0) products.push_back(products[0]);
    bool conflict = false;
    for (const weft_gemm_product &writer : products) {
      for (const weft_gemm_product &other : products) conflict |= Conflict(writer, other);
    }
    ASSERT_THAT(Built(products).message, HasSubstr(conflict ? "overlaps" : "ok")) << trial;
    refused += conflict;
  }
  EXPECT_THAT(refused, testing::AllOf(testing::Gt(500), testing::Lt(2500)));
}

TEST(Planner, KeepsMatricesInTheirRegionsAndRegionsApart) {
  weft_gemm_product product = Product(0, 4, 4, 4);
  weft_gemm_region regions[] = {{product.a, 128}, {product.b, 128}, {product.c, 127}};
  weft__planner planner = kH100;
  planner.options = {.regions = regions, .region_count = 3};
  EXPECT_THAT(Built({product}, planner).message, HasSubstr("c does not lie inside one region"));
  regions[2].bytes = 128;
  const Built built({product}, planner);
  const auto move = [&](std::vector<const void *> bases) {
    uint64_t shifts[WEFT_GEMM_MAX_REGIONS];
    return weft_status_message(weft__regions_move(&planner, &built.schedule, bases.data(), shifts));
  };
  EXPECT_STREQ(move({At(0), At(0), At(16)}), "ok");
  EXPECT_THAT(move({At(0), At(0), At(15)}), HasSubstr("writes in region 2 overlaps"));
  regions[1].base = At(15);
  EXPECT_THAT(Built({product}, planner).message, HasSubstr("regions 0 and 1 overlap"));
}

TEST(Planner, LeavesToCublasWhatItDoesBetter) {
  EXPECT_EQ(Built({Product(0, 40, 40, 40)}).schedule.call_count, 0);
  EXPECT_EQ(Built({Product(0, 4096, 4096, 4096)}).schedule.call_count, 1);
  EXPECT_EQ(Built({Product(0, 16, 16, 1 << 20), Product(1, 9, 9, 9), Product(2, 8, 8, 8)})
                .schedule.call_count,
            1);
  Products products;
  for (uint64_t i = 0; i < 50; i++) products.push_back(Product(i, 256, 256, 256));
  const Built strided(products);
  ASSERT_EQ(strided.schedule.call_count, 1);
  EXPECT_EQ(strided.schedule.calls[0].count, 50);
  products[20].k--;
  EXPECT_EQ(Built(products).schedule.call_count, 0);
}

TEST(Planner, MemoryIsLinearAtTenTimesTheLargestWorkload) {
  dmrg_workload workload;
  dmrg_error error;
  ASSERT_TRUE(
      dmrg_workload_read("examples/dmrg/workloads/heisenberg_cylinder_2048.txt", &workload, &error))
      << error.message;
  const auto image_bytes = [&](uint64_t copies) {
    Products products;
    for (uint64_t i = 0; i < copies * workload.product_count; i++) {
      const dmrg_product &p = workload.products[i % workload.product_count];
      products.push_back(Product(i, p.m, p.n, p.k));
    }
    return Built(products).schedule.image_bytes;
  };
  EXPECT_THAT(image_bytes(1),
              testing::AllOf(testing::Gt(workload.product_count * sizeof(weft__term)),
                             testing::Lt(1 << 19)));
  EXPECT_LE(image_bytes(10), 10 * image_bytes(1));
  dmrg_workload_free(&workload);
}

}  // namespace
