// Finds a write that shares a byte with another access, among matrices whose columns interleave.
#ifndef WEFT_BLAS_PLANNER_SWEEP_H_
#define WEFT_BLAS_PLANNER_SWEEP_H_

#include "blas/planner/product.h"

typedef struct weft__access {
  weft__footprint footprint;
  uint32_t product;
  weft__operand operand;  // WEFT__C is written, and the others are read
} weft__access;

// Both are NULL if there is none.
typedef struct weft__conflict {
  const weft__access *write;
  const weft__access *other;
} weft__conflict;

// Exact. Memory is linear in `count`. Time is count * log(count) for each different pitch that
// interleaves, and never much more than sorting the columns would take.
weft_status weft__sweep(const weft__access *accesses, size_t count, weft__conflict *conflict);

#endif  // WEFT_BLAS_PLANNER_SWEEP_H_
