// The matrix products of one DMRG matrix-vector step, read from a text file. docs/workloads.md
// gives the format.
#ifndef WEFT_EXAMPLES_DMRG_WORKLOAD_H_
#define WEFT_EXAMPLES_DMRG_WORKLOAD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  DMRG_MAX_SIDE = 32768,
  DMRG_MAX_ITEMS = 4000000,  // blocks, products and stages, each
  DMRG_MAX_GIB = 8,          // all blocks together
  DMRG_MAX_LINE = 1000,      // bytes, not counting a comment
};

// A column-major matrix whose leading dimension is `rows`. All blocks lie in one array of doubles,
// each on a 16-byte boundary; a complex element takes two.
typedef struct dmrg_block {
  int rows, cols;
  size_t offset;  // in doubles
  bool written;   // by some product, so it starts at zero
} dmrg_block;

// Block c += (re + i im) * op_a(block a) * op_b(block b), where c is m by n.
typedef struct dmrg_product {
  int c, a, b;
  char op_a, op_b;  // 'N', 'T' or 'C'
  int m, n, k;
  double re, im;
  // Nothing earlier in the file reads or writes c. Such a product may overwrite c instead of adding
  // to zero, which lets a workload run again with no clearing.
  bool first_use;
} dmrg_product;

// A run of products, never empty, none of which reads what another writes.
typedef struct dmrg_stage {
  size_t first, count;
} dmrg_stage;

typedef struct dmrg_workload {
  bool is_complex;
  dmrg_block *blocks;
  size_t block_count;
  dmrg_product *products;
  size_t product_count;
  dmrg_stage *stages;
  size_t stage_count;
  size_t doubles;  // the length of the array that holds every block
  double flops;
} dmrg_workload;

typedef struct dmrg_error {
  char message[512];  // "FILE:LINE: what is wrong"
} dmrg_error;

// On failure these return false, fill `error` and leave nothing to free.
bool dmrg_workload_read(const char *path, dmrg_workload *workload, dmrg_error *error);
bool dmrg_workload_parse(FILE *file, const char *name, dmrg_workload *workload, dmrg_error *error);

void dmrg_workload_free(dmrg_workload *workload);

// How many doubles a block holds.
static inline size_t dmrg_block_doubles(const dmrg_workload *workload, const dmrg_block *block) {
  return (size_t)block->rows * (size_t)block->cols * (workload->is_complex ? 2U : 1U);
}

// How many doubles a block takes up in the array.
static inline size_t dmrg_block_span(const dmrg_workload *workload, const dmrg_block *block) {
  return (dmrg_block_doubles(workload, block) + 1) / 2 * 2;
}

static inline double dmrg_product_flops(const dmrg_workload *workload,
                                        const dmrg_product *product) {
  return (workload->is_complex ? 8.0 : 2.0) * product->m * product->n * product->k;
}

// Gives `data` its starting values: zero in written blocks, seeded numbers in [-1, 1) in the rest.
void dmrg_workload_fill(const dmrg_workload *workload, uint64_t seed, double *data);

#ifdef __cplusplus
}
#endif

#endif  // WEFT_EXAMPLES_DMRG_WORKLOAD_H_
