// The products that the planner leaves to cuBLAS.
#include "blas/engine/engine.h"
#include "blas/planner/product.h"

// A complex number starts with its real part, so this serves the real types too.
typedef union factor {
  cuComplex in_float;
  cuDoubleComplex in_double;
} factor;

// Some of cuBLAS's kernels know a zero by its bits, and so read C if beta is a negative one.
static double without_negative_zero(double x) {
  return x == 0 ? 0 : x;
}

static float narrowed(double x) {
  return (float)without_negative_zero((float)x);
}

static factor factor_of(weft_gemm_type type, weft_scalar x) {
  if (weft__type_is_single(type)) return (factor){.in_float = {narrowed(x.re), narrowed(x.im)}};
  return (factor){.in_double = {without_negative_zero(x.re), without_negative_zero(x.im)}};
}

static void *moved(const void *address, uint64_t shift) {
  return (void *)((uintptr_t)address + shift);
}

static int at_least_one(int ld) {
  return ld > 0 ? ld : 1;
}

weft_status weft__cublas_enqueue(const weft__planner *planner, cublasHandle_t handle,
                                 const weft__cublas_call *call, const uint64_t *shifts) {
  static const cublasOperation_t ops[] = {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C};
  static const cudaDataType types[] = {[WEFT_GEMM_FLOAT] = CUDA_R_32F,
                                       [WEFT_GEMM_DOUBLE] = CUDA_R_64F,
                                       [WEFT_GEMM_COMPLEX_FLOAT] = CUDA_C_32F,
                                       [WEFT_GEMM_COMPLEX_DOUBLE] = CUDA_C_64F};
  const weft_gemm_product *p = &call->product;
  const cudaDataType type = types[planner->type];
  cublasComputeType_t compute = CUBLAS_COMPUTE_64F;
  if (weft__type_is_single(planner->type)) {
    compute = planner->options.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  }
  const bool reads = weft__product_reads(p);
  const factor alpha = factor_of(planner->type, reads ? p->alpha : (weft_scalar){0});
  const factor beta = factor_of(planner->type, p->beta);
  void *c = moved(p->c, shifts[call->regions[WEFT__C]]);
  const void *a = reads ? moved(p->a, shifts[call->regions[WEFT__A]]) : c;
  const void *b = reads ? moved(p->b, shifts[call->regions[WEFT__B]]) : c;
  const int k = reads ? p->k : 0;
  if (call->count == 1) {
    return weft_cublas(cublasGemmEx(handle, ops[p->op_a], ops[p->op_b], p->m, p->n, k, &alpha, a,
                                    type, at_least_one(p->lda), b, type, at_least_one(p->ldb),
                                    &beta, c, type, p->ldc, compute, CUBLAS_GEMM_DEFAULT));
  }
  return weft_cublas(cublasGemmStridedBatchedEx(
      handle, ops[p->op_a], ops[p->op_b], p->m, p->n, k, &alpha, a, type, p->lda,
      call->strides[WEFT__A], b, type, p->ldb, call->strides[WEFT__B], &beta, c, type, p->ldc,
      call->strides[WEFT__C], call->count, compute, CUBLAS_GEMM_DEFAULT));
}
