// Checks that a stage's outputs share no element with each other or with its inputs.
//
// The test is exact, so blocks of one larger matrix pass although their columns interleave. Each
// output becomes one span of addresses or, if it interleaves with another, a span for each column.
// Sorted spans must not overlap, and inputs are looked up among them.
#include <stdlib.h>

#include "blas/planner/stage.h"

typedef struct span_index {
  const weft__stage *stage;
  weft__footprint *outputs;
  bool *by_column;     // for each output
  weft__keyed *spans;  // where each begins, and its output
  size_t span_count;
} span_index;

static uint64_t span_end(const span_index *index, size_t span) {
  const weft__keyed at = index->spans[span];
  const weft__footprint *output = &index->outputs[at.index];
  return index->by_column[at.index] ? at.key + output->height : output->end;
}

static uint32_t span_product(const span_index *index, size_t span) {
  return index->stage->outputs[index->spans[span].index].members[0].index;
}

static weft_status build_index(span_index *index) {
  const weft__stage *stage = index->stage;
  const size_t count = stage->output_count;
  index->outputs = malloc(count * sizeof *index->outputs);
  index->by_column = malloc(count * sizeof *index->by_column);
  if (!index->outputs || !index->by_column) return weft__gemm_no_memory();

  uint64_t reach = 0;
  size_t most = 0;
  for (size_t i = 0; i < count; i++) {
    const weft__output *output = &stage->outputs[i];
    const weft__footprint footprint = weft__product_footprint(
        stage->planner->type, weft__output_product(stage, output, 0), WEFT__C);
    index->outputs[i] = footprint;
    index->by_column[i] =
        footprint.begin < reach || (i + 1 < count && output[1].members[0].key < footprint.end);
    if (footprint.end > reach) reach = footprint.end;
    most += index->by_column[i] ? footprint.cols : 1;
  }
  index->spans = calloc(most, 2 * sizeof *index->spans);
  if (!index->spans) return weft__gemm_no_memory();

  for (uint32_t i = 0; i < count; i++) {
    const weft__footprint *output = &index->outputs[i];
    for (uint32_t col = 0; col < (index->by_column[i] ? output->cols : 1); col++) {
      index->spans[index->span_count++] = (weft__keyed){output->begin + col * output->pitch, i};
    }
  }
  weft__sort(index->spans, index->span_count);
  return WEFT_OK;
}

// The last span that begins at or before `address`, or else the first.
static size_t find_span(const span_index *index, uint64_t address) {
  size_t low = 0;
  for (size_t count = index->span_count; count > 1; count -= count / 2) {
    low += index->spans[low + count / 2].key <= address ? count / 2 : 0;
  }
  return low;
}

// A span whose output has a byte in [begin, end), or span_count.
static size_t find_conflict(const span_index *index, uint64_t begin, uint64_t end) {
  if (end <= index->spans[0].key) return index->span_count;
  for (size_t span = find_span(index, begin);
       span < index->span_count && index->spans[span].key < end; span++) {
    if (weft__footprint_touches(&index->outputs[index->spans[span].index], begin, end)) return span;
  }
  return index->span_count;
}

static weft_status check_input(const span_index *index, uint32_t product, weft__operand operand) {
  const weft__stage *stage = index->stage;
  const weft__footprint input =
      weft__product_footprint(stage->planner->type, &stage->products[product], operand);
  if (find_conflict(index, input.begin, input.end) == index->span_count) return WEFT_OK;
  for (uint64_t begin = input.begin, col = 0; col < input.cols; begin += input.pitch, col++) {
    const size_t span = find_conflict(index, begin, begin + input.height);
    if (span < index->span_count) {
      return weft_fail(WEFT_INVALID, 0,
                       "stage %zu, product %u: %c overlaps the output of product %u, which is in "
                       "the same stage",
                       stage->number, product, "ab"[operand], span_product(index, span));
    }
  }
  return WEFT_OK;
}

static weft_status check_index(const span_index *index) {
  const weft__stage *stage = index->stage;
  for (size_t span = 1; span < index->span_count; span++) {
    if (index->spans[span].key < span_end(index, span - 1)) {
      return weft_fail(WEFT_INVALID, 0,
                       "stage %zu, product %u: c overlaps the output of product %u without being "
                       "the same matrix",
                       stage->number, span_product(index, span), span_product(index, span - 1));
    }
  }
  for (size_t i = 0; i < stage->output_count; i++) {
    const weft__output *output = &stage->outputs[i];
    for (size_t member = 0; member < output->member_count; member++) {
      if (!weft__product_reads(weft__output_product(stage, output, member))) continue;
      WEFT_TRY(check_input(index, output->members[member].index, WEFT__A));
      WEFT_TRY(check_input(index, output->members[member].index, WEFT__B));
    }
  }
  return WEFT_OK;
}

weft_status weft__stage_check_overlaps(const weft__stage *stage) {
  if (stage->output_count == 0) return WEFT_OK;
  span_index index = {.stage = stage};
  weft_status status = build_index(&index);
  if (!status) status = check_index(&index);
  free(index.outputs);
  free(index.by_column);
  free(index.spans);
  return status;
}
