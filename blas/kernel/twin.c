// The ragged kernel's stand-in on the simulator. It follows the same lists, with OpenBLAS.
#include <cblas.h>
#include <string.h>
#include <weft/simulator.h>

#include "blas/kernel/work.h"
#include "blas/openblas/buffer.h"

struct cell {
  char type;  // BLAS's letter
  size_t size;
  int row;
  int col;
  int rows;
  int cols;
  char *c;
  int ldc;
};

static char *element(const struct cell *cell, uint64_t matrix, uint32_t ld, bool swap, int row,
                     int col) {
  const uint64_t index =
      swap ? (uint64_t)row * ld + (uint64_t)col : (uint64_t)col * ld + (uint64_t)row;
  return (char *)(uintptr_t)(matrix + index * cell->size);
}

static enum CBLAS_TRANSPOSE operation(bool transposed, bool conjugated) {
  if (conjugated) return CblasConjTrans;
  return transposed ? CblasTrans : CblasNoTrans;
}

static void add_term(const weft__ragged_launch *launch, const struct cell *cell,
                     const weft__term *term, const double *beta) {
  const bool a_transposed = term->flags & WEFT__TERM_A_ALONG_K;
  const bool b_transposed = !(term->flags & WEFT__TERM_B_ALONG_K);
  const void *a = element(cell, term->a + launch->shifts[term->a_region], term->lda, a_transposed,
                          cell->row, 0);
  const void *b = element(cell, term->b + launch->shifts[term->b_region], term->ldb, b_transposed,
                          0, cell->col);
  const int lda = term->k > 0 ? (int)term->lda : cell->rows;
  const int ldb = term->k > 0 ? (int)term->ldb : cell->cols;
  const float narrow[] = {(float)term->alpha[0], (float)term->alpha[1], (float)beta[0],
                          (float)beta[1]};
#define GEMM(function, alpha, beta)                                                              \
  function(CblasColMajor, operation(a_transposed, term->flags &WEFT__TERM_A_CONJUGATE),          \
           operation(b_transposed, term->flags &WEFT__TERM_B_CONJUGATE), cell->rows, cell->cols, \
           term->k, alpha, a, lda, b, ldb, beta, (void *)cell->c, cell->ldc)
  if (cell->type == 's') GEMM(cblas_sgemm, narrow[0], narrow[2]);
  if (cell->type == 'd') GEMM(cblas_dgemm, term->alpha[0], beta[0]);
  if (cell->type == 'c') GEMM(cblas_cgemm, &narrow[0], &narrow[2]);
  if (cell->type == 'z') GEMM(cblas_zgemm, term->alpha, beta);
#undef GEMM
}

static int smaller(int x, int y) {
  return x < y ? x : y;
}

// OpenBLAS rounds by the shape of a call. Cells of one granule are the same however an output is
// cut, so here too its bits do not depend on that.
static void compute_tile(const weft__ragged_launch *launch, struct cell cell,
                         const weft__tile *tile, uint32_t term_count) {
  static const double zero[] = {0, 0};
  static const double one[] = {1, 0};
  const double *beta = tile->flags & WEFT__TILE_SCALED ? tile->beta : one;
  if (!(tile->flags & WEFT__TILE_READS_C)) beta = zero;
  for (int col = 0; col < tile->cols; col += WEFT__TILE_GRANULE) {
    for (int row = 0; row < tile->rows; row += WEFT__TILE_GRANULE) {
      cell.row = (int)tile->row + row;
      cell.col = (int)tile->col + col;
      cell.rows = smaller(tile->rows - row, WEFT__TILE_GRANULE);
      cell.cols = smaller(tile->cols - col, WEFT__TILE_GRANULE);
      cell.c = element(&cell, tile->c + launch->shifts[tile->c_region], tile->ldc, false, cell.row,
                       cell.col);
      cell.ldc = tile->ldc > (uint32_t)cell.rows ? (int)tile->ldc : cell.rows;
      const weft__term *terms = launch->terms + tile->term_end - term_count;
      for (uint32_t i = 0; i < term_count; i++)
        add_term(launch, &cell, &terms[i], i == 0 ? beta : one);
    }
  }
}

static cudaError_t run_lists(const weft_simulator_launch *simulated) {
  const weft__ragged_launch *launch = simulated->arguments[0];
  const char type = simulated->name[strlen("weft_ragged_")];
  const bool is_complex = type == 'c' || type == 'z';
  const struct cell cell = {.type = type,
                            .size = (type == 's' || type == 'c' ? sizeof(float) : sizeof(double))
                                    << is_complex};
  const int most = is_complex ? WEFT__COMPLEX_TILE_SIDE : WEFT__REAL_TILE_SIDE;
  for (unsigned block = 0; block < simulated->grid.x; block++) {
    // An empty list or tile would hang the kernel, and one too large would be left unfinished.
    if (launch->lists[block] >= launch->lists[block + 1]) return cudaErrorLaunchFailure;
    uint32_t position = 0;
    for (uint32_t i = launch->lists[block]; i < launch->lists[block + 1]; i++) {
      const weft__tile *tile = &launch->tiles[i];
      if (tile->list_end == position || tile->rows > most || tile->cols > most) {
        return cudaErrorLaunchFailure;
      }
      if (!weft__openblas_lock()) return cudaErrorMemoryAllocation;
      compute_tile(launch, cell, tile, tile->list_end - position);
      weft__openblas_unlock();
      position = tile->list_end;
    }
  }
  return cudaSuccess;
}

#define TWIN(suffix, ...) \
  WEFT_SIMULATOR_KERNEL(weft_ragged_##suffix, run_lists, sizeof(weft__ragged_launch))
WEFT__RAGGED_KERNELS(TWIN)
