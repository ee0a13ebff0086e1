// The right answer to a workload, by OpenBLAS, and how far another answer is from it.
#ifndef WEFT_EXAMPLES_DMRG_REFERENCE_H_
#define WEFT_EXAMPLES_DMRG_REFERENCE_H_

#include "examples/dmrg/workload.h"

#ifdef __cplusplus
extern "C" {
#endif

// Rounding stays a hundred times below this at the longest side that a file may have.
#define DMRG_TOLERANCE 1e-11

// Applies every product to `data`, in file order. Returns false if a result is not finite.
bool dmrg_reference(const dmrg_workload *workload, double *data);

// The largest difference in any element, relative to the size of a typical element of its block.
// That size counts terms that cancel, whose rounding errors do not. It is NaN if an element is, or
// if memory runs out, which sets errno. So test for `<= DMRG_TOLERANCE`.
double dmrg_distance(const dmrg_workload *workload, const double *got, const double *expected);

#ifdef __cplusplus
}
#endif

#endif  // WEFT_EXAMPLES_DMRG_REFERENCE_H_
