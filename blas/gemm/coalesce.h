// Batches: the small products that tasks have pending on a device, launched together.
#ifndef WEFT_BLAS_GEMM_COALESCE_H_
#define WEFT_BLAS_GEMM_COALESCE_H_

#include "blas/engine/engine.h"
#include "blas/gemm/callers.h"

// Computes a checked product that suits the kernel. On the engine's device; parks until it is done.
weft_status weft__coalesce(weft_task *task, weft__caller_class *callers, const weft__engine *engine,
                           const weft__planner *planner, const weft_gemm_product *product);

#endif  // WEFT_BLAS_GEMM_COALESCE_H_
