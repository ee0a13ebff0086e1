// The rules for a single product, and the matrices that it touches.
#ifndef WEFT_BLAS_PLANNER_PRODUCT_H_
#define WEFT_BLAS_PLANNER_PRODUCT_H_

#include <stdint.h>
#include <weft/gemm_product.h>
#include <weft/status.h>

#include "blas/planner/footprint.h"

typedef enum weft__operand { WEFT__A, WEFT__B, WEFT__C } weft__operand;

static inline bool weft__type_is_complex(weft_gemm_type type) {
  return type == WEFT_GEMM_COMPLEX_FLOAT || type == WEFT_GEMM_COMPLEX_DOUBLE;
}

static inline bool weft__type_is_single(weft_gemm_type type) {
  return type == WEFT_GEMM_FLOAT || type == WEFT_GEMM_COMPLEX_FLOAT;
}

static inline size_t weft__type_size(weft_gemm_type type) {
  return (weft__type_is_single(type) ? sizeof(float) : sizeof(double)) *
         (weft__type_is_complex(type) ? 2 : 1);
}

static inline bool weft__scalar_is(weft_scalar scalar, double value) {
  return scalar.re == value && scalar.im == 0;
}

static inline bool weft__product_writes(const weft_gemm_product *product) {
  return product->m > 0 && product->n > 0;
}

static inline bool weft__product_reads(const weft_gemm_product *product) {
  return weft__product_writes(product) && product->k > 0 && !weft__scalar_is(product->alpha, 0);
}

static inline const void *weft__product_address(const weft_gemm_product *product,
                                                weft__operand operand) {
  return (const void *[]){product->a, product->b, product->c}[operand];
}

static inline weft_status weft__gemm_no_memory(void) {
  static const weft_error error = {WEFT_NO_MEMORY, 0, "out of memory while preparing products"};
  return &error;
}

weft_status weft__type_check(weft_gemm_type type);

// Checks everything but overlaps. The error does not say which product it is about.
weft_status weft__product_check(weft_gemm_type type, const weft_gemm_product *product);

// For a checked product that belongs to no stage.
weft_status weft__product_check_overlap(weft_gemm_type type, const weft_gemm_product *product);

// For an operand that a checked product really reads or writes.
weft__footprint weft__product_footprint(weft_gemm_type type, const weft_gemm_product *product,
                                        weft__operand operand);

#endif  // WEFT_BLAS_PLANNER_PRODUCT_H_
