#include "benchmarks/blas/arena.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace {

// Numbers in [-1, 1] with full mantissas, since zeros would draw less power and run faster.
template <typename Real>
void Fill(void *data, size_t bytes) {
  static const std::vector<Real> numbers = [] {
    std::vector<Real> made(100003);
    for (size_t i = 0; i < made.size(); i++)
      made[i] = static_cast<Real>(std::sin(static_cast<double>(i * i)));
    return made;
  }();
  size_t filled = std::min(bytes, numbers.size() * sizeof(Real));
  Check(cudaMemcpy(data, numbers.data(), filled, cudaMemcpyDefault));
  for (; filled < bytes; filled *= 2) {
    Check(cudaMemcpy(static_cast<char *>(data) + filled, data, std::min(filled, bytes - filled),
                     cudaMemcpyDefault));
  }
  Check(cudaDeviceSynchronize());
}

// Overwrites `data`.
template <typename Real, auto kAxpy, auto kNorm>
double RelativeError(void *data, const void *expected, size_t bytes) {
  static cublasHandle_t handle = nullptr;
  if (!handle) Check(cublasCreate(&handle));
  const auto count = static_cast<int>(bytes / sizeof(Real));
  const Real minus_one = -1;
  Real error = 0;
  Real size = 0;
  Check(kAxpy(handle, count, &minus_one, static_cast<const Real *>(expected), 1,
              static_cast<Real *>(data), 1));
  Check(kNorm(handle, count, static_cast<const Real *>(data), 1, &error));
  Check(kNorm(handle, count, static_cast<const Real *>(expected), 1, &size));
  return error / size;
}

}  // namespace

Arena::Memory Arena::Allocate(size_t bytes) {
  void *data = nullptr;
  Check(cudaMalloc(&data, bytes));
  return {data, cudaFree};
}

Arena::Arena(Batch batch)
    : batch_(std::move(batch)), data_(Allocate(batch_.bytes)), expected_(Allocate(batch_.bytes)) {
  batch_.MoveTo(data_.get());
  Refill();
  Loop(batch_)();
  Check(cudaMemcpy(expected_.get(), data_.get(), batch_.bytes, cudaMemcpyDefault));
}

void Arena::Refill() const {
  (batch_.is_single() ? Fill<float> : Fill<double>)(data_.get(), batch_.bytes);
}

void Arena::Verify(const Runner &run) const {
  Refill();
  run();
  const auto measure = batch_.is_single() ? RelativeError<float, cublasSaxpy, cublasSnrm2>
                                          : RelativeError<double, cublasDaxpy, cublasDnrm2>;
  const double error = measure(data_.get(), expected_.get(), batch_.bytes);
  const bool close = error < (batch_.is_single() ? 1e-4 : 1e-12);
  if (!close) Check(weft_fail(WEFT_FAILED, 0, "the result is wrong by %g of its norm", error));
  Refill();
}
