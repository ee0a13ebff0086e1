// The level-1 calls that iterative solvers use, through OpenBLAS.
#include <cblas.h>

#include "blas/simulator/handle.h"

struct vectors {
  int n;
  void *x;
  int incx;
  void *y;
  int incy;
  void *result;
  struct sim_scalar alpha;
};

static cublasStatus_t update(cublasHandle_t handle, sim_work_fn run, struct vectors vectors,
                             const void *alpha, size_t alpha_size) {
  if (vectors.n <= 0) return CUBLAS_STATUS_SUCCESS;
  if (alpha_size && !alpha) return CUBLAS_STATUS_INVALID_VALUE;
  if (alpha_size) vectors.alpha = weft__sim_scalar(handle, alpha, alpha_size);
  return weft__sim_blas_launch(handle, run, &vectors, sizeof vectors);
}

// In host pointer mode the call blocks until its result is there.
static cublasStatus_t reduce(cublasHandle_t handle, sim_work_fn run, struct vectors vectors) {
  if (!vectors.result) return CUBLAS_STATUS_INVALID_VALUE;
  cublasStatus_t status = weft__sim_blas_launch(handle, run, &vectors, sizeof vectors);
  if (status || handle->pointer_mode == CUBLAS_POINTER_MODE_DEVICE) return status;
  return weft__sim_blas_status(weft__sim_synchronize(handle->stream, true));
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.

// Defines run_NAME, whose statement sees the call's arguments as `v`.
#define RUN(name, ...)                           \
  static cudaError_t run_##name(void *payload) { \
    const struct vectors *v = payload;           \
    __VA_ARGS__;                                 \
    return cudaSuccess;                          \
  }

// CBLAS takes real scalars by value and complex ones by address.
#define BY_VALUE(T) *(const T *)weft__sim_scalar_value(&v->alpha)
#define BY_ADDRESS(T) weft__sim_scalar_value(&v->alpha)

#define DEFINE_SCAL(name, cblas, T, Scalar, PASS)                                                  \
  RUN(name, cblas(v->n, PASS(Scalar), v->x, v->incx))                                              \
  cublasStatus_t cublas##name##_v2(cublasHandle_t handle, int n, const Scalar *alpha, T *x,        \
                                   int incx) {                                                     \
    BLAS_ENTER(handle, SIM_CONTEXT);                                                               \
    return update(handle, run_##name, (struct vectors){n, x, .incx = incx}, alpha, sizeof *alpha); \
  }

#define DEFINE_AXPY(name, cblas, T, PASS)                                                        \
  RUN(name, cblas(v->n, PASS(T), v->x, v->incx, v->y, v->incy))                                  \
  cublasStatus_t cublas##name##_v2(cublasHandle_t handle, int n, const T *alpha, const T *x,     \
                                   int incx, T *y, int incy) {                                   \
    BLAS_ENTER(handle, SIM_CONTEXT);                                                             \
    return update(handle, run_##name, (struct vectors){n, (T *)x, incx, y, .incy = incy}, alpha, \
                  sizeof *alpha);                                                                \
  }

#define DEFINE_COPY(name, cblas, T)                                                             \
  RUN(name, cblas(v->n, v->x, v->incx, v->y, v->incy))                                          \
  cublasStatus_t cublas##name##_v2(cublasHandle_t handle, int n, const T *x, int incx, T *y,    \
                                   int incy) {                                                  \
    BLAS_ENTER(handle, SIM_CONTEXT);                                                            \
    return update(handle, run_##name, (struct vectors){n, (T *)x, incx, y, .incy = incy}, NULL, \
                  0);                                                                           \
  }

#define DEFINE_NRM2(name, cblas, T, Real)                                                   \
  RUN(name, *(Real *)v->result = cblas(v->n, v->x, v->incx))                                \
  cublasStatus_t cublas##name##_v2(cublasHandle_t handle, int n, const T *x, int incx,      \
                                   Real *result) {                                          \
    BLAS_ENTER(handle, SIM_CONTEXT);                                                        \
    return reduce(handle, run_##name, (struct vectors){n, (T *)x, incx, .result = result}); \
  }

#define DEFINE_DOT(name, T, ...)                                                                   \
  RUN(name, __VA_ARGS__)                                                                           \
  cublasStatus_t cublas##name##_v2(cublasHandle_t handle, int n, const T *x, int incx, const T *y, \
                                   int incy, T *result) {                                          \
    BLAS_ENTER(handle, SIM_CONTEXT);                                                               \
    return reduce(handle, run_##name,                                                              \
                  (struct vectors){n, (T *)x, incx, (T *)y, incy, .result = result});              \
  }

// NOLINTEND(bugprone-macro-parentheses)

#define PAIR v->n, v->x, v->incx, v->y, v->incy

DEFINE_SCAL(Sscal, cblas_sscal, float, float, BY_VALUE)
DEFINE_SCAL(Dscal, cblas_dscal, double, double, BY_VALUE)
DEFINE_SCAL(Cscal, cblas_cscal, cuComplex, cuComplex, BY_ADDRESS)
DEFINE_SCAL(Zscal, cblas_zscal, cuDoubleComplex, cuDoubleComplex, BY_ADDRESS)
DEFINE_SCAL(Csscal, cblas_csscal, cuComplex, float, BY_VALUE)
DEFINE_SCAL(Zdscal, cblas_zdscal, cuDoubleComplex, double, BY_VALUE)

DEFINE_AXPY(Saxpy, cblas_saxpy, float, BY_VALUE)
DEFINE_AXPY(Daxpy, cblas_daxpy, double, BY_VALUE)
DEFINE_AXPY(Caxpy, cblas_caxpy, cuComplex, BY_ADDRESS)
DEFINE_AXPY(Zaxpy, cblas_zaxpy, cuDoubleComplex, BY_ADDRESS)

DEFINE_COPY(Scopy, cblas_scopy, float)
DEFINE_COPY(Dcopy, cblas_dcopy, double)
DEFINE_COPY(Ccopy, cblas_ccopy, cuComplex)
DEFINE_COPY(Zcopy, cblas_zcopy, cuDoubleComplex)

DEFINE_NRM2(Snrm2, cblas_snrm2, float, float)
DEFINE_NRM2(Dnrm2, cblas_dnrm2, double, double)
DEFINE_NRM2(Scnrm2, cblas_scnrm2, cuComplex, float)
DEFINE_NRM2(Dznrm2, cblas_dznrm2, cuDoubleComplex, double)

DEFINE_DOT(Sdot, float, *(float *)v->result = cblas_sdot(PAIR))
DEFINE_DOT(Ddot, double, *(double *)v->result = cblas_ddot(PAIR))
DEFINE_DOT(Cdotu, cuComplex, cblas_cdotu_sub(PAIR, v->result))
DEFINE_DOT(Cdotc, cuComplex, cblas_cdotc_sub(PAIR, v->result))
DEFINE_DOT(Zdotu, cuDoubleComplex, cblas_zdotu_sub(PAIR, v->result))
DEFINE_DOT(Zdotc, cuDoubleComplex, cblas_zdotc_sub(PAIR, v->result))
