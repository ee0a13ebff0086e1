// Chooses between the ragged kernel and cuBLAS, by shapes alone.
//
// cuBLAS costs microseconds a call, and wins in three cases: a product that fills the GPU by
// itself, a sum so long that it must be split along k, and a batch of equal shapes at even strides.
#include "blas/planner/cost.h"
#include "blas/planner/regions.h"

// Measured on an H100. cuBLAS's sums and bytes are for a cycle of one multiprocessor.
static const double launch_cycles = 6000;
static const double cublas_call_cycles = 18000;
static const double cublas_sums = 122;
static const double cublas_bytes = 11;
// One output's tiles are too few and too alike to fill every list evenly.
static const double unevenness_alone = 1.2;
// Of each output. Below it the kernel is about level with a strided batch, or ahead.
enum { LEAST_STRIDED_BYTES = 256 << 10 };

// From data sheets.
static const double cublas_tf32_sums = 600;
static const double slowdown_in_double = 32;

// In cycles of the whole GPU.
typedef struct estimate {
  double share;   // what the output adds to a launch that has enough other work
  double alone;   // the least that a launch with this output takes
  double cublas;  // what its calls take
} estimate;

static double larger(double x, double y) {
  return x > y ? x : y;
}

static double cublas_cycles(const weft__planner *planner, const weft_gemm_product *product) {
  const double m = product->m;
  const double n = product->n;
  const double k = product->k;
  const double sums = m * n * k * (weft__type_is_complex(planner->type) ? 4 : 1);
  const double bytes = (m * k + k * n + m * n) * (double)weft__type_size(planner->type);
  const double rate = planner->options.tf32 ? cublas_tf32_sums : cublas_sums;
  return cublas_call_cycles + larger(sums / rate, bytes / cublas_bytes) / planner->multiprocessors;
}

static estimate estimate_output(const weft__stage *stage, const weft__output *output) {
  const weft__planner *planner = stage->planner;
  const weft__extent most = weft__even_tile(output, weft__largest_tile(planner->type));
  const weft__extent least = weft__even_tile(output, weft__smallest_tile());
  const double cycles =
      weft__output_cycles(output, most, weft__tile_cycles(planner->type, output, most));
  estimate guess = {.share = cycles / planner->multiprocessors,
                    .alone = weft__tile_cycles(planner->type, output, least)};
  guess.alone = larger(guess.alone, guess.share * unevenness_alone);
  if (planner->slow_in_double && weft__type_is_single(planner->type)) {
    guess.share *= slowdown_in_double;
    guess.alone *= slowdown_in_double;
  }
  for (size_t i = 0; i < output->member_count; i++) {
    guess.cublas += cublas_cycles(planner, weft__output_product(stage, output, i));
  }
  return guess;
}

// Calls of cuBLAS run one after another, and long sums in the kernel side by side. So this tries
// limits on the length of a sum, and leaves to cuBLAS what exceeds the best one.
static void route_outputs(weft__stage *stage) {
  enum { CLASSES = 64 };  // by the logarithm of `alone`
  estimate classes[CLASSES] = {0};
  for (size_t i = 0; i < stage->output_count; i++) {
    weft__output *output = &stage->outputs[i];
    const estimate guess = estimate_output(stage, output);
    output->for_cublas = guess.cublas < guess.share;
    if (output->for_cublas) continue;
    output->length_class = (uint8_t)(63 - __builtin_clzll((uint64_t)guess.alone));
    estimate *sum = &classes[output->length_class];
    *sum = (estimate){sum->share + guess.share, larger(sum->alone, guess.alone),
                      sum->cublas + guess.cublas};
  }
  int limit = 0;
  double best = 0;  // what the kernel saves over cuBLAS with the classes below `limit`
  estimate kept = {0};
  for (int i = 0; i < CLASSES; i++) {
    kept = (estimate){kept.share + classes[i].share, larger(kept.alone, classes[i].alone),
                      kept.cublas + classes[i].cublas};
    const double saved = kept.cublas - larger(kept.share, kept.alone) - launch_cycles;
    if (saved > best) {
      best = saved;
      limit = i + 1;
    }
  }
  for (size_t i = 0; i < stage->output_count; i++) {
    stage->outputs[i].for_cublas |= stage->outputs[i].length_class >= limit;
  }
}

static bool same_scalar(weft_scalar x, weft_scalar y) {
  return x.re == y.re && x.im == y.im;
}

static bool same_arguments(const weft_gemm_product *x, const weft_gemm_product *y) {
  return x->m == y->m && x->n == y->n && x->k == y->k && x->op_a == y->op_a && x->op_b == y->op_b &&
         x->lda == y->lda && x->ldb == y->ldb && x->ldc == y->ldc &&
         same_scalar(x->alpha, y->alpha) && same_scalar(x->beta, y->beta);
}

static bool find_strided_batch(const weft__stage *stage, weft__cublas_call *batch) {
  const weft__planner *planner = stage->planner;
  const weft_gemm_product *first = weft__output_product(stage, &stage->outputs[0], 0);
  const long long size = (long long)weft__type_size(planner->type);
  *batch = (weft__cublas_call){.product = *first, .count = (int)stage->output_count};
  for (size_t i = 0; i < stage->output_count; i++) {
    const weft_gemm_product *product = weft__output_product(stage, &stage->outputs[i], 0);
    if (stage->outputs[i].member_count > 1 || !same_arguments(product, first)) return false;
    for (weft__operand operand = WEFT__A; i > 0 && operand <= WEFT__C; operand++) {
      const void *from = weft__product_address(first, operand);
      const void *to = weft__product_address(product, operand);
      const long long distance = (long long)((uintptr_t)to - (uintptr_t)from) / size;
      if (i == 1) batch->strides[operand] = distance;
      if (distance < 0 || distance % (long long)i != 0 ||
          distance / (long long)i != batch->strides[operand] ||
          weft__regions_find(&planner->options, from) !=
              weft__regions_find(&planner->options, to)) {
        return false;
      }
    }
  }
  // cuBLAS promises nothing for outputs whose columns interleave.
  return batch->strides[WEFT__C] >= (long long)first->ldc * first->n && weft__product_reads(first);
}

static bool suits_strided_batch(const weft__planner *planner, const weft__output *output) {
  return !planner->has_kernel || planner->slow_in_double ||
         (int64_t)output->m * output->n >=
             LEAST_STRIDED_BYTES / (int64_t)weft__type_size(planner->type);
}

bool weft__stage_route(weft__stage *stage, weft__cublas_call *batch) {
  const weft__planner *planner = stage->planner;
  if (planner->independent || stage->output_count == 0) return false;
  if (stage->output_count > 1 && suits_strided_batch(planner, &stage->outputs[0]) &&
      find_strided_batch(stage, batch)) {
    return true;
  }
  if (planner->has_kernel) {
    route_outputs(stage);
  } else {
    for (size_t i = 0; i < stage->output_count; i++) stage->outputs[i].for_cublas = true;
  }
  return false;
}

bool weft__suits_cublas(const weft__planner *planner, const weft_gemm_product *product) {
  if (!planner->has_kernel) return true;
  const weft__keyed member = {0};
  weft__output output = {.members = &member, .m = product->m, .n = product->n};
  weft__output_add(&output, product);
  const estimate guess =
      estimate_output(&(weft__stage){.planner = planner, .products = product}, &output);
  // A product in a batch should not hold the others up for much longer than a call would take.
  return guess.cublas < larger(guess.share, guess.alone / 2);
}
