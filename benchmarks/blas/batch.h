// Stages of products over one arena of device memory, and the ways to run them.
#ifndef WEFT_BENCHMARKS_BLAS_BATCH_H_
#define WEFT_BENCHMARKS_BLAS_BATCH_H_

#include <weft/blas.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "benchmarks/cuda/harness.h"

using Products = std::vector<weft_gemm_product>;

struct Batch {
  weft_gemm_type type;
  std::vector<Products> stages = {{}};
  size_t bytes = 0;  // until MoveTo, addresses are offsets into an arena this large

  [[nodiscard]] bool is_single() const {
    return type == WEFT_GEMM_FLOAT || type == WEFT_GEMM_COMPLEX_FLOAT;
  }
  [[nodiscard]] bool is_complex() const { return type >= WEFT_GEMM_COMPLEX_FLOAT; }
  [[nodiscard]] size_t element_size() const {
    return size_t{is_single() ? 4U : 8U} << is_complex();
  }
  [[nodiscard]] double Flops(const weft_gemm_product &product) const {
    return (is_complex() ? 8.0 : 2.0) * product.m * product.n * product.k;
  }

  void *Allocate(int ld, int cols);
  void MoveTo(void *arena);
};

struct Shape {
  int m, n, k;
};

Batch Workload(const std::string &path);
Batch Ragged(weft_gemm_type type, int longest_side);
Batch Uniform(weft_gemm_type type, Shape shape, int count);

// Draws a distribution of shapes from `seed`, and a batch from that.
Batch Drawn(uint64_t seed);

// A peer does its set-up, and returns a function that runs the batch and waits for it. Handles,
// streams and workspaces are made once for the process and never timed, as Weft's are not.
using Runner = std::function<void()>;
Runner Loop(const Batch &batch);
Runner Threads(const Batch &batch);
Runner Graph(const Batch &batch, size_t branches);
Runner FastestGraph(const Batch &batch);
Runner Grouped(const Batch &batch);
Runner Strided(const Batch &batch);

inline void Check(cublasStatus_t status) {
  Check(weft_cublas_status(status, "a peer's call"));
}

#endif
