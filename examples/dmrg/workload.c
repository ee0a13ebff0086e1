#include "examples/dmrg/workload.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "examples/dmrg/lines.h"

// The last stage, counted from 1, that read a block and that wrote it.
struct use {
  size_t read, written;
};

struct parser {
  dmrg_lines lines;
  dmrg_workload *workload;
  struct use *uses;
  bool has_scalar;
  bool stage_open;
};

// Makes room for one more item in an array that doubles. On failure the array stays as it was.
static void *grow(struct parser *parser, void *array, size_t count, size_t size,
                  const char *items) {
  if (count == DMRG_MAX_ITEMS) {
    dmrg_lines_fail(&parser->lines, "more than the limit of %d %s", DMRG_MAX_ITEMS, items);
    return array;
  }
  if (count & (count - 1)) return array;
  void *grown = reallocarray(array, count ? 2 * count : 1, size);
  if (!grown) dmrg_lines_fail(&parser->lines, "out of memory");
  return grown ? grown : array;
}

static bool parse_scalar(struct parser *parser) {
  const char *word = parser->lines.words[1];
  if (parser->has_scalar) return dmrg_lines_fail(&parser->lines, "a second 'scalar' line");
  parser->has_scalar = true;
  parser->workload->is_complex = strcmp(word, "complex") == 0;
  return parser->workload->is_complex || strcmp(word, "real") == 0 ||
         dmrg_lines_fail(&parser->lines, "the scalar must be real or complex, not '%.40s'", word);
}

static bool parse_block(struct parser *parser) {
  dmrg_lines *lines = &parser->lines;
  dmrg_workload *workload = parser->workload;
  dmrg_block block = {.offset = workload->doubles};
  if (!parser->has_scalar)
    return dmrg_lines_fail(lines, "'scalar real' or 'scalar complex' must come before any block");
  if (!dmrg_lines_integer(lines, 1, "ROWS", 1, DMRG_MAX_SIDE, &block.rows) ||
      !dmrg_lines_integer(lines, 2, "COLS", 1, DMRG_MAX_SIDE, &block.cols))
    return false;
  workload->doubles += dmrg_block_span(workload, &block);
  if (workload->doubles * sizeof(double) > (size_t)DMRG_MAX_GIB << 30)
    return dmrg_lines_fail(lines, "the blocks take more than the limit of %d GiB", DMRG_MAX_GIB);
  const size_t count = workload->block_count;
  workload->blocks = grow(parser, workload->blocks, count, sizeof block, "blocks");
  parser->uses = grow(parser, parser->uses, count, sizeof *parser->uses, "blocks");
  if (lines->failed) return false;
  parser->uses[count] = (struct use){0};
  workload->blocks[workload->block_count++] = block;
  return true;
}

static bool parse_stage(struct parser *parser) {
  parser->stage_open = false;
  return true;
}

static bool parse_index(struct parser *parser, size_t word, const char *what, int *index) {
  if (!dmrg_lines_integer(&parser->lines, word, what, 0, INT_MAX, index)) return false;
  return (size_t)*index < parser->workload->block_count ||
         dmrg_lines_fail(&parser->lines,
                         "unknown block %d: %zu are defined so far, numbered from 0", *index,
                         parser->workload->block_count);
}

// Reads "INDEX OP", and gives the shape of the block after its op.
static bool parse_operand(struct parser *parser, size_t word, const char *what, int *index,
                          char *op, int shape[2]) {
  const char *text = parser->lines.words[word + 1];
  if (!parse_index(parser, word, what, index)) return false;
  if (text[1] || !strchr("NTC", text[0]))
    return dmrg_lines_fail(&parser->lines, "OP%s must be N, T or C, not '%.40s'", what, text);
  *op = text[0];
  const dmrg_block *block = &parser->workload->blocks[*index];
  shape[0] = *op == 'N' ? block->rows : block->cols;
  shape[1] = *op == 'N' ? block->cols : block->rows;
  return true;
}

static bool note_uses(struct parser *parser, dmrg_product *product) {
  const size_t stage = parser->workload->stage_count;
  struct use *uses = parser->uses;
  product->first_use = !uses[product->c].read && !uses[product->c].written;
  uses[product->c].written = uses[product->a].read = uses[product->b].read = stage;
  const int blocks[] = {product->c, product->a, product->b};
  for (int i = 0; i < 3; i++)
    if (uses[blocks[i]].read == stage && uses[blocks[i]].written == stage)
      return dmrg_lines_fail(&parser->lines, "block %d is both read and written in one stage",
                             blocks[i]);
  return true;
}

static bool add_product(struct parser *parser, dmrg_product product) {
  dmrg_workload *w = parser->workload;
  w->products = grow(parser, w->products, w->product_count, sizeof product, "products");
  if (!parser->stage_open)
    w->stages = grow(parser, w->stages, w->stage_count, sizeof *w->stages, "stages");
  if (parser->lines.failed) return false;
  if (!parser->stage_open) w->stages[w->stage_count++] = (dmrg_stage){.first = w->product_count};
  parser->stage_open = true;
  if (!note_uses(parser, &product)) return false;
  w->products[w->product_count++] = product;
  w->stages[w->stage_count - 1].count++;
  w->blocks[product.c].written = true;
  w->flops += dmrg_product_flops(w, &product);
  return true;
}

static bool parse_gemm(struct parser *parser) {
  dmrg_lines *lines = &parser->lines;
  dmrg_product product = {0};
  int a[2] = {0};
  int b[2] = {0};
  if (!parse_index(parser, 1, "C", &product.c) ||
      !parse_operand(parser, 2, "A", &product.a, &product.op_a, a) ||
      !parse_operand(parser, 4, "B", &product.b, &product.op_b, b) ||
      !dmrg_lines_real(lines, 6, "RE", &product.re) ||
      !dmrg_lines_real(lines, 7, "IM", &product.im))
    return false;
  if (product.im != 0 && !parser->workload->is_complex)
    return dmrg_lines_fail(lines, "IM must be 0 in a real workload");
  const dmrg_block *c = &parser->workload->blocks[product.c];
  if (a[1] != b[0] || a[0] != c->rows || b[1] != c->cols)
    return dmrg_lines_fail(lines,
                           "mismatched shapes: C is %dx%d, op(A) is %dx%d and op(B) is %dx%d",
                           c->rows, c->cols, a[0], a[1], b[0], b[1]);
  product.m = c->rows;
  product.n = c->cols;
  product.k = a[1];
  return add_product(parser, product);
}

static bool parse_line(struct parser *parser) {
  static const struct {
    const char *keyword, *form;
    size_t words;
    bool (*parse)(struct parser *parser);
  } kinds[] = {
      {"gemm", "gemm C A OPA B OPB RE IM", 8, parse_gemm},
      {"block", "block ROWS COLS", 3, parse_block},
      {"stage", "stage", 1, parse_stage},
      {"scalar", "scalar real|complex", 2, parse_scalar},
  };
  dmrg_lines *lines = &parser->lines;
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
    if (strcmp(lines->words[0], kinds[i].keyword) != 0) continue;
    if (lines->word_count == kinds[i].words) return kinds[i].parse(parser);
    return dmrg_lines_fail(lines, "expected '%s', but the line has %zu words", kinds[i].form,
                           lines->word_count);
  }
  return dmrg_lines_fail(lines, "expected scalar, block, stage, gemm or a # comment, not '%.40s'",
                         lines->words[0]);
}

bool dmrg_workload_parse(FILE *file, const char *name, dmrg_workload *workload, dmrg_error *error) {
  struct parser parser = {.lines = {.file = file, .name = name, .error = error},
                          .workload = workload};
  *workload = (dmrg_workload){0};
  while (dmrg_lines_next(&parser.lines) && parse_line(&parser)) {
  }
  if (!parser.lines.failed && workload->product_count == 0)
    dmrg_lines_fail(&parser.lines, "the file ends without a gemm line");
  free(parser.uses);
  if (parser.lines.failed) dmrg_workload_free(workload);
  return !parser.lines.failed;
}

bool dmrg_workload_read(const char *path, dmrg_workload *workload, dmrg_error *error) {
  FILE *file = fopen(path, "re");
  if (!file) {
    *workload = (dmrg_workload){0};
    (void)snprintf(error->message, sizeof error->message, "%s: %m", path);
    return false;
  }
  bool parsed = dmrg_workload_parse(file, path, workload, error);
  (void)fclose(file);
  return parsed;
}

void dmrg_workload_free(dmrg_workload *workload) {
  free(workload->blocks);
  free(workload->products);
  free(workload->stages);
  *workload = (dmrg_workload){0};
}

// Knuth's MMIX generator, whose top 53 bits make a number in [-1, 1).
static double next_random(uint64_t *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (double)(*state >> 11) * 0x1p-52 - 1;
}

void dmrg_workload_fill(const dmrg_workload *workload, uint64_t seed, double *data) {
  memset(data, 0, workload->doubles * sizeof *data);
  for (size_t b = 0; b < workload->block_count; b++) {
    const dmrg_block *block = &workload->blocks[b];
    const size_t count = block->written ? 0 : dmrg_block_doubles(workload, block);
    for (size_t i = 0; i < count; i++) data[block->offset + i] = next_random(&seed);
  }
}
