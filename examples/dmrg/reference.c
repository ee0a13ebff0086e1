#include "examples/dmrg/reference.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

static CBLAS_TRANSPOSE transpose(char op) {
  if (op == 'N') return CblasNoTrans;
  return op == 'T' ? CblasTrans : CblasConjTrans;
}

bool dmrg_reference(const dmrg_workload *workload, double *data) {
  static const double one[2] = {1, 0};
  for (size_t i = 0; i < workload->product_count; i++) {
    const dmrg_product *p = &workload->products[i];
    const dmrg_block *a = &workload->blocks[p->a];
    const dmrg_block *b = &workload->blocks[p->b];
    double *c = data + workload->blocks[p->c].offset;
    if (workload->is_complex)
      cblas_zgemm(CblasColMajor, transpose(p->op_a), transpose(p->op_b), p->m, p->n, p->k,
                  (double[]){p->re, p->im}, data + a->offset, a->rows, data + b->offset, b->rows,
                  one, c, p->m);
    else
      cblas_dgemm(CblasColMajor, transpose(p->op_a), transpose(p->op_b), p->m, p->n, p->k, p->re,
                  data + a->offset, a->rows, data + b->offset, b->rows, 1, c, p->m);
  }
  for (size_t i = 0; i < workload->doubles; i++)
    if (!isfinite(data[i])) return false;
  return true;
}

struct size {
  double actual;  // the root mean square of a block's elements
  double terms;   // what it would be if no product cancelled another
};

static double typical(struct size size) {
  return fmin(fmax(size.actual, size.terms), DBL_MAX);
}

double dmrg_distance(const dmrg_workload *workload, const double *got, const double *expected) {
  struct size *sizes = calloc(workload->block_count + 1, sizeof *sizes);
  if (!sizes) return NAN;
  for (size_t i = 0; i < workload->block_count; i++) {
    const dmrg_block *block = &workload->blocks[i];
    const int count = (int)dmrg_block_doubles(workload, block);
    sizes[i].actual = cblas_dnrm2(count, expected + block->offset, 1) / sqrt(count);
  }
  for (size_t i = 0; i < workload->product_count; i++) {
    const dmrg_product *p = &workload->products[i];
    sizes[p->c].terms +=
        hypot(p->re, p->im) * typical(sizes[p->a]) * typical(sizes[p->b]) * sqrt(p->k);
  }
  double worst = 0;
  for (size_t i = 0; i < workload->block_count; i++) {
    const dmrg_block *block = &workload->blocks[i];
    // Near the bottom of the range, doubles have fewer digits.
    const double scale = fmax(typical(sizes[i]), DBL_MIN / DBL_EPSILON);
    const size_t end = block->offset + dmrg_block_doubles(workload, block);
    for (size_t j = block->offset; j < end; j++) {
      const double distance = fabs(got[j] - expected[j]) / scale;
      if (distance > worst || isnan(distance)) worst = distance;
    }
  }
  free(sizes);
  return worst;
}
