// What the host hands to the ragged kernel. C and CUDA C++ both read this file.
//
// An output is C = beta * C + the sum of its terms. It is cut into tiles, and each thread block
// works through a list of them. An element belongs to one tile, which adds the terms in order and
// each term by rising k, so its bits depend neither on the cut nor on the lists.
#ifndef WEFT_BLAS_KERNEL_WORK_H_
#define WEFT_BLAS_KERNEL_WORK_H_

#include <stdalign.h>
#include <stdint.h>

enum {
  WEFT__PRODUCER_WARPS = 4,
  WEFT__CONSUMER_WARPS = 8,
  WEFT__RAGGED_THREADS = 32 * (WEFT__PRODUCER_WARPS + WEFT__CONSUMER_WARPS),
  WEFT__RAGGED_REGIONS = 16,
  // One tensor-core instruction updates a fragment of C this large.
  WEFT__FRAGMENT_ROWS = 16,
  WEFT__FRAGMENT_COLS = 8,
  // A consumer warp has a fragment every so many rows and columns.
  WEFT__FRAGMENT_STRIDE = 32,
  // How far along k a tile advances in one step.
  WEFT__STEP_DEPTH = 16,
  // Tiles begin at multiples of this, down and across.
  WEFT__TILE_GRANULE = 16,
  // The largest tiles whose sums fit in the consumers' registers.
  WEFT__REAL_TILE_SIDE = 128,
  WEFT__COMPLEX_TILE_SIDE = 64,
};

enum {
  WEFT__TERM_A_ALONG_K = 1,  // consecutive elements of A differ in k
  WEFT__TERM_B_ALONG_K = 2,
  WEFT__TERM_A_CONJUGATE = 4,
  WEFT__TERM_B_CONJUGATE = 8,
  WEFT__TERM_SCALED = 16,   // alpha is not one
  WEFT__TILE_READS_C = 32,  // beta is not zero
  WEFT__TILE_SCALED = 64,   // beta is not one
};

// alpha * op(A) * op(B). An output with nothing to add has one term, of all zeros.
typedef struct weft__term {
  alignas(16) uint64_t a;
  uint64_t b;
  uint32_t lda;
  uint32_t ldb;
  int32_t k;
  uint8_t a_region;
  uint8_t b_region;
  uint16_t flags;
  double alpha[2];
} weft__term;

typedef struct weft__tile {
  alignas(16) uint64_t c;  // the output's first element, not the tile's
  uint32_t ldc;
  uint32_t row;
  uint32_t col;
  uint32_t term_end;  // one past its output's last term
  uint32_t list_end;  // the number of terms in its list up to and including it, modulo 2^32
  uint8_t rows;
  uint8_t cols;
  uint8_t c_region;
  uint8_t flags;
  double beta[2];
} weft__tile;

// The kernel's only parameter. Block b takes tiles lists[b] up to lists[b + 1], at least one.
typedef struct weft__ragged_launch {
  const weft__term *terms;
  const weft__tile *tiles;
  const uint32_t *lists;
  uint32_t shared_bytes;                  // dynamic
  uint64_t shifts[WEFT__RAGGED_REGIONS];  // added to each address of that region, modulo 2^64
} weft__ragged_launch;

// Each is weft_ragged_SUFFIX: its stored real type, its parts to a number, and its instruction. The
// float types sum in double unless TF32 is allowed, since tensor cores have no full single
// precision.
#define WEFT__RAGGED_KERNELS(X) \
  X(s, float, 1, DoubleMma)     \
  X(d, double, 1, DoubleMma)    \
  X(c, float, 2, DoubleMma)     \
  X(z, double, 2, DoubleMma)    \
  X(s_tf32, float, 1, Tf32Mma)  \
  X(c_tf32, float, 2, Tf32Mma)

#endif  // WEFT_BLAS_KERNEL_WORK_H_
