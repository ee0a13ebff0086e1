#include "tests/blas/problem.h"

#include <array>
#include <cfloat>
#include <cmath>
#include <cstring>

namespace {

constexpr char kNanByte = -1;

size_t Offset(const void *address) {
  return reinterpret_cast<size_t>(address);
}

double Magnitude(weft_scalar x) {
  return std::hypot(x.re, x.im);
}

}  // namespace

Problem::Problem(weft_gemm_type element_type, uint64_t seed, bool tf32)
    : type(element_type), tf32_(tf32), random_(seed), start_(256, kNanByte) {}

size_t Problem::real_size() const {
  return type == WEFT_GEMM_FLOAT || type == WEFT_GEMM_COMPLEX_FLOAT ? sizeof(float)
                                                                    : sizeof(double);
}

int Problem::Between(int low, int high) {
  return low + static_cast<int>(random_() % static_cast<uint64_t>(high - low + 1));
}

Shape Problem::AnyShape(int most) {
  const auto side = [&] { return Between(0, 40) == 0 ? 0 : Between(1, Between(1, most)); };
  return {side(), side(), side()};
}

weft_scalar Problem::AnyFactor() {
  const int kind = Between(0, 7);
  if (kind < 4) return {kind == 0 ? 0.0 : 1.0, 0};
  return {Between(-70, 70) / 100.0, is_complex() ? Between(-70, 70) / 100.0 : 0};
}

void *Problem::Matrix(int rows, int cols, int ld) {
  const size_t offset = start_.size();
  const size_t pitch = static_cast<size_t>(ld) * element_size();
  start_.resize(offset + pitch * static_cast<size_t>(cols) +
                    static_cast<size_t>(Between(1, 4)) * element_size(),
                kNanByte);
  for (size_t col = 0; col < static_cast<size_t>(cols); col++) {
    char *at = start_.data() + offset + col * pitch;
    for (const char *end = at + static_cast<size_t>(rows) * element_size(); at < end;
         at += real_size()) {
      const double wide = static_cast<double>(random_()) * 0x1p-63 - 1;
      const auto narrow = static_cast<float>(wide);
      std::memcpy(at, real_size() == sizeof wide ? static_cast<const void *>(&wide) : &narrow,
                  real_size());
    }
  }
  return reinterpret_cast<void *>(offset);
}

weft_gemm_product &Problem::Add(Shape shape) {
  const auto [m, n, k] = shape;
  weft_gemm_product p = {static_cast<weft_op>(Between(0, 2)),
                         static_cast<weft_op>(Between(0, 2)),
                         m,
                         n,
                         k,
                         AnyFactor()};
  const auto matrix = [&](int rows, int cols, weft_op op, int &ld) {
    if (op != WEFT_OP_N) std::swap(rows, cols);
    ld = std::max(1, rows + Between(0, 1) * Between(1, 5));
    return Matrix(rows, cols, ld);
  };
  p.a = matrix(m, k, p.op_a, p.lda);
  p.b = matrix(k, n, p.op_b, p.ldb);
  p.c = matrix(m, n, WEFT_OP_N, p.ldc);
  p.beta = AnyFactor();
  return stages.back().emplace_back(p);
}

weft_gemm_product &Problem::AddTerm(int k) {
  const weft_gemm_product before = stages.back().back();
  weft_gemm_product &product = Add({before.m, before.n, k});
  product.c = before.c;
  product.ldc = before.ldc;
  return product;
}

// Widens the bounds of the product's output, and fills it with NaNs if nothing may read it.
void Problem::Prepare(const weft_gemm_product &p) {
  const double epsilon = tf32_ ? 0x1p-12 : real_size() == sizeof(float) ? FLT_EPSILON : DBL_EPSILON;
  const auto bound = static_cast<float>(4 * epsilon * (p.k + 8) * (1 + Magnitude(p.alpha)));
  const size_t height = static_cast<size_t>(p.m) * element_size();
  for (size_t col = 0; height > 0 && col < static_cast<size_t>(p.n); col++) {
    const size_t offset = Offset(p.c) + col * static_cast<size_t>(p.ldc) * element_size();
    float *bounds = &bounds_[offset / real_size()];
    if (*bounds == 0 && Magnitude(p.beta) == 0) std::memset(&start_[offset], kNanByte, height);
    for (const float *end = bounds + height / real_size(); bounds < end; bounds++) *bounds += bound;
  }
}

weft_status Problem::Reference(cublasHandle_t handle, const weft_gemm_product &p,
                               char *arena) const {
  const bool single = real_size() == sizeof(float);
  const cudaDataType data =
      std::array{CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F}[type - WEFT_GEMM_FLOAT];
  const float narrow[] = {static_cast<float>(p.alpha.re), static_cast<float>(p.alpha.im),
                          static_cast<float>(p.beta.re), static_cast<float>(p.beta.im)};
  const cuDoubleComplex wide[] = {{p.alpha.re, p.alpha.im}, {p.beta.re, p.beta.im}};
  const auto factor = [&](size_t i) {
    return single ? static_cast<const void *>(&narrow[2 * i]) : &wide[i];
  };
  return weft_cublas(cublasGemmEx(
      handle, static_cast<cublasOperation_t>(p.op_a), static_cast<cublasOperation_t>(p.op_b), p.m,
      p.n, p.k, factor(0), arena + Offset(p.a), data, p.lda, arena + Offset(p.b), data, p.ldb,
      factor(1), arena + Offset(p.c), data, p.ldc, single ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F,
      CUBLAS_GEMM_DEFAULT));
}

weft_status Problem::Clone(weft_task *task, char **copy) const {
  weft_stream stream;
  WEFT_TRY(Acquire(task, &stream));
  WEFT_TRY(weft_memory_alloc(task, &stream, WEFT_MEMORY_DEVICE, start_.size(),
                             reinterpret_cast<void **>(copy)));
  WEFT_TRY(weft_memory_copy(&stream, *copy, start_.data(), start_.size()));
  return weft_stream_finish(task, &stream);
}

weft_status Problem::Place(weft_task *task) {
  bounds_.resize(start_.size() / real_size());
  for (const Products &stage : stages) {
    for (const weft_gemm_product &product : stage) Prepare(product);
  }
  char *reference = nullptr;
  WEFT_TRY(Clone(task, &reference));
  WEFT_TRY(Clone(task, &arena_));
  weft_blas_lease lease;
  WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
  for (Products &stage : stages) {
    for (weft_gemm_product &product : stage) {
      WEFT_TRY(Reference(lease.handle, product, reference));
      product.a = arena_ + Offset(product.a);
      product.b = arena_ + Offset(product.b);
      product.c = arena_ + Offset(product.c);
    }
  }
  WEFT_TRY(weft_blas_finish(task, &lease));
  expected_ = Read(reference);
  return weft_memory_free(nullptr, reference);
}

weft_status Problem::Plan(weft_task *task, weft_gemm_plan **plan) const {
  std::vector<weft_gemm_stage> views;
  views.reserve(stages.size());
  for (const Products &stage : stages) views.push_back({stage.data(), stage.size()});
  const weft_gemm_region region = {arena_, start_.size()};
  const weft_gemm_options options = {tf32_, &region, 1};
  return weft_gemm_plan_create(task, type, views.data(), views.size(), &options, plan);
}

Bytes Problem::Read(const char *arena) const {
  Bytes bytes(start_.size());
  EXPECT_EQ(cudaMemcpy(bytes.data(), arena, bytes.size(), cudaMemcpyDeviceToHost), cudaSuccess);
  return bytes;
}

double Problem::RealAt(const Bytes &bytes, size_t index) const {
  if (real_size() == sizeof(float)) return reinterpret_cast<const float *>(bytes.data())[index];
  return reinterpret_cast<const double *>(bytes.data())[index];
}

testing::AssertionResult Problem::IsSolvedIn(const char *arena) const {
  const Bytes found = Read(arena);
  const size_t size = real_size();
  for (size_t i = 0; i < bounds_.size(); i++) {
    const bool right = bounds_[i] == 0
                           ? std::memcmp(&found[i * size], &start_[i * size], size) == 0
                           : std::abs(RealAt(found, i) - RealAt(expected_, i)) <= bounds_[i];
    if (!right) {
      return testing::AssertionFailure()
             << "type " << type << ", byte " << i * size << ": " << RealAt(found, i)
             << " is not within " << bounds_[i] << " of " << RealAt(expected_, i);
    }
  }
  return testing::AssertionSuccess();
}

weft_status RunPlan(weft_task *task, weft_gemm_plan *plan, const void *const *bases) {
  weft_blas_lease lease;
  WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
  const weft_status status = weft_gemm_plan_run(task, plan, &lease, bases);
  const weft_status finished = weft_blas_finish(task, &lease);
  return status ? status : finished;
}

weft_status RunCaptured(weft_task *task, weft_gemm_plan *plan, const weft_blas_lease &lease,
                        const void *base) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  WEFT_TRY(weft_cuda(cudaStreamBeginCapture(lease.stream.cuda, cudaStreamCaptureModeGlobal)));
  EXPECT_OK(weft_gemm_plan_run(task, plan, &lease, &base));
  WEFT_TRY(weft_cuda(cudaStreamEndCapture(lease.stream.cuda, &graph)));
  WEFT_TRY(weft_cuda(cudaGraphInstantiate(&instance, graph, 0)));
  WEFT_TRY(weft_cuda(cudaGraphLaunch(instance, lease.stream.cuda)));
  WEFT_TRY(weft_stream_sync(task, &lease.stream));
  WEFT_TRY(weft_cuda(cudaGraphExecDestroy(instance)));
  return weft_cuda(cudaGraphDestroy(graph));
}

weft_status SolveByPlan(weft_task *task, Problem &problem) {
  WEFT_TRY(problem.Place(task));
  weft_gemm_plan *plan = nullptr;
  WEFT_TRY(problem.Plan(task, &plan));
  EXPECT_OK(RunPlan(task, plan));
  EXPECT_TRUE(problem.IsSolvedIn(problem.arena()));
  return weft_gemm_plan_destroy(task, plan);
}

weft_status SolveByTasks(weft_task *task, const Problem &problem,
                         const weft_gemm_call_options *options) {
  WEFT_TRY(Scope(task, [&](weft_task *parent) -> weft_status {
    for (const weft_gemm_product &product : problem.stages[0]) {
      WEFT_TRY(Spawn(parent, [&](weft_task *child) {
        return weft_gemm(child, problem.type, &product, options);
      }));
    }
    return WEFT_OK;
  }));
  EXPECT_TRUE(problem.IsSolvedIn(problem.arena()));
  return WEFT_OK;
}
