// A batch in device memory, with the result that a loop of cuBLAS calls gives for it.
#ifndef WEFT_BENCHMARKS_BLAS_ARENA_H_
#define WEFT_BENCHMARKS_BLAS_ARENA_H_

#include <memory>

#include "benchmarks/blas/batch.h"

class Arena {
 public:
  explicit Arena(Batch batch);

  [[nodiscard]] const Batch &batch() const { return batch_; }

  // Calls `run` on fresh data, and ends the program if the result is wrong.
  void Verify(const Runner &run) const;

 private:
  using Memory = std::unique_ptr<void, cudaError_t (*)(void *)>;
  static Memory Allocate(size_t bytes);
  void Refill() const;

  Batch batch_;
  Memory data_;
  Memory expected_;
};

#endif
