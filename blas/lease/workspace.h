// Finds the workspace of a leased handle, which cuBLAS has no call for.
#ifndef WEFT_BLAS_LEASE_WORKSPACE_H_
#define WEFT_BLAS_LEASE_WORKSPACE_H_

#include <weft/blas_lease.h>

// What cuBLAS recommends for Hopper and later; earlier GPUs need less.
enum { WEFT__WORKSPACE_BYTES = 32 << 20 };

// For the callbacks of weft_blas_handles: create, reset and destroy.
weft_status weft__workspace_add(cublasHandle_t handle);
void weft__workspace_note(const weft_handle_lease *lease);
void weft__workspace_remove(cublasHandle_t handle);

// The workspace that a pool granted with this handle and stream, whatever the holder has set since.
// NULL if there is none of WEFT__WORKSPACE_BYTES.
void *weft__workspace_of(const weft_blas_lease *lease);

#endif  // WEFT_BLAS_LEASE_WORKSPACE_H_
