#include "blas/planner/product.h"

// A matrix as it is stored, before its op.
typedef struct stored {
  uint64_t address;
  int rows;
  int cols;
  int ld;
} stored;

static stored stored_matrix(const weft_gemm_product *p, weft__operand operand) {
  if (operand == WEFT__A) {
    const bool plain = p->op_a == WEFT_OP_N;
    return (stored){(uintptr_t)p->a, plain ? p->m : p->k, plain ? p->k : p->m, p->lda};
  }
  if (operand == WEFT__B) {
    const bool plain = p->op_b == WEFT_OP_N;
    return (stored){(uintptr_t)p->b, plain ? p->k : p->n, plain ? p->n : p->k, p->ldb};
  }
  return (stored){(uintptr_t)p->c, p->m, p->n, p->ldc};
}

static uint64_t span_in_elements(stored matrix) {
  return (uint64_t)(matrix.cols - 1) * (uint64_t)matrix.ld + (uint64_t)matrix.rows;
}

static weft_status check_matrix(stored matrix, char name, size_t size, bool used) {
  if (matrix.ld < matrix.rows) {
    return weft_fail(WEFT_INVALID, 0, "ld%c is %d, but %c is stored with %d rows", name, matrix.ld,
                     name, matrix.rows);
  }
  if (!used) return WEFT_OK;
  if (matrix.address == 0) return weft_fail(WEFT_INVALID, 0, "%c is NULL", name);
  if (matrix.address & (size - 1)) {
    return weft_fail(WEFT_INVALID, 0, "%c is not aligned to its %zu-byte elements", name, size);
  }
  uint64_t end;
  if (__builtin_mul_overflow(span_in_elements(matrix), size, &end) ||
      __builtin_add_overflow(matrix.address, end, &end)) {
    return weft_fail(WEFT_INVALID, 0, "%c runs past the end of the address space", name);
  }
  return WEFT_OK;
}

weft_status weft__type_check(weft_gemm_type type) {
  if (type >= WEFT_GEMM_FLOAT && type <= WEFT_GEMM_COMPLEX_DOUBLE) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0, "%d is not a weft_gemm_type", (int)type);
}

weft_status weft__product_check(weft_gemm_type type, const weft_gemm_product *product) {
  if ((unsigned)product->op_a > WEFT_OP_C || (unsigned)product->op_b > WEFT_OP_C) {
    return weft_fail(WEFT_INVALID, 0, "op_a (%d) and op_b (%d) must each be a weft_op",
                     (int)product->op_a, (int)product->op_b);
  }
  if (product->m < 0 || product->n < 0 || product->k < 0) {
    return weft_fail(WEFT_INVALID, 0, "m (%d), n (%d) and k (%d) must not be negative", product->m,
                     product->n, product->k);
  }
  if (!weft__type_is_complex(type) && (product->alpha.im != 0 || product->beta.im != 0)) {
    return weft_fail(WEFT_INVALID, 0, "alpha or beta is complex, but the type is real");
  }
  const size_t size = weft__type_size(type);
  const bool reads = weft__product_reads(product);
  WEFT_TRY(check_matrix(stored_matrix(product, WEFT__A), 'a', size, reads));
  WEFT_TRY(check_matrix(stored_matrix(product, WEFT__B), 'b', size, reads));
  return check_matrix(stored_matrix(product, WEFT__C), 'c', size, weft__product_writes(product));
}

weft__footprint weft__product_footprint(weft_gemm_type type, const weft_gemm_product *product,
                                        weft__operand operand) {
  const stored matrix = stored_matrix(product, operand);
  const uint64_t size = weft__type_size(type);
  const uint64_t bytes = span_in_elements(matrix) * size;
  weft__footprint footprint = {matrix.address, matrix.address + bytes, bytes, bytes, 1};
  if (matrix.cols > 1 && matrix.ld > matrix.rows) {
    footprint.height = (uint64_t)matrix.rows * size;
    footprint.pitch = (uint64_t)matrix.ld * size;
    footprint.cols = (uint32_t)matrix.cols;
  }
  return footprint;
}

weft_status weft__product_check_overlap(weft_gemm_type type, const weft_gemm_product *product) {
  if (!weft__product_reads(product)) return WEFT_OK;
  const weft__footprint output = weft__product_footprint(type, product, WEFT__C);
  const weft__bounds bounds = weft__bounds_of(&output);
  for (weft__operand operand = WEFT__A; operand < WEFT__C; operand++) {
    const weft__footprint input = weft__product_footprint(type, product, operand);
    if (weft__bounds_meet(&bounds, &input)) {
      return weft_fail(WEFT_INVALID, 0, "%c overlaps c", "ab"[operand]);
    }
  }
  return WEFT_OK;
}
