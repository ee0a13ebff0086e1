#include <weft/blas_lease.h>

#include "blas/lease/workspace.h"

weft_status weft_cublas_status(cublasStatus_t code, const char *call) {
  if (code == CUBLAS_STATUS_SUCCESS) return WEFT_OK;
  return weft_cuda_library_error((int)code, cublasGetStatusName(code), call);
}

static weft_status create(void *arg, void **handle) {
  (void)arg;
  cublasHandle_t made = NULL;
  WEFT_TRY(weft_cublas(cublasCreate(&made)));
  const weft_status status = weft__workspace_add(made);
  if (status) cublasDestroy(made);
  *handle = made;
  return status;
}

static weft_status reset(void *arg, const weft_handle_lease *lease) {
  (void)arg;
  cublasHandle_t handle = lease->handle;
  weft__workspace_note(lease);
  // In this order, since setting the stream drops the workspace.
  WEFT_TRY(weft_cublas(cublasSetStream(handle, lease->stream.cuda)));
  if (lease->workspace)
    WEFT_TRY(weft_cublas(cublasSetWorkspace(handle, lease->workspace, lease->workspace_bytes)));
  WEFT_TRY(weft_cublas(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST)));
  WEFT_TRY(weft_cublas(cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH)));
  WEFT_TRY(weft_cublas(cublasSetAtomicsMode(handle, CUBLAS_ATOMICS_NOT_ALLOWED)));
  return weft_cublas(cublasSetSmCountTarget(handle, 0));
}

static void destroy(void *arg, void *handle) {
  (void)arg;
  weft__workspace_remove(handle);
  cublasDestroy(handle);
}

const weft_handle_type weft_blas_handles = {.name = "cuBLAS handles",
                                            .workspace_bytes = WEFT__WORKSPACE_BYTES,
                                            .create = create,
                                            .reset = reset,
                                            .destroy = destroy};

weft_status weft_blas_acquire(weft_task *task, weft_duration timeout, weft_blas_lease *lease) {
  weft_handle_lease any;
  weft_status status = weft_handle_acquire(task, &weft_blas_handles, timeout, &any);
  *lease = (weft_blas_lease){any.handle, any.stream};
  return status;
}

weft_status weft_blas_open(weft_lease granted, weft_blas_lease *lease) {
  weft_handle_lease any;
  weft_status status = weft_handle_open(&weft_blas_handles, granted, &any);
  *lease = (weft_blas_lease){any.handle, any.stream};
  return status;
}

weft_status weft_blas_release(weft_task *task, const weft_blas_lease *lease) {
  return weft_stream_release(task, &lease->stream);
}

weft_status weft_blas_finish(weft_task *task, const weft_blas_lease *lease) {
  return weft_stream_finish(task, &lease->stream);
}
