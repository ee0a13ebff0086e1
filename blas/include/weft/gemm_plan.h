// Plans: lists of matrix products of any shapes, prepared once and run many times.
#ifndef WEFT_GEMM_PLAN_H_
#define WEFT_GEMM_PLAN_H_

#include <stddef.h>
#include <weft/blas_lease.h>
#include <weft/gemm_product.h>
#include <weft/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_gemm_plan weft_gemm_plan;

// Builds a plan for the task's device. Each stage may read what earlier stages wrote. The stages
// and options are copied; the matrices are not touched. A product that breaks a rule of
// <weft/gemm_product.h> gives an error that names its stage and index, and no plan.
//
// For device tasks. Parks while the plan is uploaded, and waits for no other device work.
weft_status weft_gemm_plan_create(weft_task *task, weft_gemm_type type,
                                  const weft_gemm_stage *stages, size_t stage_count,
                                  const weft_gemm_options *options, weft_gemm_plan **plan);

// Enqueues the plan on the lease's stream, and returns without waiting. The same inputs give the
// same bits on every run. A plan may run on several leases at once, and may be captured into a CUDA
// graph, which must not be launched once the plan is destroyed.
//
// `bases` is NULL to use the addresses that the plan was built with. Otherwise it holds a new base
// for each of the plan's regions, and every matrix keeps its offset in its region.
//
// For the lease's holder, on the plan's device. Never parks.
weft_status weft_gemm_plan_run(weft_task *task, weft_gemm_plan *plan, const weft_blas_lease *lease,
                               const void *const *bases);

// Frees the plan once its enqueued runs have ended. NULL is allowed.
//
// For any task, or an outside thread, before the runtime is destroyed. May park.
weft_status weft_gemm_plan_destroy(weft_task *task, weft_gemm_plan *plan);

#ifdef __cplusplus
}
#endif

#endif  // WEFT_GEMM_PLAN_H_
