#include "blas/simulator/handle.h"

#include <cblas.h>

cublasStatus_t weft__sim_blas_status(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return CUBLAS_STATUS_SUCCESS;
    case cudaErrorInvalidValue:
      return CUBLAS_STATUS_INVALID_VALUE;
    case cudaErrorMemoryAllocation:
      return CUBLAS_STATUS_ALLOC_FAILED;
    case cudaErrorNotSupported:
      return CUBLAS_STATUS_NOT_SUPPORTED;
    case cudaErrorNoDevice:
    case cudaErrorInsufficientDriver:
      return CUBLAS_STATUS_NOT_INITIALIZED;
    default:
      return CUBLAS_STATUS_EXECUTION_FAILED;
  }
}

struct sim_scalar weft__sim_scalar(cublasHandle_t handle, const void *pointer, size_t size) {
  struct sim_scalar scalar = {0};
  if (handle->pointer_mode == CUBLAS_POINTER_MODE_DEVICE)
    scalar.on_device = pointer;
  else
    memcpy(&scalar.copy, pointer, size);
  return scalar;
}

cublasStatus_t weft__sim_blas_launch(cublasHandle_t handle, sim_work_fn run, const void *payload,
                                     size_t size) {
  if (handle->object.device != weft__sim_thread()->device) return CUBLAS_STATUS_EXECUTION_FAILED;
  cudaStream_t stream = handle->stream;
  cudaError_t error = weft__sim_find_stream(&stream);
  if (!error) error = weft__sim_launch(stream, weft__sim_work_create(run, payload, size));
  return weft__sim_blas_status(error);
}

// Streams supply the parallelism, and TSan cannot see how OpenBLAS's own threads synchronize.
__attribute__((constructor)) static void keep_openblas_serial(void) {
  openblas_set_num_threads(1);
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  SIM_ENTER_AS(weft__sim_blas_status, SIM_FOREIGN | SIM_HEALTHY | SIM_UNSAFE);
  if (!handle) return CUBLAS_STATUS_INVALID_VALUE;
  int device = weft__sim_thread()->device;
  *handle = weft__sim_create_object(
      sizeof **handle,
      (struct sim_object){.kind = SIM_BLAS_HANDLE,
                          .device = device,
                          .counter = &weft__sim_device(device)->usage.blas_handles});
  return *handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  BLAS_ENTER(handle, SIM_CONTEXT | SIM_RELEASES);
  weft__sim_wait_device(handle->object.device);
  weft__sim_destroy_object(handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
  BLAS_ENTER(handle, SIM_PLAIN);
  handle->stream = streamId;
  handle->workspace = NULL;
  handle->workspace_size = 0;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
                                  size_t workspaceSizeInBytes) {
  BLAS_ENTER(handle, SIM_PLAIN);
  handle->workspace = workspace;
  handle->workspace_size = workspaceSizeInBytes;
  return CUBLAS_STATUS_SUCCESS;
}

void *weft_simulator_blas_workspace(cublasHandle_t handle, size_t *size) {
  weft__sim_lock();
  void *workspace = handle->workspace;
  if (size) *size = handle->workspace_size;
  weft__sim_unlock();
  return workspace;
}

#define GETTER(function, pointer, out, value)                   \
  cublasStatus_t function(cublasHandle_t handle, pointer out) { \
    BLAS_ENTER(handle, SIM_PLAIN);                              \
    return weft__sim_blas_status(SIM_ANSWER(out, value));       \
  }

#define SETTER(function, type, in, field, known_bits)                                 \
  cublasStatus_t function(cublasHandle_t handle, type in) {                           \
    BLAS_ENTER(handle, SIM_PLAIN);                                                    \
    if ((unsigned)(in) & ~(unsigned)(known_bits)) return CUBLAS_STATUS_INVALID_VALUE; \
    handle->field = (in);                                                             \
    return CUBLAS_STATUS_SUCCESS;                                                     \
  }

GETTER(cublasGetVersion, int *, version, CUBLAS_VERSION)
GETTER(cublasGetStream, cudaStream_t *, streamId, handle->stream)
GETTER(cublasGetPointerMode, cublasPointerMode_t *, mode, handle->pointer_mode)
GETTER(cublasGetAtomicsMode, cublasAtomicsMode_t *, mode, handle->atomics_mode)
GETTER(cublasGetMathMode, cublasMath_t *, mode, handle->math_mode)
GETTER(cublasGetSmCountTarget, int *, smCountTarget, handle->sm_count_target)
SETTER(cublasSetSmCountTarget, int, smCountTarget, sm_count_target, INT32_MAX)
SETTER(cublasSetPointerMode, cublasPointerMode_t, mode, pointer_mode, CUBLAS_POINTER_MODE_DEVICE)
SETTER(cublasSetAtomicsMode, cublasAtomicsMode_t, mode, atomics_mode, CUBLAS_ATOMICS_ALLOWED)
SETTER(cublasSetMathMode, cublasMath_t, mode, math_mode,
       2 * CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION - 1)

#define NAME(status) [status] = #status

const char *cublasGetStatusName(cublasStatus_t status) {
  static const char *const names[CUBLAS_STATUS_LICENSE_ERROR + 1] = {
      NAME(CUBLAS_STATUS_SUCCESS),          NAME(CUBLAS_STATUS_NOT_INITIALIZED),
      NAME(CUBLAS_STATUS_ALLOC_FAILED),     NAME(CUBLAS_STATUS_INVALID_VALUE),
      NAME(CUBLAS_STATUS_ARCH_MISMATCH),    NAME(CUBLAS_STATUS_MAPPING_ERROR),
      NAME(CUBLAS_STATUS_EXECUTION_FAILED), NAME(CUBLAS_STATUS_INTERNAL_ERROR),
      NAME(CUBLAS_STATUS_NOT_SUPPORTED),    NAME(CUBLAS_STATUS_LICENSE_ERROR),
  };
  return (unsigned)status <= CUBLAS_STATUS_LICENSE_ERROR && names[status] ? names[status]
                                                                          : "<unknown>";
}

const char *cublasGetStatusString(cublasStatus_t status) {
  return cublasGetStatusName(status);
}
