// Leases of cuSOLVER's dense handles, and an SVD on them: everything in @weft//blas/solver. Every
// grant finds the handle on its own stream and in deterministic mode.
#ifndef WEFT_SOLVER_H_
#define WEFT_SOLVER_H_

#include <cusolverDn.h>
#include <weft/cuda.h>

WEFT__BEGIN

// End it with weft_stream_release or weft_stream_finish.
typedef struct weft_solver_lease {
  cusolverDnHandle_t handle;
  weft_stream stream;
} weft_solver_lease;

// For weft_handle_pool and weft_handle_open.
extern const weft_handle_type weft_solver_handles;

// Leases a handle of the current device. With WEFT_NO_WAIT, any thread; otherwise waits.
WEFT_MUST_CHECK weft_status weft_solver_acquire(weft_task *task, weft_duration timeout,
                                                weft_solver_lease *lease);

// A = U diag(S) V^T, with k = min(rows, columns). Matrices are column-major with no padding, in
// memory that the device can use.
typedef struct weft_svd {
  int rows, columns;
  double *a;  // rows by columns; overwritten
  double *s;  // k values, largest first
  double *u;  // rows by k
  double *v;  // columns by k
} weft_svd;

// Decomposes by QR iteration, as LAPACK's dgesvd does and about as accurately, after the earlier
// work on the lease's stream, and returns when the results are there. U and V have orthonormal
// columns whatever the rank. Fails with WEFT_INVALID if an element is not finite, and with
// WEFT_LIBRARY if it does not converge. On the device; waits, whatever is cancelled.
WEFT_MUST_CHECK weft_status weft_solver_svd(weft_task *task, const weft_solver_lease *lease,
                                            const weft_svd *svd);

// Makes a cuSOLVER call and gives its status, as weft_cuda does. Any thread.
#define weft_cusolver(call) weft_cusolver_status(call, #call)
WEFT_MUST_CHECK weft_status weft_cusolver_status(cusolverStatus_t code, const char *call);

WEFT__END

#endif
