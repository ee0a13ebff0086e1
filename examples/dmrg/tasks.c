#include <stdlib.h>
#include <weft/blas_lease.h>

#include "examples/dmrg/method.h"

struct tasks {
  const dmrg_workload *workload;
  double *data;
  const dmrg_product *order[];  // within each stage, by output and then as in the file
};

// Some of `order`: a stage, or the products of a stage that have one output.
struct slice {
  const struct tasks *tasks;
  size_t begin, end;
};

static cublasOperation_t operation(char op) {
  if (op == 'N') return CUBLAS_OP_N;
  return op == 'T' ? CUBLAS_OP_T : CUBLAS_OP_C;
}

static weft_status multiply(cublasHandle_t handle, const struct tasks *tasks,
                            const dmrg_product *p) {
  const dmrg_block *blocks = tasks->workload->blocks;
  const void *a = tasks->data + blocks[p->a].offset;
  const void *b = tasks->data + blocks[p->b].offset;
  void *c = tasks->data + blocks[p->c].offset;
  const cuDoubleComplex alpha = {p->re, p->im};
  const cuDoubleComplex beta = {p->first_use ? 0 : 1, 0};
  if (tasks->workload->is_complex)
    return weft_cublas(cublasZgemm(handle, operation(p->op_a), operation(p->op_b), p->m, p->n, p->k,
                                   &alpha, a, blocks[p->a].rows, b, blocks[p->b].rows, &beta, c,
                                   p->m));
  return weft_cublas(cublasDgemm(handle, operation(p->op_a), operation(p->op_b), p->m, p->n, p->k,
                                 &alpha.x, a, blocks[p->a].rows, b, blocks[p->b].rows, &beta.x, c,
                                 p->m));
}

static weft_status sum_into_block(weft_task *task, void *arg) {
  const struct slice *sum = arg;
  weft_blas_lease lease;
  WEFT_TRY(weft_blas_open(weft_task_lease(task), &lease));
  for (size_t i = sum->begin; i < sum->end; i++)
    WEFT_TRY(multiply(lease.handle, sum->tasks, sum->tasks->order[i]));
  // The stage's scope stays open until the device has finished.
  return weft_blas_release(task, &lease);
}

static weft_status spawn_stage(weft_task *task, void *arg) {
  const struct slice *stage = arg;
  const dmrg_product *const *order = stage->tasks->order;
  // A task that needs its lease from the start takes no stack while it waits in line.
  weft_options options = {.name = "sum into block", .copy = sizeof(struct slice)};
  WEFT_TRY(weft_handle_pool(weft_task_device(task), &weft_blas_handles, &options.needs));
  for (struct slice sum = *stage; sum.begin < stage->end; sum.begin = sum.end) {
    sum.end = sum.begin + 1;
    while (sum.end < stage->end && order[sum.end]->c == order[sum.begin]->c) sum.end++;
    WEFT_TRY(weft_spawn(task, sum_into_block, &sum, &options));
  }
  return WEFT_OK;
}

static int by_output(const void *left, const void *right) {
  const dmrg_product *a = *(const dmrg_product *const *)left;
  const dmrg_product *b = *(const dmrg_product *const *)right;
  return a->c != b->c ? a->c - b->c : (a > b) - (a < b);
}

static weft_status prepare(weft_task *task, const dmrg_workload *workload, double *data,
                           void **state) {
  (void)task;
  struct tasks *tasks = malloc(sizeof *tasks + workload->product_count * sizeof *tasks->order);
  if (!tasks) return weft_fail(WEFT_NO_MEMORY, 0, "no memory for the list of tasks");
  tasks->workload = workload;
  tasks->data = data;
  for (size_t i = 0; i < workload->product_count; i++) tasks->order[i] = &workload->products[i];
  for (size_t i = 0; i < workload->stage_count; i++)
    qsort((void *)&tasks->order[workload->stages[i].first], workload->stages[i].count,
          sizeof *tasks->order, by_output);
  *state = tasks;
  return WEFT_OK;
}

static weft_status run(weft_task *task, void *state) {
  const struct tasks *tasks = state;
  for (size_t i = 0; i < tasks->workload->stage_count; i++) {
    const dmrg_stage *stage = &tasks->workload->stages[i];
    struct slice slice = {tasks, stage->first, stage->first + stage->count};
    WEFT_TRY(weft_scope_run(task, spawn_stage, &slice, NULL));
  }
  return WEFT_OK;
}

static weft_status release(weft_task *task, void *state) {
  (void)task;
  free(state);
  return WEFT_OK;
}

const dmrg_method dmrg_tasks = {"tasks", prepare, run, release};
