// Cuts outputs into tiles and assigns them to one list for each multiprocessor.
//
// The outputs with the costliest tiles go first, each tile to the list that is shortest so far.
// Large tiles load less for each product, so one is cut only if it would take its list past a goal.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "blas/planner/cost.h"

// A tile this cheap, in cycles or as a share of the goal, is not worth cutting.
static const float cheap_cycles = 2500;
static const float cheap_share = 0.04F;

// Outputs whose tiles cost between these shares of a list stay in order of address. Sorting them
// would part those that are bound by memory from those that are bound by arithmetic.
static const float costly_share = 0.06F;
static const float filler_share = 0.002F;

// Goals lie between these multiples of one that was missed.
static const float narrowest_search = 1.015F;
static const float widest_search = 1.5F;
enum { MOST_PASSES = 8 };

struct list {
  float cycles;
  uint32_t index;
};

typedef struct assigned_tile {
  uint32_t output;
  uint32_t list;
  uint32_t row;
  uint32_t col;
  uint8_t rows;
  uint8_t cols;
} assigned_tile;

// One way to assign a stage's tiles to the lists.
struct assignment {
  assigned_tile *tiles;
  size_t count;
  size_t capacity;
  float longest;  // the cycles of its longest list
};

struct balancer {
  const weft__stage *stage;
  weft__keyed *order;  // of the outputs that have terms
  size_t output_count;
  struct list *heap;  // shortest first
  uint32_t list_count;
  float goal;
  struct assignment assignment;
};

static float larger(float x, float y) {
  return x > y ? x : y;
}

static int shorter_side(int side) {
  if (side <= WEFT__FRAGMENT_STRIDE) return WEFT__TILE_GRANULE;
  return (side - 1) / WEFT__FRAGMENT_STRIDE * WEFT__FRAGMENT_STRIDE;
}

static bool can_cut(weft__extent tile) {
  return tile.rows > WEFT__TILE_GRANULE || tile.cols > WEFT__TILE_GRANULE;
}

// The most that a tile of the output may measure if it is to fit in an empty list.
static weft__extent choose_tile(const struct balancer *balancer, const weft__output *output) {
  const weft_gemm_type type = balancer->stage->planner->type;
  weft__extent most = weft__largest_tile(type);
  for (;;) {
    const weft__extent tile = weft__even_tile(output, most);
    if (!can_cut(tile) || weft__tile_cycles(type, output, tile) <= balancer->goal) return most;
    if (tile.rows > tile.cols) {
      most.rows = shorter_side(tile.rows);
    } else {
      most.cols = shorter_side(tile.cols);
    }
  }
}

// Adds to the shortest list, and returns its index.
static uint32_t lengthen(struct balancer *balancer, float cycles) {
  struct list *heap = balancer->heap;
  const struct list longer = {heap[0].cycles + cycles, heap[0].index};
  balancer->assignment.longest = larger(balancer->assignment.longest, longer.cycles);
  uint32_t at = 0;
  for (uint32_t child = 1; child < balancer->list_count; at = child, child = 2 * at + 1) {
    child += child + 1 < balancer->list_count && heap[child + 1].cycles < heap[child].cycles;
    if (heap[child].cycles >= longer.cycles) break;
    heap[at] = heap[child];
  }
  heap[at] = longer;
  return longer.index;
}

static bool keep(struct assignment *assignment, assigned_tile tile) {
  if (assignment->count == assignment->capacity) {
    const size_t capacity = 4 * assignment->capacity + 256;
    assigned_tile *tiles =
        capacity <= UINT32_MAX ? realloc(assignment->tiles, capacity * sizeof *tiles) : NULL;
    if (!tiles) return false;
    assignment->tiles = tiles;
    assignment->capacity = capacity;
  }
  assignment->tiles[assignment->count++] = tile;
  return true;
}

// Assigns a tile, or the halves of one that would pass the goal. Six halvings leave a granule.
// NOLINTNEXTLINE(misc-no-recursion)
static bool assign_tile(struct balancer *balancer, assigned_tile tile) {
  const weft__stage *stage = balancer->stage;
  const weft__extent extent = {tile.rows, tile.cols};
  const float cycles =
      weft__tile_cycles(stage->planner->type, &stage->outputs[tile.output], extent);
  if (balancer->heap[0].cycles + cycles <= balancer->goal || cycles <= cheap_cycles ||
      cycles <= balancer->goal * cheap_share || !can_cut(extent)) {
    tile.list = lengthen(balancer, cycles);
    return keep(&balancer->assignment, tile);
  }
  assigned_tile rest = tile;
  if (tile.rows > tile.cols) {
    tile.rows = (uint8_t)(weft__pieces(tile.rows, 2 * WEFT__TILE_GRANULE) * WEFT__TILE_GRANULE);
    rest.row += tile.rows;
    rest.rows -= tile.rows;
  } else {
    tile.cols = (uint8_t)(weft__pieces(tile.cols, 2 * WEFT__TILE_GRANULE) * WEFT__TILE_GRANULE);
    rest.col += tile.cols;
    rest.cols -= tile.cols;
  }
  return assign_tile(balancer, tile) && assign_tile(balancer, rest);
}

static bool assign_output(struct balancer *balancer, uint32_t index) {
  const weft__output *output = &balancer->stage->outputs[index];
  const weft__extent most = choose_tile(balancer, output);
  const int down = weft__pieces(output->m, most.rows);
  const int across = weft__pieces(output->n, most.cols);
  for (int j = 0, col = 0; j < across; j++) {
    const int cols = weft__edge(output->n, j + 1, across) - col;
    for (int i = 0, row = 0; i < down; i++) {
      const int rows = weft__edge(output->m, i + 1, down) - row;
      const assigned_tile tile = {index,        0, (uint32_t)row, (uint32_t)col, (uint8_t)rows,
                                  (uint8_t)cols};
      if (!assign_tile(balancer, tile)) return false;
      row += rows;
    }
    col += cols;
  }
  return true;
}

// Falls as `cycles` rises. The top bits of a float are a logarithm fine enough for this.
static uint64_t sort_key(float cycles) {
  uint32_t bits;
  memcpy(&bits, &cycles, sizeof bits);
  return ~bits >> 18;
}

// Puts the outputs in order, and returns the cycles of a list if no tile had to shrink.
static float sort_outputs(struct balancer *balancer) {
  const weft__stage *stage = balancer->stage;
  const weft_gemm_type type = stage->planner->type;
  double total = 0;
  for (uint32_t i = 0; i < stage->output_count; i++) {
    const weft__output *output = &stage->outputs[i];
    if (output->term_count == 0) continue;
    const weft__extent tile = weft__even_tile(output, weft__largest_tile(type));
    const float cycles = weft__tile_cycles(type, output, tile);
    total += weft__output_cycles(output, tile, cycles);
    balancer->order[balancer->output_count++] = (weft__keyed){sort_key(cycles), i};
  }
  const float fair = (float)(total / balancer->list_count);
  const uint64_t first = sort_key(fair * costly_share);
  const uint64_t last = sort_key(fair * filler_share);
  for (weft__keyed *at = balancer->order; at < balancer->order + balancer->output_count; at++) {
    if (at->key > first && at->key < last) at->key = first;
  }
  weft__sort(balancer->order, balancer->output_count);
  return fair;
}

// Gives up, with an assignment no better than `best`, as soon as a list gets that long.
static bool assign_all(struct balancer *balancer, float best) {
  balancer->assignment.count = 0;
  balancer->assignment.longest = 0;
  for (uint32_t i = 0; i < balancer->list_count; i++)
    balancer->heap[i] = (struct list){(float)i / 1024, i};
  for (size_t i = 0; i < balancer->output_count && balancer->assignment.longest < best; i++) {
    if (!assign_output(balancer, balancer->order[i].index)) return false;
  }
  return true;
}

// Too low a goal makes tiles small and the work greater, and too high a one leaves lists uneven. So
// this searches between the highest goal that was missed and the best assignment so far. A batch of
// independent products runs only once, and takes the first assignment.
static bool find_best_assignment(struct balancer *balancer, struct assignment *best) {
  const bool single_pass = balancer->stage->planner->independent;
  float missed = larger(sort_outputs(balancer), cheap_cycles);
  balancer->goal = single_pass ? missed * widest_search + cheap_cycles : missed * narrowest_search;
  for (int passes = single_pass ? 1 : MOST_PASSES; passes > 0 && balancer->goal < best->longest;
       passes--) {
    if (!assign_all(balancer, best->longest)) return false;
    if (balancer->assignment.longest > balancer->goal) missed = balancer->goal;
    if (balancer->assignment.longest < best->longest) {
      const struct assignment worse = *best;
      *best = balancer->assignment;
      balancer->assignment = worse;
    }
    const float top =
        best->longest < missed * widest_search ? best->longest : missed * widest_search;
    balancer->goal = larger(missed + (top - missed) / 3, missed * narrowest_search);
    if (best->longest <= missed * narrowest_search * narrowest_search) break;
  }
  return true;
}

static weft__tile make_tile(const weft__stage *stage, const assigned_tile *tile) {
  const weft__output *output = &stage->outputs[tile->output];
  const weft_gemm_product *product = weft__output_product(stage, output, 0);
  return (weft__tile){.c = (uintptr_t)product->c,
                      .ldc = (uint32_t)product->ldc,
                      .row = tile->row,
                      .col = tile->col,
                      .term_end = output->term + output->term_count,
                      .list_end = output->term_count,
                      .rows = tile->rows,
                      .cols = tile->cols,
                      .c_region = output->region,
                      .flags = (weft__scalar_is(output->beta, 0) ? 0 : WEFT__TILE_READS_C) |
                               (weft__scalar_is(output->beta, 1) ? 0 : WEFT__TILE_SCALED),
                      .beta = {output->beta.re, output->beta.im}};
}

// Lists start with lengths that rise with their index, so those that stayed empty are the last.
static bool write_lists(const struct balancer *balancer, const struct assignment *assignment,
                        weft__schedule *schedule, weft__scheduled_stage *scheduled) {
  const uint32_t count =
      assignment->count < balancer->list_count ? (uint32_t)assignment->count : balancer->list_count;
  scheduled->list_count = count;
  scheduled->tiles = schedule->image_bytes;
  scheduled->lists = scheduled->tiles + assignment->count * sizeof(weft__tile);
  weft__tile *tiles = weft__schedule_extend(
      schedule, assignment->count * sizeof *tiles + (count + 1) * sizeof(uint32_t));
  if (!tiles) return false;
  uint32_t *lists = memset(tiles + assignment->count, 0, (count + 1) * sizeof *lists);
  for (size_t i = 0; i < assignment->count; i++) lists[assignment->tiles[i].list]++;
  for (uint32_t i = 0; i < count; i++) lists[i + 1] += lists[i];
  for (size_t i = assignment->count; i-- > 0;) {
    tiles[--lists[assignment->tiles[i].list]] = make_tile(balancer->stage, &assignment->tiles[i]);
  }
  for (uint32_t i = 0; i < count; i++) {
    for (uint32_t j = lists[i] + 1; j < lists[i + 1]; j++)
      tiles[j].list_end += tiles[j - 1].list_end;
  }
  return true;
}

weft_status weft__stage_tile(const weft__stage *stage, weft__schedule *schedule,
                             weft__scheduled_stage *scheduled) {
  const uint32_t count = (uint32_t)stage->planner->multiprocessors;
  struct balancer balancer = {.stage = stage,
                              .order = malloc((2 * stage->output_count + 1) * sizeof(weft__keyed)),
                              .heap = malloc(count * sizeof(struct list)),
                              .list_count = count};
  struct assignment best = {.longest = INFINITY};
  const bool fits = balancer.order && balancer.heap && find_best_assignment(&balancer, &best) &&
                    write_lists(&balancer, &best, schedule, scheduled);
  free(balancer.order);
  free(balancer.heap);
  free(balancer.assignment.tiles);
  free(best.tiles);
  return fits ? WEFT_OK : weft__gemm_no_memory();
}
