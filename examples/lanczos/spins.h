// Two equal spins in a tilted field, H = J ⊗ 1 + 1 ⊗ J with J = Jx + Jz, as a block-sparse
// operator.
//
// A state is a square matrix X, so H X = J X + X J. J is tridiagonal. Cut into sectors of uneven
// sizes, only its blocks on and beside the diagonal hold anything.
#ifndef WEFT_EXAMPLES_LANCZOS_SPINS_H_
#define WEFT_EXAMPLES_LANCZOS_SPINS_H_

#include <weft/blas.h>

enum { SPIN_STATES = 61, STATE_SIZE = SPIN_STATES * SPIN_STATES };

// The plan's regions, each of STATE_SIZE doubles.
enum { SPIN_REGION, INPUT_REGION, OUTPUT_REGION, REGION_COUNT };

// Each spin lies against the field, whose strength is the square root of two.
double spins_ground_energy(void);

void spins_fill(double *j);

// A plan for output = H input.
weft_status spins_plan(weft_task *task, const double *j, const double *input, double *output,
                       weft_gemm_plan **plan);

#endif
