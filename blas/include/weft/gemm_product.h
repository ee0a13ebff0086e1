// The description of a matrix product, shared by plans and by weft_gemm.
#ifndef WEFT_GEMM_PRODUCT_H_
#define WEFT_GEMM_PRODUCT_H_

#include <stdbool.h>
#include <stddef.h>
#include <weft/status.h>

WEFT__BEGIN

// The element type of A, B and C. Zero is no type, so a forgotten field is an error.
typedef enum weft_gemm_type {
  WEFT_GEMM_FLOAT = 1,
  WEFT_GEMM_DOUBLE,
  WEFT_GEMM_COMPLEX_FLOAT,
  WEFT_GEMM_COMPLEX_DOUBLE,
} weft_gemm_type;

// As is, transposed, or transposed and conjugated. For a real type, C means T.
typedef enum weft_op { WEFT_OP_N, WEFT_OP_T, WEFT_OP_C } weft_op;

// A factor of any type. For a real type, `im` must be zero.
typedef struct weft_scalar {
  double re;
  double im;
} weft_scalar;

// C = alpha * op_a(A) * op_b(B) + beta * C, with the arguments and rules of BLAS.
//
// op_a(A) is m by k, op_b(B) is k by n and C is m by n. Matrices are column-major, in device
// memory, and need only their element's alignment (8 bytes for complex float, 16 for complex
// double). With beta zero, of either sign, C is not read. With alpha or k zero, A and B are not
// read. With m or n zero, nothing happens.
typedef struct weft_gemm_product {
  weft_op op_a;
  weft_op op_b;
  int m;
  int n;
  int k;
  weft_scalar alpha;
  const void *a;
  int lda;
  const void *b;
  int ldb;
  weft_scalar beta;
  void *c;
  int ldc;
} weft_gemm_product;

// Products that may run in any order or at once.
//
// Any two of their outputs are either the same matrix (same c, m, n and ldc) or share no element,
// and no output shares an element with an input. Products with the same output act as if applied in
// list order, so to sum them give each but the first a beta of one.
typedef struct weft_gemm_stage {
  const weft_gemm_product *products;
  size_t count;
} weft_gemm_stage;

// A range of device memory that holds matrices and can be exchanged when a plan runs.
typedef struct weft_gemm_region {
  const void *base;
  size_t bytes;
} weft_gemm_region;

// Limits of one plan.
enum { WEFT_GEMM_MAX_PRODUCTS = 1 << 28, WEFT_GEMM_MAX_REGIONS = 16 };

// Choices for a plan. NULL or a zeroed struct gives the defaults.
typedef struct weft_gemm_options {
  // Lets the float types round their inputs to TF32's 10-bit mantissa.
  bool tf32;
  // Disjoint regions that together hold every matrix. Without them the plan is tied to the
  // addresses in its products.
  const weft_gemm_region *regions;
  size_t region_count;
} weft_gemm_options;

WEFT__END

#endif
