// One matrix product from a task. Small products that tasks have pending leave in one launch.
#ifndef WEFT_GEMM_H_
#define WEFT_GEMM_H_

#include <weft/completion.h>
#include <weft/gemm_product.h>

WEFT__BEGIN

// NULL or a zeroed struct gives the defaults.
typedef struct weft_gemm_call_options {
  weft_completion after;  // the product starts once this has finished; its error is the call's
  bool tf32;              // as in weft_gemm_options
} weft_gemm_call_options;

// Computes the product on the current device, or on the default one if there is none, and returns
// when C is written. C must share no element with A or B. The bits of C depend on this product
// alone, never on those that it is launched with.
//
// It takes nothing from the pools that programs lease from, and never waits for a task of another
// group or priority to run. Tasks only; parks. A task that is already cancelled gets that status,
// and otherwise cancellation does not cut the wait short.
WEFT_MUST_CHECK weft_status weft_gemm(weft_task *task, weft_gemm_type type,
                                      const weft_gemm_product *product,
                                      const weft_gemm_call_options *options);

WEFT__END

#endif
