#ifndef WEFT_BLAS_SIMULATOR_HANDLE_H_
#define WEFT_BLAS_SIMULATOR_HANDLE_H_

#include <weft/blas_simulator.h>

#include "cuda/simulator/call.h"
#include "cuda/simulator/stream.h"

struct cublasContext {
  struct sim_object object;
  cudaStream_t stream;
  void *workspace;
  size_t workspace_size;
  cublasPointerMode_t pointer_mode;
  cublasAtomicsMode_t atomics_mode;
  cublasMath_t math_mode;
  int sm_count_target;
};

// BLAS's letters for its element types.
enum sim_type { SIM_S, SIM_D, SIM_C, SIM_Z };

static inline size_t weft__sim_type_size(enum sim_type type) {
  return (type == SIM_S || type == SIM_C ? sizeof(float) : sizeof(double)) *
         (type >= SIM_C ? 2 : 1);
}

// An alpha or a beta: copied at the call in host pointer mode, read on the stream in device mode.
struct sim_scalar {
  const void *on_device;
  cuDoubleComplex copy;
};

struct sim_scalar weft__sim_scalar(cublasHandle_t handle, const void *pointer, size_t size);

static inline const void *weft__sim_scalar_value(const struct sim_scalar *scalar) {
  return scalar->on_device ? scalar->on_device : &scalar->copy;
}

cublasStatus_t weft__sim_blas_status(cudaError_t error);

// Launches `run` on the handle's stream, with a copy of the payload.
cublasStatus_t weft__sim_blas_launch(cublasHandle_t handle, sim_work_fn run, const void *payload,
                                     size_t size);

// Opens a cuBLAS entry point that takes a handle.
#define BLAS_ENTER(handle, traits)                             \
  SIM_ENTER_AS(weft__sim_blas_status, SIM_FOREIGN | (traits)); \
  if (!weft__sim_is_object(handle, SIM_BLAS_HANDLE)) return CUBLAS_STATUS_NOT_INITIALIZED

#endif  // WEFT_BLAS_SIMULATOR_HANDLE_H_
