// Random products in one arena, and a check of that arena against plain cuBLAS calls.
//
// Every matrix is surrounded by NaNs, in its leading dimension too. So a stray read spoils a
// result, and a stray write changes a guard.
#ifndef WEFT_TESTS_BLAS_PROBLEM_H_
#define WEFT_TESTS_BLAS_PROBLEM_H_

#include <weft/blas.h>

#include <optional>
#include <random>
#include <vector>

#include "tests/cuda/fixture.h"

using Products = std::vector<weft_gemm_product>;
using Bytes = std::vector<char>;

struct Shape {
  int m, n, k;
};

class Problem {
 public:
  Problem(weft_gemm_type type, uint64_t seed, bool tf32 = false);

  int Between(int low, int high);
  Shape AnyShape(int most);  // small sides are the likeliest, and some are zero

  // Appends a product with random ops, factors and leading dimensions to the last stage.
  weft_gemm_product &Add(Shape shape);
  // The same, with the output of the product before it.
  weft_gemm_product &AddTerm(int k);
  // A matrix of numbers in [-1, 1]. Until Place, an address is an offset in the arena.
  void *Matrix(int rows, int cols, int ld);

  // Puts the arena on the current device, and works out what it should become.
  weft_status Place(weft_task *task);
  // A copy of the arena as it was before any product ran.
  weft_status Clone(weft_task *task, char **copy) const;

  weft_status Plan(weft_task *task, weft_gemm_plan **plan) const;
  [[nodiscard]] Bytes Read(const char *arena) const;
  [[nodiscard]] testing::AssertionResult IsSolvedIn(const char *arena) const;
  [[nodiscard]] bool IsUntouched() const { return Read(arena_) == start_; }

  [[nodiscard]] char *arena() const { return arena_; }
  [[nodiscard]] size_t element_size() const { return real_size() * (is_complex() ? 2 : 1); }

  weft_gemm_type type;
  std::vector<Products> stages = {{}};

 private:
  [[nodiscard]] bool is_complex() const { return type >= WEFT_GEMM_COMPLEX_FLOAT; }
  [[nodiscard]] size_t real_size() const;
  [[nodiscard]] double RealAt(const Bytes &bytes, size_t index) const;
  weft_scalar AnyFactor();
  void Prepare(const weft_gemm_product &product);
  weft_status Reference(cublasHandle_t handle, const weft_gemm_product &product, char *arena) const;

  bool tf32_;
  std::mt19937_64 random_;
  Bytes start_;
  Bytes expected_;
  std::vector<float> bounds_;  // for each real; zero where nothing may change
  char *arena_ = nullptr;
};

// Runs the plan on a lease of its own, and waits.
weft_status RunPlan(weft_task *task, weft_gemm_plan *plan, const void *const *bases = nullptr);

// Captures a run on `base` into a graph, launches that, and waits.
weft_status RunCaptured(weft_task *task, weft_gemm_plan *plan, const weft_blas_lease &lease,
                        const void *base);

// Places the problem, runs it as a plan, and expects the right result.
weft_status SolveByPlan(weft_task *task, Problem &problem);

// Gives each product of a placed problem to a task that calls weft_gemm, and expects the right
// result.
weft_status SolveByTasks(weft_task *task, const Problem &problem,
                         const weft_gemm_call_options *options = nullptr);

#endif  // WEFT_TESTS_BLAS_PROBLEM_H_
