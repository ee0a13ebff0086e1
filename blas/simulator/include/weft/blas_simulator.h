// What the simulated cuBLAS can tell a test beyond <weft/simulator.h>.
#ifndef WEFT_BLAS_SIMULATOR_H_
#define WEFT_BLAS_SIMULATOR_H_

#include <cublas_v2.h>
#include <weft/simulator.h>

#ifdef __cplusplus
extern "C" {
#endif

// The workspace that the handle was given, or NULL if it has none or cublasSetStream dropped it.
// `size` may be NULL.
void *weft_simulator_blas_workspace(cublasHandle_t handle, size_t *size);

#ifdef __cplusplus
}
#endif

#endif  // WEFT_BLAS_SIMULATOR_H_
