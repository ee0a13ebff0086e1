// The work of each loop. A pass is kSteps loops over kCount indices, one after another. kChunk is
// the piece that suits a dynamic schedule, or zero where a static one is best.
#ifndef WEFT_BENCHMARKS_HOST_LOOPS_H_
#define WEFT_BENCHMARKS_HOST_LOOPS_H_

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "benchmarks/host/harness.h"

// y += 2x. Each index counts the passes over it, up to the last count that a float can hold.
template <size_t Count>
class Axpy {
 public:
  static constexpr size_t kCount = Count, kChunk = 0, kSteps = 1;

  Axpy() { data_->x.fill(0.5F); }

  OPAQUE void Run(size_t /*step*/, size_t begin, size_t end) {
    const float *__restrict x = data_->x.data();
    float *__restrict y = data_->y.data();
    for (size_t i = begin; i < end; i++) y[i] += 2 * x[i];
  }

  bool HasRun(int64_t passes) const {
    auto expected = static_cast<float>(std::min<int64_t>(passes, 1 << 24));
    return std::ranges::all_of(data_->y, [&](float y) { return y == expected; });
  }

 private:
  // At the same place in a page for every implementation.
  struct alignas(4096) Data {
    std::array<float, kCount> x, y;
  };

  // Every thread reads this pointer, so it keeps clear of what the caller writes on its stack.
  alignas(128) std::unique_ptr<Data> data_ = std::make_unique<Data>();
};

// An index costs from nothing to about 2 us, in proportion to its value.
class Ramp {
 public:
  static constexpr size_t kCount = 16384, kChunk = 16, kSteps = 1;

  OPAQUE void Run(size_t /*step*/, size_t begin, size_t end) {
    for (size_t i = begin; i < end; i++) sums_[i] += Term(i);
  }

  bool HasRun(int64_t passes) const {
    for (size_t i = 0; i < kCount; i++) {
      if (sums_[i] != Term(i) * static_cast<uint64_t>(passes)) return false;
    }
    return true;
  }

 private:
  static uint64_t Term(size_t index) { return Mix(index, index / 32); }

  alignas(128) std::vector<uint64_t> sums_ = std::vector<uint64_t>(kCount);
};

// The same, after a pause in which threads go to sleep.
class RampFromSleep : public Ramp {};

// Each point of a square of floats becomes the mean of its four neighbours, and an index is a row.
// The square holds a paraboloid, which that raises by exactly one, so a row that is missed or runs
// early shows in the result. Floats hold the sums exactly for 15,000 passes.
template <size_t Side>
class Jacobi {
 public:
  static constexpr size_t kCount = Side, kChunk = 0, kSteps = 200;

  Jacobi() {
    for (size_t i = 0; i < Side * Side; i++) data_->grids[0][i] = Height(i);
  }

  OPAQUE void Run(size_t step, size_t begin, size_t end) {
    for (size_t row = begin; row < end; row++) {
      const float *__restrict in = &data_->grids[step % 2][row * Side];
      float *__restrict out = &data_->grids[1 - step % 2][row * Side];
      if (row == 0 || row == Side - 1) {
        for (size_t i = 0; i < Side; i++) out[i] = in[i] + 1;
        continue;
      }
      const float *above = in - Side, *below = in + Side;
      out[0] = in[0] + 1;
      for (size_t i = 1; i < Side - 1; i++) {
        out[i] = 0.25F * (in[i - 1] + in[i + 1] + above[i] + below[i]);
      }
      out[Side - 1] = in[Side - 1] + 1;
    }
  }

  bool HasRun(int64_t passes) const {
    auto rise = static_cast<float>(static_cast<size_t>(passes) * kSteps);
    for (size_t i = 0; i < Side * Side; i++) {
      if (data_->grids[0][i] != Height(i) + rise) return false;
    }
    return true;
  }

 private:
  static float Height(size_t point) {
    size_t row = point / Side, column = point % Side;
    float x = static_cast<float>(column) - Side / 2.0F, y = static_cast<float>(row) - Side / 2.0F;
    return x * x + y * y;
  }

  // The padding keeps a store from sharing its low address bits with the loads that follow it.
  struct alignas(4096) Data {
    std::array<std::array<float, Side * Side + 256>, 2> grids;
  };

  alignas(128) std::unique_ptr<Data> data_ = std::make_unique<Data>();
};

#endif
