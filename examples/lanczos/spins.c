#include "examples/lanczos/spins.h"

#include <math.h>
#include <stdlib.h>

static const double spin = (SPIN_STATES - 1) / 2.0;

enum { SECTORS = 6 };
static const int sector_start[SECTORS + 1] = {0, 2, 9, 28, 49, 58, SPIN_STATES};

double spins_ground_energy(void) {
  return -2 * spin * sqrt(2);
}

void spins_fill(double *j) {
  for (int i = 0; i < STATE_SIZE; i++) j[i] = 0;
  for (int i = 0; i < SPIN_STATES; i++) {
    const double m = i - spin;
    const int diagonal = i * (SPIN_STATES + 1);
    j[diagonal] = m;
    if (i + 1 < SPIN_STATES) {
      j[diagonal + 1] = j[diagonal + SPIN_STATES] = sqrt(spin * (spin + 1) - m * (m + 1)) / 2;
    }
  }
}

static int sector_size(int sector) {
  return sector_start[sector + 1] - sector_start[sector];
}

static int block(int row, int col) {
  return sector_start[row] + sector_start[col] * SPIN_STATES;
}

// Block (row, col) of c += block (row, via) of a * block (via, col) of b.
static weft_gemm_product term(double *c, const double *a, const double *b, int row, int via,
                              int col) {
  return (weft_gemm_product){.m = sector_size(row),
                             .n = sector_size(col),
                             .k = sector_size(via),
                             .alpha = {1, 0},
                             .a = a + block(row, via),
                             .lda = SPIN_STATES,
                             .b = b + block(via, col),
                             .ldb = SPIN_STATES,
                             .beta = {1, 0},
                             .c = c + block(row, col),
                             .ldc = SPIN_STATES};
}

weft_status spins_plan(weft_task *task, const double *j, const double *input, double *output,
                       weft_gemm_plan **plan) {
  weft_gemm_product products[SECTORS * SECTORS * 6];
  size_t count = 0;
  for (int i = 0; i < SECTORS * SECTORS; i++) {
    const int row = i % SECTORS;
    const int col = i / SECTORS;
    weft_gemm_product *first = &products[count];
    for (int via = 0; via < SECTORS; via++) {
      if (abs(via - row) <= 1) products[count++] = term(output, j, input, row, via, col);
      if (abs(via - col) <= 1) products[count++] = term(output, input, j, row, via, col);
    }
    first->beta.re = 0;
  }
  const size_t bytes = STATE_SIZE * sizeof(double);
  const weft_gemm_region regions[REGION_COUNT] = {{j, bytes}, {input, bytes}, {output, bytes}};
  return weft_gemm_plan_create(
      task, WEFT_GEMM_DOUBLE, &(weft_gemm_stage){products, count}, 1,
      &(weft_gemm_options){.regions = regions, .region_count = REGION_COUNT}, plan);
}
