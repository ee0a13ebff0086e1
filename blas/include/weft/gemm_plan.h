// Plans: lists of matrix products of any shapes, prepared once and run many times.
#ifndef WEFT_GEMM_PLAN_H_
#define WEFT_GEMM_PLAN_H_

#include <weft/blas_lease.h>
#include <weft/gemm_product.h>

WEFT__BEGIN

typedef struct weft_gemm_plan weft_gemm_plan;

// Builds a plan for the current device. Each stage may read what earlier stages wrote. The stages
// and options are copied; the matrices are not touched. A product that breaks a rule of
// <weft/gemm_product.h> gives an error that names its stage and index, and no plan.
//
// Waits, while the plan is uploaded. The first use of GEMM on a device also loads its kernels, for
// which CUDA may wait until running kernels end.
WEFT_MUST_CHECK weft_status weft_gemm_plan_create(weft_task *task, weft_gemm_type type,
                                                  const weft_gemm_stage *stages, size_t stage_count,
                                                  const weft_gemm_options *options,
                                                  weft_gemm_plan **plan);

// Enqueues the plan on the lease's stream. The same inputs give the same bits on every run: the
// handle's modes, SM count target, workspace and other settings neither count nor change. A plan
// may run on several leases at once. It may be captured into a CUDA graph, whose launches must end
// before the lease is released or the plan destroyed.
//
// `bases` is NULL to use the addresses that the plan was built with. Otherwise it holds a new base
// for each of the plan's regions, and every matrix keeps its offset in its region.
//
// Any thread, on the plan's device.
WEFT_MUST_CHECK weft_status weft_gemm_plan_run(weft_task *task, weft_gemm_plan *plan,
                                               const weft_blas_lease *lease,
                                               const void *const *bases);

// Frees the plan, which enqueued runs may still be using. Call it before destroying the runtime.
// NULL is allowed. Waits for the runs that need the plan's memory, whatever is cancelled.
weft_status weft_gemm_plan_destroy(weft_task *task, weft_gemm_plan *plan);

WEFT__END

#endif
