#include "blas/planner/regions.h"

#include <assert.h>

static_assert((size_t)WEFT_GEMM_MAX_REGIONS == (size_t)WEFT__RAGGED_REGIONS, "one shift a region");

static weft__hull region_hull(const weft_gemm_region *region) {
  return (weft__hull){(uintptr_t)region->base, (uintptr_t)region->base + region->bytes};
}

static bool collide(weft__hull x, uint64_t x_shift, weft__hull y, uint64_t y_shift) {
  return x.begin < x.end && y.begin < y.end && x.begin + x_shift < y.end + y_shift &&
         y.begin + y_shift < x.end + x_shift;
}

static void widen(weft__hull *hull, const weft__footprint *footprint) {
  if (hull->end == 0 || footprint->begin < hull->begin) hull->begin = footprint->begin;
  if (footprint->end > hull->end) hull->end = footprint->end;
}

weft_status weft__regions_check(const weft_gemm_options *options) {
  if (options->region_count > WEFT_GEMM_MAX_REGIONS) {
    return weft_fail(WEFT_INVALID, 0, "a plan takes at most %d regions, not %zu",
                     WEFT_GEMM_MAX_REGIONS, options->region_count);
  }
  if (options->region_count > 0 && !options->regions) {
    return weft_fail(WEFT_INVALID, 0, "region_count is set, but regions is NULL");
  }
  for (size_t i = 0; i < options->region_count; i++) {
    const weft__hull hull = region_hull(&options->regions[i]);
    if (hull.end < hull.begin) {
      return weft_fail(WEFT_INVALID, 0, "region %zu runs past the end of the address space", i);
    }
    for (size_t j = 0; j < i; j++) {
      if (collide(hull, 0, region_hull(&options->regions[j]), 0)) {
        return weft_fail(WEFT_INVALID, 0, "regions %zu and %zu overlap", j, i);
      }
    }
  }
  return WEFT_OK;
}

int weft__regions_find(const weft_gemm_options *options, const void *address) {
  for (size_t i = 0; i < options->region_count; i++) {
    const weft_gemm_region *region = &options->regions[i];
    if ((uintptr_t)address - (uintptr_t)region->base < region->bytes) return (int)i;
  }
  return options->region_count == 0 ? 0 : -1;
}

weft_status weft__regions_record(const weft__planner *planner, const weft_gemm_product *product,
                                 weft__region_use *uses) {
  if (planner->options.region_count == 0 || !weft__product_writes(product)) return WEFT_OK;
  for (weft__operand operand = weft__product_reads(product) ? WEFT__A : WEFT__C; operand <= WEFT__C;
       operand++) {
    const weft__footprint footprint = weft__product_footprint(planner->type, product, operand);
    const int region =
        weft__regions_find(&planner->options, weft__product_address(product, operand));
    if (region < 0 || footprint.end > region_hull(&planner->options.regions[region]).end) {
      return weft_fail(WEFT_INVALID, 0, "%c does not lie inside one region", "abc"[operand]);
    }
    widen(&uses[region].touched, &footprint);
    if (operand == WEFT__C) widen(&uses[region].written, &footprint);
  }
  return WEFT_OK;
}

static weft_status check_stage(const weft__region_use *uses, size_t count, const uint64_t *shifts,
                               size_t stage) {
  for (size_t i = 0; i < count; i++) {
    for (size_t j = 0; j < count; j++) {
      if (i != j && collide(uses[i].written, shifts[i], uses[j].touched, shifts[j])) {
        return weft_fail(WEFT_INVALID, 0,
                         "with these bases, what stage %zu writes in region %zu overlaps what it "
                         "uses in region %zu",
                         stage, i, j);
      }
    }
  }
  return WEFT_OK;
}

weft_status weft__regions_move(const weft__planner *planner, const weft__schedule *schedule,
                               const void *const *bases, uint64_t *shifts) {
  const size_t count = planner->options.region_count;
  if (count == 0) return weft_fail(WEFT_INVALID, 0, "the plan has no regions to give bases for");
  const size_t size = weft__type_size(planner->type);
  for (size_t i = 0; i < count; i++) {
    const weft_gemm_region *region = &planner->options.regions[i];
    shifts[i] = (uintptr_t)bases[i] - (uintptr_t)region->base;
    if (region->bytes == 0) continue;
    if (!bases[i]) return weft_fail(WEFT_INVALID, 0, "the base of region %zu is NULL", i);
    if (shifts[i] % size != 0) {
      return weft_fail(WEFT_INVALID, 0, "the base of region %zu misaligns its %zu-byte elements", i,
                       size);
    }
  }
  for (size_t stage = 0; stage < schedule->stage_count; stage++) {
    WEFT_TRY(check_stage(&schedule->uses[stage * count], count, shifts, stage));
  }
  return WEFT_OK;
}
