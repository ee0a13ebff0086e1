// One stage on its way through the planner: grouped by output, checked, routed, then tiled.
#ifndef WEFT_BLAS_PLANNER_STAGE_H_
#define WEFT_BLAS_PLANNER_STAGE_H_

#include "blas/planner/product.h"
#include "blas/planner/schedule.h"
#include "blas/planner/sort.h"

// One matrix that the stage writes, with the products that write it.
typedef struct weft__output {
  const weft__keyed *members;  // indices of its products, in list order
  uint32_t member_count;
  int m;
  int n;
  bool for_cublas;
  uint8_t length_class;  // for routing
  uint8_t region;
  float steps;       // the length of its sum, with each term rounded up to whole steps
  float half_steps;  // and to half steps
  uint32_t term;     // its first, once they are written
  uint32_t term_count;
  weft_scalar beta;  // with all its products' betas folded in
} weft__output;

typedef struct weft__stage {
  const weft__planner *planner;
  const weft_gemm_product *products;
  size_t number;
  weft__output *outputs;  // by rising address
  size_t output_count;
} weft__stage;

static inline const weft_gemm_product *weft__output_product(const weft__stage *stage,
                                                            const weft__output *output, size_t i) {
  return &stage->products[output->members[i].index];
}

static inline uint64_t weft__divide_up(uint64_t value, uint64_t divisor) {
  return (value + divisor - 1) / divisor;
}

static inline void weft__output_add(weft__output *output, const weft_gemm_product *product) {
  output->member_count++;
  if (weft__scalar_is(product->beta, 0)) output->steps = output->half_steps = 0;
  if (weft__product_reads(product)) {
    output->steps += (float)weft__divide_up((uint64_t)product->k, WEFT__STEP_DEPTH);
    output->half_steps += (float)weft__divide_up((uint64_t)product->k, WEFT__STEP_DEPTH / 2);
  }
}

// Fails if two outputs share an element, or an output shares one with an input.
weft_status weft__stage_check_overlaps(const weft__stage *stage);

// Decides which outputs go to cuBLAS. Returns true if the whole stage is one strided batch for
// cuBLAS, which `batch` then describes.
bool weft__stage_route(weft__stage *stage, weft__cublas_call *batch);

// Appends the tiles of the outputs that stay with the kernel, whose terms are in place.
weft_status weft__stage_tile(const weft__stage *stage, weft__schedule *schedule,
                             weft__scheduled_stage *scheduled);

#endif  // WEFT_BLAS_PLANNER_STAGE_H_
