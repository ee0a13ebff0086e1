// A stable radix sort. With qsort, sorting would be most of the time that a plan takes to build.
#ifndef WEFT_BLAS_PLANNER_SORT_H_
#define WEFT_BLAS_PLANNER_SORT_H_

#include <stddef.h>
#include <stdint.h>

typedef struct weft__keyed {
  uint64_t key;
  uint32_t index;
} weft__keyed;

// Sorts by rising key. `items` has room for twice `count`; the second half is scratch.
void weft__sort(weft__keyed *items, size_t count);

#endif  // WEFT_BLAS_PLANNER_SORT_H_
