#include <weft/solver.h>

#define NAME(status) [status] = #status

// cuSOLVER has no function for this.
static const char *name_of(cusolverStatus_t code) {
  static const char *const names[] = {
      NAME(CUSOLVER_STATUS_NOT_INITIALIZED),  NAME(CUSOLVER_STATUS_ALLOC_FAILED),
      NAME(CUSOLVER_STATUS_INVALID_VALUE),    NAME(CUSOLVER_STATUS_ARCH_MISMATCH),
      NAME(CUSOLVER_STATUS_EXECUTION_FAILED), NAME(CUSOLVER_STATUS_INTERNAL_ERROR),
      NAME(CUSOLVER_STATUS_NOT_SUPPORTED),
  };
  const bool listed = (size_t)code < sizeof names / sizeof *names && names[code];
  return listed ? names[code] : "a cuSOLVER error";
}

weft_status weft_cusolver_status(cusolverStatus_t code, const char *call) {
  if (code == CUSOLVER_STATUS_SUCCESS) return WEFT_OK;
  return weft_cuda_library_error((int)code, name_of(code), call);
}

static weft_status create(void *arg, void **handle) {
  (void)arg;
  cusolverDnHandle_t made = NULL;
  WEFT_TRY(weft_cusolver(cusolverDnCreate(&made)));
  *handle = made;
  return WEFT_OK;
}

static weft_status reset(void *arg, const weft_handle_lease *lease) {
  (void)arg;
  WEFT_TRY(weft_cusolver(cusolverDnSetStream(lease->handle, lease->stream.cuda)));
  return weft_cusolver(
      cusolverDnSetDeterministicMode(lease->handle, CUSOLVER_DETERMINISTIC_RESULTS));
}

static void destroy(void *arg, void *handle) {
  (void)arg;
  cusolverDnDestroy(handle);
}

// No workspace: cuSOLVER takes one with each call, sized for that call.
const weft_handle_type weft_solver_handles = {
    .name = "cuSOLVER handles", .create = create, .reset = reset, .destroy = destroy};

weft_status weft_solver_acquire(weft_task *task, weft_duration timeout, weft_solver_lease *lease) {
  weft_handle_lease any;
  weft_status status = weft_handle_acquire(task, &weft_solver_handles, timeout, &any);
  *lease = (weft_solver_lease){any.handle, any.stream};
  return status;
}
