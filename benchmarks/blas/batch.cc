#include "benchmarks/blas/batch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "examples/dmrg/workload.h"

namespace {

// The standard fixes the engine's numbers but not its distributions'.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}
  double Fraction() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  int Between(int low, int high) { return low + static_cast<int>(Fraction() * (high - low + 1)); }
  int LogBetween(int low, int high) {
    return static_cast<int>(std::lround(low * std::pow(1.0 * high / low, Fraction())));
  }

 private:
  std::mt19937_64 engine_;
};

// With new inputs, and a new output unless it adds to the last product's.
void Append(Batch &batch, Shape shape, weft_op op_a = WEFT_OP_N, weft_op op_b = WEFT_OP_N,
            bool adds = false) {
  const auto [m, n, k] = shape;
  weft_gemm_product product = {.op_a = op_a, .op_b = op_b, .m = m, .n = n, .k = k, .alpha = {1, 0}};
  product.lda = op_a == WEFT_OP_N ? m : k;
  product.a = batch.Allocate(product.lda, op_a == WEFT_OP_N ? k : m);
  product.ldb = op_b == WEFT_OP_N ? k : n;
  product.b = batch.Allocate(product.ldb, op_b == WEFT_OP_N ? n : k);
  product.beta.re = adds;
  product.ldc = m;
  product.c = adds ? batch.stages[0].back().c : batch.Allocate(m, n);
  batch.stages[0].push_back(product);
}

weft_op Op(char letter) {
  return static_cast<weft_op>(std::string_view("NTC").find(letter));
}

Shape DrawShape(Random &random, int family, int low, int high) {
  const auto side = [&] { return random.LogBetween(low, high); };
  const auto even = [&] { return random.Between(low, high); };
  switch (family) {
    case 0:
      return {side(), side(), side()};
    case 1:
      return {even(), even(), even()};
    case 2: {  // near cubes
      const int s = side();
      return {s, s + random.Between(0, 3), s + random.Between(0, 3)};
    }
    case 3: {  // a few giants among dwarfs
      const int most = random.Fraction() < 0.02 ? 3 * high : 16;
      return {random.Between(most / 2, most), random.Between(most / 2, most),
              random.Between(most / 2, most)};
    }
    case 4:  // low-rank updates
      return {even(), even(), random.Between(1, 16)};
    case 5:  // a few vectors
      return {2 * even(), random.Between(1, 8), 2 * even()};
    default:  // inner products
      return {random.Between(2, 48), random.Between(2, 48), 16 * side()};
  }
}

}  // namespace

void *Batch::Allocate(int ld, int cols) {
  const size_t offset = bytes;
  bytes += (static_cast<size_t>(ld) * static_cast<size_t>(cols) * element_size() + 15) / 16 * 16;
  return reinterpret_cast<void *>(offset);
}

void Batch::MoveTo(void *arena) {
  const auto moved = [&](const void *offset) {
    return static_cast<char *>(arena) + reinterpret_cast<size_t>(offset);
  };
  for (Products &stage : stages) {
    for (weft_gemm_product &product : stage) {
      product.a = moved(product.a);
      product.b = moved(product.b);
      product.c = moved(product.c);
    }
  }
}

Batch Workload(const std::string &path) {
  dmrg_workload workload;
  dmrg_error error;
  if (!dmrg_workload_read(path.c_str(), &workload, &error))
    Check(weft_fail(WEFT_INVALID, 0, "%s", error.message));
  Batch batch = {workload.is_complex ? WEFT_GEMM_COMPLEX_DOUBLE : WEFT_GEMM_DOUBLE,
                 std::vector<Products>(workload.stage_count), workload.doubles * sizeof(double)};
  const auto at = [&](int block) {
    return reinterpret_cast<void *>(workload.blocks[block].offset * sizeof(double));
  };
  for (size_t stage = 0; stage < workload.stage_count; stage++) {
    for (size_t i = 0; i < workload.stages[stage].count; i++) {
      const dmrg_product &p = workload.products[workload.stages[stage].first + i];
      batch.stages[stage].push_back({Op(p.op_a),
                                     Op(p.op_b),
                                     p.m,
                                     p.n,
                                     p.k,
                                     {p.re, p.im},
                                     at(p.a),
                                     workload.blocks[p.a].rows,
                                     at(p.b),
                                     workload.blocks[p.b].rows,
                                     {p.first_use ? 0.0 : 1.0, 0},
                                     at(p.c),
                                     p.m});
    }
  }
  dmrg_workload_free(&workload);
  return batch;
}

Batch Ragged(weft_gemm_type type, int longest_side) {
  Batch batch = {type};
  Random random(1);
  for (int i = 0; i < 4096; i++) Append(batch, DrawShape(random, 0, 4, longest_side));
  return batch;
}

Batch Uniform(weft_gemm_type type, Shape shape, int count) {
  Batch batch = {type};
  for (int i = 0; i < count; i++) Append(batch, shape);
  return batch;
}

Batch Drawn(uint64_t seed) {
  constexpr size_t kMostBytes = size_t{1} << 30;
  Random random(seed);
  Batch batch = {static_cast<weft_gemm_type>(WEFT_GEMM_FLOAT + seed % 4)};
  const int family = static_cast<int>(seed % 7);
  const int high = random.LogBetween(16, 640);
  const int low = random.LogBetween(1, high / 2);
  const size_t count = static_cast<size_t>(random.LogBetween(32, 2048));
  const int most_terms = random.Fraction() < 0.5 ? 1 : random.Between(2, 12);
  const auto op_a = static_cast<weft_op>(random.Between(0, 2));
  const auto op_b = static_cast<weft_op>(random.Between(0, 2));
  while (batch.stages[0].size() < count && batch.bytes < kMostBytes) {
    Shape shape = DrawShape(random, family, low, high);
    for (int term = 0, terms = random.Between(1, most_terms); term < terms; term++) {
      Append(batch, shape, op_a, op_b, term > 0);
      shape.k = DrawShape(random, family, low, high).k;
    }
  }
  return batch;
}
