#include <stdlib.h>
#include <weft/gemm_plan.h>

#include "examples/dmrg/method.h"

static weft_op operation(char op) {
  if (op == 'N') return WEFT_OP_N;
  return op == 'T' ? WEFT_OP_T : WEFT_OP_C;
}

static weft_gemm_product describe(const dmrg_product *p, const dmrg_block *blocks, double *data) {
  return (weft_gemm_product){.op_a = operation(p->op_a),
                             .op_b = operation(p->op_b),
                             .m = p->m,
                             .n = p->n,
                             .k = p->k,
                             .alpha = {p->re, p->im},
                             .a = data + blocks[p->a].offset,
                             .lda = blocks[p->a].rows,
                             .b = data + blocks[p->b].offset,
                             .ldb = blocks[p->b].rows,
                             .beta = {p->first_use ? 0 : 1, 0},
                             .c = data + blocks[p->c].offset,
                             .ldc = p->m};
}

static weft_status prepare(weft_task *task, const dmrg_workload *workload, double *data,
                           void **state) {
  weft_gemm_product *products = calloc(workload->product_count, sizeof *products);
  weft_gemm_stage *stages = calloc(workload->stage_count, sizeof *stages);
  weft_gemm_plan *plan = NULL;
  weft_status status = WEFT_OK;
  if (products && stages) {
    for (size_t i = 0; i < workload->product_count; i++)
      products[i] = describe(&workload->products[i], workload->blocks, data);
    for (size_t i = 0; i < workload->stage_count; i++)
      stages[i] =
          (weft_gemm_stage){products + workload->stages[i].first, workload->stages[i].count};
    const weft_gemm_type type = workload->is_complex ? WEFT_GEMM_COMPLEX_DOUBLE : WEFT_GEMM_DOUBLE;
    status = weft_gemm_plan_create(task, type, stages, workload->stage_count, NULL, &plan);
  } else {
    status = weft_fail(WEFT_NO_MEMORY, 0, "no memory for the list of products");
  }
  free(products);
  free(stages);
  *state = plan;
  return status;
}

static weft_status run(weft_task *task, void *plan) {
  weft_blas_lease lease;
  WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
  WEFT_TRY(weft_gemm_plan_run(task, plan, &lease, NULL));
  return weft_blas_finish(task, &lease);
}

static weft_status release(weft_task *task, void *plan) {
  return weft_gemm_plan_destroy(task, plan);
}

const dmrg_method dmrg_plans = {"plans", prepare, run, release};
