// The planner: turns stages of products into tiles for the ragged kernel and calls for cuBLAS.
// It runs on the host alone, in time and memory that go by the products and tiles.
#ifndef WEFT_BLAS_PLANNER_SCHEDULE_H_
#define WEFT_BLAS_PLANNER_SCHEDULE_H_

#include <weft/gemm_product.h>
#include <weft/status.h>

#include "blas/kernel/work.h"

typedef struct weft__planner {
  weft_gemm_type type;
  weft_gemm_options options;
  int multiprocessors;
  bool has_kernel;
  bool slow_in_double;  // the kernel sums in double, and this GPU is slow at that
  // The products are unrelated, and each was checked and found to suit the kernel alone.
  bool independent;
} weft__planner;

// `count` products that differ from the first by constant strides, in elements.
typedef struct weft__cublas_call {
  weft_gemm_product product;
  int count;
  long long strides[3];  // these two are indexed by weft__operand
  uint8_t regions[3];
} weft__cublas_call;

// The smallest range of addresses that holds some matrices; empty if end is zero.
typedef struct weft__hull {
  uint64_t begin;
  uint64_t end;
} weft__hull;

typedef struct weft__scheduled_stage {
  size_t tiles;  // byte offsets in the image
  size_t lists;
  uint32_t list_count;
  size_t first_call;
  size_t call_count;
} weft__scheduled_stage;

// What a stage touches in one region.
typedef struct weft__region_use {
  weft__hull touched;
  weft__hull written;
} weft__region_use;

typedef struct weft__schedule {
  char *image;  // what the device needs: all terms, then each stage's tiles and lists
  size_t image_bytes;
  size_t term_count;
  weft__scheduled_stage *stages;
  size_t stage_count;
  weft__cublas_call *calls;
  size_t call_count;
  weft__region_use *uses;  // for each stage, one for each region
  size_t image_capacity;
  size_t call_capacity;
} weft__schedule;

// On failure there is nothing to free.
weft_status weft__schedule_build(const weft__planner *planner, const weft_gemm_stage *stages,
                                 size_t stage_count, weft__schedule *schedule);

// Whether a checked product goes to cuBLAS when it has a stage to itself.
bool weft__suits_cublas(const weft__planner *planner, const weft_gemm_product *product);

void weft__schedule_free(weft__schedule *schedule);

// Appends `bytes` to the image and returns them, or NULL if memory ran out. Moves the image.
void *weft__schedule_extend(weft__schedule *schedule, size_t bytes);

#endif  // WEFT_BLAS_PLANNER_SCHEDULE_H_
