// GEMM in its plain, strided, batched and grouped forms, through OpenBLAS.
#include <cblas.h>

#include "blas/openblas/buffer.h"
#include "blas/simulator/handle.h"

struct operand {
  const void *data;  // a matrix, or with `indirect` an array of pointers to matrices
  int ld;
  long long stride;
};

struct gemm {
  enum sim_type type;
  cublasOperation_t op_a, op_b;
  int m, n, k;
  struct operand a, b, c;
  int batch;
  bool indirect;
  struct sim_scalar alpha, beta;
};

static void *matrix(const struct gemm *gemm, const struct operand *operand, int index) {
  if (gemm->indirect) return ((void *const *)operand->data)[index];
  long long offset = index * operand->stride * (long long)weft__sim_type_size(gemm->type);
  return offset ? (char *)operand->data + offset : (char *)operand->data;
}

static void multiply(const struct gemm *g, const void *a, const void *b, void *c) {
  static const CBLAS_TRANSPOSE ops[] = {CblasNoTrans, CblasTrans, CblasConjTrans};
  const void *alpha = weft__sim_scalar_value(&g->alpha);
  const void *beta = weft__sim_scalar_value(&g->beta);
#define GEMM(function, alpha, beta)                                                           \
  function(CblasColMajor, ops[g->op_a], ops[g->op_b], g->m, g->n, g->k, alpha, a, g->a.ld, b, \
           g->b.ld, beta, c, g->c.ld)
  if (g->type == SIM_S) GEMM(cblas_sgemm, *(const float *)alpha, *(const float *)beta);
  if (g->type == SIM_D) GEMM(cblas_dgemm, *(const double *)alpha, *(const double *)beta);
  if (g->type == SIM_C) GEMM(cblas_cgemm, alpha, beta);
  if (g->type == SIM_Z) GEMM(cblas_zgemm, alpha, beta);
}

static cudaError_t run(void *payload) {
  const struct gemm *g = payload;
  for (int i = 0; i < g->batch; i++) {
    const void *a = matrix(g, &g->a, i);
    const void *b = matrix(g, &g->b, i);
    void *c = matrix(g, &g->c, i);
    if (!c || (g->k && (!a || !b))) return cudaErrorIllegalAddress;
    if (!weft__openblas_lock()) return cudaErrorMemoryAllocation;
    multiply(g, a, b, c);
    weft__openblas_unlock();
  }
  return cudaSuccess;
}

static bool holds(struct operand operand, int rows) {
  return operand.ld >= rows && operand.ld >= 1;
}

static cublasStatus_t enqueue(cublasHandle_t handle, struct gemm g, const void *alpha,
                              const void *beta) {
  if ((unsigned)g.op_a > CUBLAS_OP_C || (unsigned)g.op_b > CUBLAS_OP_C || g.m < 0 || g.n < 0 ||
      g.k < 0 || g.batch < 0 || !holds(g.a, g.op_a == CUBLAS_OP_N ? g.m : g.k) ||
      !holds(g.b, g.op_b == CUBLAS_OP_N ? g.k : g.n) || !holds(g.c, g.m))
    return CUBLAS_STATUS_INVALID_VALUE;
  if (g.m == 0 || g.n == 0 || g.batch == 0) return CUBLAS_STATUS_SUCCESS;
  if (!alpha || !beta) return CUBLAS_STATUS_INVALID_VALUE;
  g.alpha = weft__sim_scalar(handle, alpha, weft__sim_type_size(g.type));
  g.beta = weft__sim_scalar(handle, beta, weft__sim_type_size(g.type));
  return weft__sim_blas_launch(handle, run, &g, sizeof g);
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define SHAPE_PARAMETERS \
  cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k

#define DESCRIBE(letter, stride_a, stride_b, stride_c, count, is_indirect)                    \
  (struct gemm) {                                                                             \
    SIM_##letter, transa, transb, m, n, k, {(const void *)A, lda, stride_a},                  \
        {(const void *)B, ldb, stride_b}, {(const void *)C, ldc, stride_c}, .batch = (count), \
        .indirect = (is_indirect)                                                             \
  }

#define ENQUEUE(...)               \
  BLAS_ENTER(handle, SIM_CONTEXT); \
  return enqueue(handle, DESCRIBE(__VA_ARGS__), alpha, beta)

#define DEFINE_GEMMS(letter, T)                                                                    \
  cublasStatus_t cublas##letter##gemm_v2(SHAPE_PARAMETERS, const T *alpha, const T *A, int lda,    \
                                         const T *B, int ldb, const T *beta, T *C, int ldc) {      \
    ENQUEUE(letter, 0, 0, 0, 1, false);                                                            \
  }                                                                                                \
  cublasStatus_t cublas##letter##gemmStridedBatched(                                               \
      SHAPE_PARAMETERS, const T *alpha, const T *A, int lda, long long strideA, const T *B,        \
      int ldb, long long strideB, const T *beta, T *C, int ldc, long long strideC, int batch) {    \
    ENQUEUE(letter, strideA, strideB, strideC, batch, false);                                      \
  }                                                                                                \
  cublasStatus_t cublas##letter##gemmBatched(SHAPE_PARAMETERS, const T *alpha, const T *const A[], \
                                             int lda, const T *const B[], int ldb, const T *beta,  \
                                             T *const C[], int ldc, int batch) {                   \
    ENQUEUE(letter, 0, 0, 0, batch, true);                                                         \
  }

#define DEFINE_GROUPED(letter, T)                                                                  \
  cublasStatus_t cublas##letter##gemmGroupedBatched(                                               \
      cublasHandle_t handle, const cublasOperation_t transa_array[],                               \
      const cublasOperation_t transb_array[], const int m_array[], const int n_array[],            \
      const int k_array[], const T alpha_array[], const T *const Aarray[], const int lda_array[],  \
      const T *const Barray[], const int ldb_array[], const T beta_array[], T *const Carray[],     \
      const int ldc_array[], int group_count, const int group_size[]) {                            \
    BLAS_ENTER(handle, SIM_CONTEXT);                                                               \
    cublasStatus_t status = group_count < 0 ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_SUCCESS; \
    for (int i = 0, first = 0; i < group_count && !status; first += group_size[i++]) {             \
      const struct gemm gemm = {SIM_##letter,                                                      \
                                transa_array[i],                                                   \
                                transb_array[i],                                                   \
                                m_array[i],                                                        \
                                n_array[i],                                                        \
                                k_array[i],                                                        \
                                {(const void *)(Aarray + first), lda_array[i], 0},                 \
                                {(const void *)(Barray + first), ldb_array[i], 0},                 \
                                {(const void *)(Carray + first), ldc_array[i], 0},                 \
                                .batch = group_size[i],                                            \
                                .indirect = true};                                                 \
      status = enqueue(handle, gemm, &alpha_array[i], &beta_array[i]);                             \
    }                                                                                              \
    return status;                                                                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_GEMMS(S, float)
DEFINE_GEMMS(D, double)
DEFINE_GEMMS(C, cuComplex)
DEFINE_GEMMS(Z, cuDoubleComplex)
DEFINE_GROUPED(S, float)
DEFINE_GROUPED(D, double)

// Only one type throughout is simulated, and reduced precision is computed in full.
static cublasStatus_t enqueue_typed(cublasHandle_t handle, struct gemm gemm, const void *alpha,
                                    const void *beta, cudaDataType a, cudaDataType b,
                                    cudaDataType c, cublasComputeType_t compute) {
  const bool wide = a == CUDA_R_64F || a == CUDA_C_64F;
  const bool narrow = a == CUDA_R_32F || a == CUDA_C_32F;
  const bool computes_wide =
      compute == CUBLAS_COMPUTE_64F || compute == CUBLAS_COMPUTE_64F_PEDANTIC;
  if (a != b || a != c || !(wide || narrow) || wide != computes_wide)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  if (a == CUDA_R_32F || a == CUDA_R_64F)
    gemm.type = wide ? SIM_D : SIM_S;
  else
    gemm.type = wide ? SIM_Z : SIM_C;
  return enqueue(handle, gemm, alpha, beta);
}

#define ENQUEUE_TYPED(stride_a, stride_b, stride_c, count, is_indirect)                       \
  (void)algo;                                                                                 \
  BLAS_ENTER(handle, SIM_CONTEXT);                                                            \
  return enqueue_typed(handle, DESCRIBE(S, stride_a, stride_b, stride_c, count, is_indirect), \
                       alpha, beta, Atype, Btype, Ctype, computeType)

cublasStatus_t cublasGemmEx(SHAPE_PARAMETERS, const void *alpha, const void *A, cudaDataType Atype,
                            int lda, const void *B, cudaDataType Btype, int ldb, const void *beta,
                            void *C, cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo) {
  ENQUEUE_TYPED(0, 0, 0, 1, false);
}

cublasStatus_t cublasGemmStridedBatchedEx(SHAPE_PARAMETERS, const void *alpha, const void *A,
                                          cudaDataType Atype, int lda, long long strideA,
                                          const void *B, cudaDataType Btype, int ldb,
                                          long long strideB, const void *beta, void *C,
                                          cudaDataType Ctype, int ldc, long long strideC,
                                          int batchCount, cublasComputeType_t computeType,
                                          cublasGemmAlgo_t algo) {
  ENQUEUE_TYPED(strideA, strideB, strideC, batchCount, false);
}

cublasStatus_t cublasGemmBatchedEx(SHAPE_PARAMETERS, const void *alpha, const void *const Aarray[],
                                   cudaDataType Atype, int lda, const void *const Barray[],
                                   cudaDataType Btype, int ldb, const void *beta,
                                   void *const Carray[], cudaDataType Ctype, int ldc,
                                   int batchCount, cublasComputeType_t computeType,
                                   cublasGemmAlgo_t algo) {
  const void *A = (const void *)Aarray;
  const void *B = (const void *)Barray;
  const void *C = (const void *)Carray;
  ENQUEUE_TYPED(0, 0, 0, batchCount, true);
}
