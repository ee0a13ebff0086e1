// Everything in @weft//blas. Each header below is the reference for its part, and uses the phrases
// that <weft/runtime.h> and <weft/cuda.h> explain.
#ifndef WEFT_BLAS_H_
#define WEFT_BLAS_H_

#include <weft/blas_lease.h>
#include <weft/cuda.h>
#include <weft/gemm.h>
#include <weft/gemm_plan.h>
#include <weft/gemm_product.h>

#endif
