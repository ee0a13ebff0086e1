#include "tests/dmrg/soundness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "examples/dmrg/split.h"

#define REQUIRE(rule) \
  if (!(rule)) return #rule

static const char *operand_flaw(const dmrg_workload *w, int index, char op, int rows, int cols) {
  REQUIRE(index >= 0 && (size_t)index < w->block_count);
  REQUIRE(op == 'N' || op == 'T' || op == 'C');
  const dmrg_block *block = &w->blocks[index];
  REQUIRE(block->rows == (op == 'N' ? rows : cols) && block->cols == (op == 'N' ? cols : rows));
  REQUIRE(rows > 0 && cols > 0 && block->offset % 2 == 0);
  REQUIRE(block->offset + dmrg_block_doubles(w, block) <= w->doubles);
  return NULL;
}

// `written[b]` is the last stage that wrote block b.
static const char *stage_flaw(const dmrg_workload *w, const dmrg_stage *stage,
                              const dmrg_stage **written) {
  REQUIRE(stage->count > 0 && stage->first + stage->count <= w->product_count);
  const dmrg_product *products = w->products + stage->first;
  for (const dmrg_product *p = products; p < products + stage->count; p++) {
    const char *flaw = operand_flaw(w, p->a, p->op_a, p->m, p->k);
    if (!flaw) flaw = operand_flaw(w, p->b, p->op_b, p->k, p->n);
    if (!flaw) flaw = operand_flaw(w, p->c, 'N', p->m, p->n);
    if (flaw) return flaw;
    REQUIRE(isfinite(p->re) && isfinite(p->im) && (w->is_complex || p->im == 0));
    REQUIRE(w->blocks[p->c].written && !(p->first_use && written[p->c]));
    written[p->c] = stage;
  }
  for (const dmrg_product *p = products; p < products + stage->count; p++)
    REQUIRE(written[p->a] != stage && written[p->b] != stage);
  return NULL;
}

const char *workload_flaw(const dmrg_workload *workload) {
  const dmrg_stage **written =
      (const dmrg_stage **)calloc(workload->block_count + 1, sizeof *written);
  REQUIRE(written);
  const char *flaw = NULL;
  size_t next = 0;
  for (size_t s = 0; !flaw && s < workload->stage_count; next += workload->stages[s++].count) {
    const dmrg_stage *stage = &workload->stages[s];
    flaw = stage->first == next ? stage_flaw(workload, stage, written) : "stages have a gap";
  }
  free((void *)written);
  return flaw || next == workload->product_count ? flaw : "a product is in no stage";
}

static const char *split_flaw(const dmrg_workload *workload) {
  enum { PARTS = 3 };
  dmrg_part parts[PARTS];
  REQUIRE(dmrg_split(workload, PARTS, parts));
  const char *flaw = NULL;
  size_t products = 0;
  for (int i = 0; i < PARTS; i++) {
    if (!flaw) flaw = workload_flaw(&parts[i].workload);
    products += parts[i].workload.product_count;
    dmrg_part_free(&parts[i]);
  }
  return flaw || products == workload->product_count ? flaw : "the split lost a product";
}

static const char *message_flaw(const char *message, const char *text, size_t size) {
  size_t lines = 1;
  for (size_t i = 0; i < size; i++) lines += text[i] == '\n' || text[i] == '\r';
  REQUIRE(strncmp(message, "in:", 3) == 0);
  char *rest = NULL;
  const size_t line = strtoul(message + 3, &rest, 10);
  REQUIRE(line >= 1 && line <= lines && strlen(rest) > 2);
  for (; *rest; rest++) REQUIRE(*rest >= ' ' && *rest <= '~');
  return NULL;
}

const char *reading_flaw(const char *text, size_t size, bool *accepted) {
  FILE *file = fmemopen((void *)text, size, "r");
  REQUIRE(file);
  dmrg_workload workload;
  dmrg_error error;
  const bool parsed = dmrg_workload_parse(file, "in", &workload, &error);
  fclose(file);
  if (accepted) *accepted = parsed;
  if (!parsed) return message_flaw(error.message, text, size);
  const char *flaw = workload_flaw(&workload);
  if (!flaw) flaw = split_flaw(&workload);
  dmrg_workload_free(&workload);
  return flaw;
}
