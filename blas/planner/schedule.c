#include "blas/planner/schedule.h"

#include <stdlib.h>

#include "blas/planner/regions.h"
#include "blas/planner/stage.h"

// Returns the array with room for `needed` bytes, or NULL, in which case the old one stands.
static void *grow(void *array, size_t *capacity, size_t needed) {
  if (needed <= *capacity) return array;
  void *grown = realloc(array, 2 * needed);
  if (grown) *capacity = 2 * needed;
  return grown;
}

void *weft__schedule_extend(weft__schedule *schedule, size_t bytes) {
  bytes = weft__divide_up(bytes, alignof(weft__tile)) * alignof(weft__tile);
  char *image = grow(schedule->image, &schedule->image_capacity, schedule->image_bytes + bytes);
  if (!image) return NULL;
  schedule->image = image;
  schedule->image_bytes += bytes;
  return image + schedule->image_bytes - bytes;
}

static uint8_t region_of(const weft__stage *stage, const void *address) {
  const int region = weft__regions_find(&stage->planner->options, address);
  return region < 0 ? 0 : (uint8_t)region;  // only an operand that is not read lies in none
}

static weft_status append_call(const weft__stage *stage, weft__schedule *schedule,
                               weft__cublas_call call) {
  weft__cublas_call *calls =
      grow(schedule->calls, &schedule->call_capacity, (schedule->call_count + 1) * sizeof call);
  if (!calls) return weft__gemm_no_memory();
  call.regions[WEFT__A] = region_of(stage, call.product.a);
  call.regions[WEFT__B] = region_of(stage, call.product.b);
  call.regions[WEFT__C] = region_of(stage, call.product.c);
  schedule->calls = calls;
  calls[schedule->call_count++] = call;
  return WEFT_OK;
}

// Zero times anything is zero here, as a beta of zero discards even a NaN.
static weft_scalar times(weft_scalar x, weft_scalar y) {
  if (weft__scalar_is(x, 1)) return y;
  if (weft__scalar_is(y, 1) || weft__scalar_is(x, 0)) return x;
  if (weft__scalar_is(y, 0)) return y;
  return (weft_scalar){x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

static weft__term make_term(const weft__stage *stage, const weft_gemm_product *product,
                            weft_scalar alpha) {
  const int flags = (product->op_a != WEFT_OP_N ? WEFT__TERM_A_ALONG_K : 0) |
                    (product->op_b == WEFT_OP_N ? WEFT__TERM_B_ALONG_K : 0) |
                    (product->op_a == WEFT_OP_C ? WEFT__TERM_A_CONJUGATE : 0) |
                    (product->op_b == WEFT_OP_C ? WEFT__TERM_B_CONJUGATE : 0) |
                    (weft__scalar_is(alpha, 1) ? 0 : WEFT__TERM_SCALED);
  return (weft__term){.a = (uintptr_t)product->a,
                      .b = (uintptr_t)product->b,
                      .lda = (uint32_t)product->lda,
                      .ldb = (uint32_t)product->ldb,
                      .k = product->k,
                      .a_region = region_of(stage, product->a),
                      .b_region = region_of(stage, product->b),
                      .flags = (uint16_t)flags,
                      .alpha = {alpha.re, alpha.im}};
}

// Applying products in order equals one sum in which each beta also scales the terms before it.
// So this walks backwards, and stops at a beta of zero.
static void write_terms(const weft__stage *stage, weft__output *output, weft__schedule *schedule) {
  weft__term *terms = (weft__term *)schedule->image;
  schedule->term_count += output->member_count;
  output->term = (uint32_t)schedule->term_count;
  output->region = region_of(stage, weft__output_product(stage, output, 0)->c);
  output->beta = (weft_scalar){1, 0};
  for (size_t i = output->member_count; i-- > 0;) {
    const weft_gemm_product *product = weft__output_product(stage, output, i);
    if (weft__product_reads(product)) {
      terms[--output->term] = make_term(stage, product, times(output->beta, product->alpha));
    }
    output->beta = times(output->beta, product->beta);
    if (weft__scalar_is(product->beta, 0)) break;
  }
  const bool idle = output->term == schedule->term_count && weft__scalar_is(output->beta, 1);
  if (output->term == schedule->term_count && !idle) terms[--output->term] = (weft__term){0};
  output->term_count = (uint32_t)schedule->term_count - output->term;
}

static bool same_output(const weft_gemm_product *x, const weft_gemm_product *y) {
  return x->c == y->c && x->m == y->m && x->n == y->n && (x->ldc == y->ldc || x->n == 1);
}

// `members` are sorted by the address of their output.
static void group_outputs(weft__stage *stage, const weft__keyed *members, size_t count) {
  weft__output *output = NULL;
  for (size_t i = 0; i < count; i++) {
    const weft_gemm_product *product = &stage->products[members[i].index];
    if (!output || stage->planner->independent ||
        !same_output(product, weft__output_product(stage, output, 0))) {
      output = &stage->outputs[stage->output_count++];
      *output = (weft__output){.members = &members[i], .m = product->m, .n = product->n};
    }
    weft__output_add(output, product);
  }
}

static weft_status check_and_group(weft__stage *stage, size_t count, weft__keyed *members,
                                   weft__region_use *uses) {
  const weft__planner *planner = stage->planner;
  size_t writers = 0;
  for (size_t i = 0; i < count; i++) {
    const weft_gemm_product *product = &stage->products[i];
    weft_status status =
        planner->independent ? WEFT_OK : weft__product_check(planner->type, product);
    if (!status) status = weft__regions_record(planner, product, uses);
    if (status) {
      return weft_fail(status->code, 0, "stage %zu, product %zu: %s", stage->number, i,
                       status->message);
    }
    if (weft__product_writes(product)) {
      members[writers++] = (weft__keyed){(uintptr_t)product->c, (uint32_t)i};
    }
  }
  if (!planner->independent) weft__sort(members, writers);
  group_outputs(stage, members, writers);
  return planner->independent ? WEFT_OK : weft__stage_check_overlaps(stage);
}

static weft_status distribute(weft__stage *stage, weft__schedule *schedule,
                              weft__scheduled_stage *scheduled) {
  weft__cublas_call batch;
  if (weft__stage_route(stage, &batch)) return append_call(stage, schedule, batch);
  for (size_t i = 0; i < stage->output_count; i++) {
    weft__output *output = &stage->outputs[i];
    if (!output->for_cublas) {
      write_terms(stage, output, schedule);
      continue;
    }
    for (size_t member = 0; member < output->member_count; member++) {
      const weft__cublas_call call = {*weft__output_product(stage, output, member), .count = 1};
      WEFT_TRY(append_call(stage, schedule, call));
    }
  }
  return weft__stage_tile(stage, schedule, scheduled);
}

static weft_status add_stage(const weft__planner *planner, const weft_gemm_stage *source,
                             weft__schedule *schedule) {
  const size_t number = schedule->stage_count++;
  if (source->count == 0) return WEFT_OK;
  weft__stage stage = {planner, source->products, number,
                       .outputs = malloc(source->count * sizeof *stage.outputs)};
  weft__keyed *members = malloc(2 * source->count * sizeof *members);
  weft__scheduled_stage *scheduled = &schedule->stages[number];
  weft__region_use *uses = &schedule->uses[number * planner->options.region_count];

  weft_status status = stage.outputs && members
                           ? check_and_group(&stage, source->count, members, uses)
                           : weft__gemm_no_memory();
  scheduled->first_call = schedule->call_count;
  if (!status) status = distribute(&stage, schedule, scheduled);
  scheduled->call_count = schedule->call_count - scheduled->first_call;
  free(members);
  free(stage.outputs);
  return status;
}

static weft_status build(const weft__planner *planner, const weft_gemm_stage *stages,
                         size_t stage_count, weft__schedule *schedule) {
  WEFT_TRY(weft__type_check(planner->type));
  WEFT_TRY(weft__regions_check(&planner->options));
  if (stage_count > 0 && !stages) return weft_fail(WEFT_INVALID, 0, "stages is NULL");
  size_t products = 0;
  for (size_t i = 0; i < stage_count; i++) {
    if (stages[i].count > 0 && !stages[i].products) {
      return weft_fail(WEFT_INVALID, 0, "stage %zu: products is NULL", i);
    }
    if (stages[i].count > WEFT_GEMM_MAX_PRODUCTS - products) {
      return weft_fail(WEFT_FULL, 0, "a plan holds at most %d products", WEFT_GEMM_MAX_PRODUCTS);
    }
    products += stages[i].count;
  }
  schedule->stages = calloc(stage_count + 1, sizeof *schedule->stages);
  schedule->uses = calloc(stage_count * planner->options.region_count + 1, sizeof *schedule->uses);
  if (!schedule->stages || !schedule->uses ||
      !weft__schedule_extend(schedule, (products + 1) * sizeof(weft__term))) {
    return weft__gemm_no_memory();
  }
  for (size_t i = 0; i < stage_count; i++) WEFT_TRY(add_stage(planner, &stages[i], schedule));
  return WEFT_OK;
}

weft_status weft__schedule_build(const weft__planner *planner, const weft_gemm_stage *stages,
                                 size_t stage_count, weft__schedule *schedule) {
  *schedule = (weft__schedule){0};
  const weft_status status = build(planner, stages, stage_count, schedule);
  if (status) weft__schedule_free(schedule);
  return status;
}

void weft__schedule_free(weft__schedule *schedule) {
  free(schedule->image);
  free(schedule->stages);
  free(schedule->calls);
  free(schedule->uses);
  *schedule = (weft__schedule){0};
}
