// Leases of cuBLAS handles. Every grant finds the handle on its own stream, with its own workspace
// and the default pointer, math and atomics modes and SM count, whatever the last holder did.
#ifndef WEFT_BLAS_LEASE_H_
#define WEFT_BLAS_LEASE_H_

#include <cublas_v2.h>
#include <weft/cuda.h>

WEFT__BEGIN

typedef struct weft_blas_lease {
  cublasHandle_t handle;
  weft_stream stream;
} weft_blas_lease;

// For weft_handle_pool. A copy with another name, count or workspace size makes a separate pool,
// whose leases weft_blas_open takes too.
extern const weft_handle_type weft_blas_handles;

// Leases a handle of the current device. With WEFT_NO_WAIT, any thread; otherwise waits.
WEFT_MUST_CHECK weft_status weft_blas_acquire(weft_task *task, weft_duration timeout,
                                              weft_blas_lease *lease);

// The handle of a lease that came straight from a pool. Any thread, on the device.
WEFT_MUST_CHECK weft_status weft_blas_open(weft_lease granted, weft_blas_lease *lease);

// As weft_stream_release and weft_stream_finish.
weft_status weft_blas_release(weft_task *task, const weft_blas_lease *lease);
WEFT_MUST_CHECK weft_status weft_blas_finish(weft_task *task, const weft_blas_lease *lease);

// Makes a cuBLAS call and gives its status: WEFT_TRY(weft_cublas(cublasDgemm(...))). Any thread.
#define weft_cublas(call) weft_cublas_status(call, #call)
WEFT_MUST_CHECK weft_status weft_cublas_status(cublasStatus_t code, const char *call);

WEFT__END

#endif
