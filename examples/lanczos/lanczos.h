// Lanczos iteration on one lease: a plan, a kernel and cuBLAS vector calls, with one wait a step.
#ifndef WEFT_EXAMPLES_LANCZOS_LANCZOS_H_
#define WEFT_EXAMPLES_LANCZOS_LANCZOS_H_

#include <weft/blas.h>

WEFT__BEGIN

typedef struct lanczos_result {
  double energy;
  double exact;
  int iterations;
} lanczos_result;

// A device task that finds the ground state energy of the operator in spins.h.
weft_status lanczos(weft_task *task, void *result);

WEFT__END

#endif
