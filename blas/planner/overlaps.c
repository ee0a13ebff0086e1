// Checks that a stage's outputs share no element with each other or with its inputs.
//
// Most matrices lie in ranges of addresses that no output reaches into, which one binary search
// shows. The rest, such as blocks of one larger matrix, go to an exact test.
#include <stdlib.h>

#include "blas/planner/stage.h"
#include "blas/planner/sweep.h"

typedef struct checker {
  const weft__stage *stage;
  weft__hull *hulls;       // where each output begins, and the furthest that any up to it ends
  weft__access *suspects;  // NULL until there is one
  size_t suspect_count;
  size_t access_count;  // of the whole stage
} checker;

static weft__footprint footprint_of(const weft__stage *stage, uint32_t product,
                                    weft__operand operand) {
  return weft__product_footprint(stage->planner->type, &stage->products[product], operand);
}

static void suspect(checker *check, uint32_t product, weft__operand operand) {
  check->suspects[check->suspect_count++] =
      (weft__access){footprint_of(check->stage, product, operand), product, operand};
}

// Every output is a suspect as soon as anything is.
static weft_status suspect_outputs(checker *check) {
  const weft__stage *stage = check->stage;
  if (check->suspects) return WEFT_OK;
  check->suspects = malloc(check->access_count * sizeof *check->suspects);
  if (!check->suspects) return weft__gemm_no_memory();
  for (size_t i = 0; i < stage->output_count; i++) {
    suspect(check, stage->outputs[i].members[0].index, WEFT__C);
  }
  return WEFT_OK;
}

static weft_status index_outputs(checker *check) {
  const weft__stage *stage = check->stage;
  bool interleaved = false;
  uint64_t reach = 0;
  for (size_t i = 0; i < stage->output_count; i++) {
    const weft__output *output = &stage->outputs[i];
    const weft__footprint footprint = footprint_of(stage, output->members[0].index, WEFT__C);
    interleaved |= footprint.begin < reach;
    if (footprint.end > reach) reach = footprint.end;
    check->hulls[i] = (weft__hull){footprint.begin, reach};
    check->access_count += 1 + 2 * (size_t)output->member_count;
  }
  return interleaved ? suspect_outputs(check) : WEFT_OK;
}

static bool lies_among_outputs(const checker *check, const weft__footprint *input) {
  if (input->end <= check->hulls[0].begin ||
      input->begin >= check->hulls[check->stage->output_count - 1].end)
    return false;
  size_t last = 0;  // that begins before the input ends
  for (size_t count = check->stage->output_count; count > 1; count -= count / 2) {
    last += check->hulls[last + count / 2].begin < input->end ? count / 2 : 0;
  }
  return input->begin < check->hulls[last].end;
}

static weft_status screen_inputs(checker *check, uint32_t product) {
  if (!weft__product_reads(&check->stage->products[product])) return WEFT_OK;
  for (weft__operand operand = WEFT__A; operand < WEFT__C; operand++) {
    const weft__footprint input = footprint_of(check->stage, product, operand);
    if (!lies_among_outputs(check, &input)) continue;
    WEFT_TRY(suspect_outputs(check));
    suspect(check, product, operand);
  }
  return WEFT_OK;
}

static weft_status check_stage(checker *check) {
  const weft__stage *stage = check->stage;
  WEFT_TRY(index_outputs(check));
  for (size_t i = 0; i < stage->output_count; i++) {
    const weft__output *output = &stage->outputs[i];
    for (size_t member = 0; member < output->member_count; member++) {
      WEFT_TRY(screen_inputs(check, output->members[member].index));
    }
  }
  if (!check->suspects) return WEFT_OK;
  weft__conflict conflict;
  WEFT_TRY(weft__sweep(check->suspects, check->suspect_count, &conflict));
  if (!conflict.write) return WEFT_OK;
  const weft__operand operand = conflict.other->operand;
  return weft_fail(
      WEFT_INVALID, 0, "stage %zu, product %u: %c overlaps the output of product %u%s",
      stage->number, conflict.other->product, "abc"[operand], conflict.write->product,
      operand == WEFT__C ? " without being the same matrix" : ", which is in the same stage");
}

weft_status weft__stage_check_overlaps(const weft__stage *stage) {
  if (stage->output_count == 0) return WEFT_OK;
  checker check = {.stage = stage, .hulls = malloc(stage->output_count * sizeof *check.hulls)};
  const weft_status status = check.hulls ? check_stage(&check) : weft__gemm_no_memory();
  free(check.hulls);
  free(check.suspects);
  return status;
}
