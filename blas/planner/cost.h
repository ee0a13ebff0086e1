// How outputs are cut into tiles, and what the ragged kernel spends on a tile.
//
// Costs are cycles of one multiprocessor, fitted by least squares to the clocks of lists on an
// H100. On other GPUs they only balance the lists less well.
#ifndef WEFT_BLAS_PLANNER_COST_H_
#define WEFT_BLAS_PLANNER_COST_H_

#include "blas/planner/stage.h"

typedef struct weft__extent {
  int rows;
  int cols;
} weft__extent;

static inline int weft__pieces(int length, int most) {
  return (length - 1) / most + 1;
}

static inline int weft__smaller(int x, int y) {
  return x < y ? x : y;
}

// Where piece i begins when `length` is cut evenly into `count` pieces. Cuts fall where every
// consumer warp has the same share, unless the pieces are too small for that.
static inline int weft__edge(int length, int i, int count) {
  if (i == 0 || i == count) return i == 0 ? 0 : length;
  const int unit = count <= weft__pieces(length, WEFT__FRAGMENT_STRIDE) ? WEFT__FRAGMENT_STRIDE
                                                                        : WEFT__TILE_GRANULE;
  return (int)((int64_t)weft__pieces(length, unit) * i / count * unit);
}

// The largest piece when `length` is cut evenly into pieces of at most `most`, which is a granule
// or a multiple of the stride.
static inline int weft__even_piece(int length, int most) {
  if (length <= most || most == WEFT__TILE_GRANULE) return weft__smaller(length, most);
  const int strides = weft__pieces(length, WEFT__FRAGMENT_STRIDE);
  return weft__pieces(strides, weft__pieces(length, most)) * WEFT__FRAGMENT_STRIDE;
}

static inline weft__extent weft__even_tile(const weft__output *output, weft__extent most) {
  return (weft__extent){weft__even_piece(output->m, most.rows),
                        weft__even_piece(output->n, most.cols)};
}

static inline weft__extent weft__largest_tile(weft_gemm_type type) {
  const int side = weft__type_is_complex(type) ? WEFT__COMPLEX_TILE_SIDE : WEFT__REAL_TILE_SIDE;
  return (weft__extent){side, side};
}

static inline weft__extent weft__smallest_tile(void) {
  return (weft__extent){WEFT__TILE_GRANULE, WEFT__TILE_GRANULE};
}

static inline float weft__tile_cycles(weft_gemm_type type, const weft__output *output,
                                      weft__extent tile) {
  static const struct {
    int core;   // in each half step, for each fragment on the busiest tensor core
    int warp;   // and for each fragment of the busiest warp
    int panel;  // and for each panel
    int step;
    float element;
  } fits[] = {{19, 12, 14, 196, 0.45F}, {61, 98, 58, 58, 0.3F}};  // real, complex
  const float start_cycles = 100;
  const bool is_complex = weft__type_is_complex(type);
  const int down = weft__pieces(tile.rows, WEFT__FRAGMENT_ROWS);
  const int across = weft__pieces(tile.cols, WEFT__FRAGMENT_COLS);
  const int spare[] = {0, (down + 1) / 2, (down + 1) / 2, down};
  const int on_core = down * (across / 4) + spare[across % 4];
  const int on_warp = weft__pieces(down, 2) * weft__pieces(across, 4);
  const int panels = down + weft__pieces(across, 2);
  const int half = on_core * fits[is_complex].core + on_warp * fits[is_complex].warp +
                   panels * fits[is_complex].panel;
  return start_cycles + output->half_steps * (float)half +
         output->steps * (float)fits[is_complex].step +
         (float)(tile.rows * tile.cols) * fits[is_complex].element;
}

// About what all of an output's tiles take, if its largest is `tile` and takes `cycles`.
static inline float weft__output_cycles(const weft__output *output, weft__extent tile,
                                        float cycles) {
  return cycles * (float)output->m * (float)output->n / (float)(tile.rows * tile.cols);
}

#endif  // WEFT_BLAS_PLANNER_COST_H_
