// The bytes of a matrix, and exact tests on them whose cost does not grow with its size.
#ifndef WEFT_BLAS_PLANNER_FOOTPRINT_H_
#define WEFT_BLAS_PLANNER_FOOTPRINT_H_

#include <stdbool.h>
#include <stdint.h>

// `cols` runs of `height` bytes, `pitch` apart, from `begin` up to `end`. One with no gaps is a
// single run, so that equal sets of bytes compare equal.
typedef struct weft__footprint {
  uint64_t begin;
  uint64_t end;
  uint64_t height;
  uint64_t pitch;
  uint32_t cols;
} weft__footprint;

// A bounding box for footprints: the addresses in [begin, end) that lie less than `height` past
// `phase`, modulo `pitch`. With a pitch of zero it has no gaps. A zeroed one is empty.
typedef struct weft__bounds {
  uint64_t begin;
  uint64_t end;
  uint64_t height;
  uint64_t pitch;
  uint64_t phase;
} weft__bounds;

// Holds the footprint's bytes and no others.
weft__bounds weft__bounds_of(const weft__footprint *footprint);

// Holds both, and perhaps more.
weft__bounds weft__bounds_join(const weft__bounds *x, const weft__bounds *y);

// True if they share a byte. Exact for the bounds of one footprint; joined ones may err towards
// true.
bool weft__bounds_meet(const weft__bounds *bounds, const weft__footprint *footprint);

#endif  // WEFT_BLAS_PLANNER_FOOTPRINT_H_
