// Regions: the ranges of memory that a plan's matrices lie in, and that each run may move.
#ifndef WEFT_BLAS_PLANNER_REGIONS_H_
#define WEFT_BLAS_PLANNER_REGIONS_H_

#include "blas/planner/product.h"
#include "blas/planner/schedule.h"

weft_status weft__regions_check(const weft_gemm_options *options);

// The region that holds an address; 0 if there are no regions, -1 if none does.
int weft__regions_find(const weft_gemm_options *options, const void *address);

// Fails unless each matrix of a checked product lies in one region, and adds them to `uses`.
weft_status weft__regions_record(const weft__planner *planner, const weft_gemm_product *product,
                                 weft__region_use *uses);

// Works out how far each region moves. Fails if the move would make a stage's outputs collide.
weft_status weft__regions_move(const weft__planner *planner, const weft__schedule *schedule,
                               const void *const *bases, uint64_t *shifts);

#endif  // WEFT_BLAS_PLANNER_REGIONS_H_
