// Cuts outputs into tiles and deals them out to one list for each multiprocessor.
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
enum { MOST_DEALS = 8 };

struct list {
  float cycles;
  uint32_t index;
};

typedef struct dealt_tile {
  uint32_t output;
  uint32_t list;
  uint32_t row;
  uint32_t col;
  uint8_t rows;
  uint8_t cols;
} dealt_tile;

// One way to deal a stage.
struct hand {
  dealt_tile *tiles;
  size_t count;
  size_t capacity;
  float longest;  // the cycles of its longest list
};

struct dealer {
  const weft__stage *stage;
  weft__keyed *order;  // of the outputs that have terms
  size_t output_count;
  struct list *heap;  // shortest first
  uint32_t list_count;
  float goal;
  struct hand hand;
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
static weft__extent choose_tile(const struct dealer *dealer, const weft__output *output) {
  const weft_gemm_type type = dealer->stage->planner->type;
  weft__extent most = weft__largest_tile(type);
  for (;;) {
    const weft__extent tile = weft__even_tile(output, most);
    if (!can_cut(tile) || weft__tile_cycles(type, output, tile) <= dealer->goal) return most;
    if (tile.rows > tile.cols) {
      most.rows = shorter_side(tile.rows);
    } else {
      most.cols = shorter_side(tile.cols);
    }
  }
}

// Adds to the shortest list, and returns its index.
static uint32_t lengthen(struct dealer *dealer, float cycles) {
  struct list *heap = dealer->heap;
  const struct list longer = {heap[0].cycles + cycles, heap[0].index};
  dealer->hand.longest = larger(dealer->hand.longest, longer.cycles);
  uint32_t at = 0;
  for (uint32_t child = 1; child < dealer->list_count; at = child, child = 2 * at + 1) {
    child += child + 1 < dealer->list_count && heap[child + 1].cycles < heap[child].cycles;
    if (heap[child].cycles >= longer.cycles) break;
    heap[at] = heap[child];
  }
  heap[at] = longer;
  return longer.index;
}

static bool keep(struct hand *hand, dealt_tile tile) {
  if (hand->count == hand->capacity) {
    const size_t capacity = 4 * hand->capacity + 256;
    dealt_tile *tiles =
        capacity <= UINT32_MAX ? realloc(hand->tiles, capacity * sizeof *tiles) : NULL;
    if (!tiles) return false;
    hand->tiles = tiles;
    hand->capacity = capacity;
  }
  hand->tiles[hand->count++] = tile;
  return true;
}

// Deals a tile, or the halves of one that would pass the goal. Six halvings leave a granule.
// NOLINTNEXTLINE(misc-no-recursion)
static bool deal_tile(struct dealer *dealer, dealt_tile tile) {
  const weft__stage *stage = dealer->stage;
  const weft__extent extent = {tile.rows, tile.cols};
  const float cycles =
      weft__tile_cycles(stage->planner->type, &stage->outputs[tile.output], extent);
  if (dealer->heap[0].cycles + cycles <= dealer->goal || cycles <= cheap_cycles ||
      cycles <= dealer->goal * cheap_share || !can_cut(extent)) {
    tile.list = lengthen(dealer, cycles);
    return keep(&dealer->hand, tile);
  }
  dealt_tile rest = tile;
  if (tile.rows > tile.cols) {
    tile.rows = (uint8_t)(weft__pieces(tile.rows, 2 * WEFT__TILE_GRANULE) * WEFT__TILE_GRANULE);
    rest.row += tile.rows;
    rest.rows -= tile.rows;
  } else {
    tile.cols = (uint8_t)(weft__pieces(tile.cols, 2 * WEFT__TILE_GRANULE) * WEFT__TILE_GRANULE);
    rest.col += tile.cols;
    rest.cols -= tile.cols;
  }
  return deal_tile(dealer, tile) && deal_tile(dealer, rest);
}

static bool deal_output(struct dealer *dealer, uint32_t index) {
  const weft__output *output = &dealer->stage->outputs[index];
  const weft__extent most = choose_tile(dealer, output);
  const int down = weft__pieces(output->m, most.rows);
  const int across = weft__pieces(output->n, most.cols);
  for (int j = 0, col = 0; j < across; j++) {
    const int cols = weft__edge(output->n, j + 1, across) - col;
    for (int i = 0, row = 0; i < down; i++) {
      const int rows = weft__edge(output->m, i + 1, down) - row;
      const dealt_tile tile = {index,        0, (uint32_t)row, (uint32_t)col, (uint8_t)rows,
                               (uint8_t)cols};
      if (!deal_tile(dealer, tile)) return false;
      row += rows;
    }
    col += cols;
  }
  return true;
}

// Falls as `cycles` rises. The top bits of a float are a logarithm fine enough for this.
static uint64_t rank_of(float cycles) {
  uint32_t bits;
  memcpy(&bits, &cycles, sizeof bits);
  return ~bits >> 18;
}

// Puts the outputs in order, and returns the cycles of a list if no tile had to shrink.
static float rank_outputs(struct dealer *dealer) {
  const weft__stage *stage = dealer->stage;
  const weft_gemm_type type = stage->planner->type;
  double total = 0;
  for (uint32_t i = 0; i < stage->output_count; i++) {
    const weft__output *output = &stage->outputs[i];
    if (output->term_count == 0) continue;
    const weft__extent tile = weft__even_tile(output, weft__largest_tile(type));
    const float cycles = weft__tile_cycles(type, output, tile);
    total += weft__output_cycles(output, tile, cycles);
    dealer->order[dealer->output_count++] = (weft__keyed){rank_of(cycles), i};
  }
  const float fair = (float)(total / dealer->list_count);
  const uint64_t first = rank_of(fair * costly_share);
  const uint64_t last = rank_of(fair * filler_share);
  for (weft__keyed *at = dealer->order; at < dealer->order + dealer->output_count; at++) {
    if (at->key > first && at->key < last) at->key = first;
  }
  weft__sort(dealer->order, dealer->output_count);
  return fair;
}

// Gives up, with a hand no better than `best`, as soon as a list gets that long.
static bool deal(struct dealer *dealer, float best) {
  dealer->hand.count = 0;
  dealer->hand.longest = 0;
  for (uint32_t i = 0; i < dealer->list_count; i++)
    dealer->heap[i] = (struct list){(float)i / 1024, i};
  for (size_t i = 0; i < dealer->output_count && dealer->hand.longest < best; i++) {
    if (!deal_output(dealer, dealer->order[i].index)) return false;
  }
  return true;
}

// Too low a goal makes tiles small and the work greater, and too high a one leaves lists uneven. So
// this searches between the highest goal that was missed and the best hand so far. A batch of
// strangers runs only once, and takes the first hand.
static bool find_best_hand(struct dealer *dealer, struct hand *best) {
  const bool hurried = dealer->stage->planner->strangers;
  float missed = larger(rank_outputs(dealer), cheap_cycles);
  dealer->goal = hurried ? missed * widest_search + cheap_cycles : missed * narrowest_search;
  for (int deals = hurried ? 1 : MOST_DEALS; deals > 0 && dealer->goal < best->longest; deals--) {
    if (!deal(dealer, best->longest)) return false;
    if (dealer->hand.longest > dealer->goal) missed = dealer->goal;
    if (dealer->hand.longest < best->longest) {
      const struct hand worse = *best;
      *best = dealer->hand;
      dealer->hand = worse;
    }
    const float top =
        best->longest < missed * widest_search ? best->longest : missed * widest_search;
    dealer->goal = larger(missed + (top - missed) / 3, missed * narrowest_search);
    if (best->longest <= missed * narrowest_search * narrowest_search) break;
  }
  return true;
}

static weft__tile make_tile(const weft__stage *stage, const dealt_tile *tile) {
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
static bool write_lists(const struct dealer *dealer, const struct hand *hand,
                        weft__schedule *schedule, weft__scheduled_stage *scheduled) {
  const uint32_t count =
      hand->count < dealer->list_count ? (uint32_t)hand->count : dealer->list_count;
  scheduled->list_count = count;
  scheduled->tiles = schedule->image_bytes;
  scheduled->lists = scheduled->tiles + hand->count * sizeof(weft__tile);
  weft__tile *tiles =
      weft__schedule_extend(schedule, hand->count * sizeof *tiles + (count + 1) * sizeof(uint32_t));
  if (!tiles) return false;
  uint32_t *lists = memset(tiles + hand->count, 0, (count + 1) * sizeof *lists);
  for (size_t i = 0; i < hand->count; i++) lists[hand->tiles[i].list]++;
  for (uint32_t i = 0; i < count; i++) lists[i + 1] += lists[i];
  for (size_t i = hand->count; i-- > 0;) {
    tiles[--lists[hand->tiles[i].list]] = make_tile(dealer->stage, &hand->tiles[i]);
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
  struct dealer dealer = {.stage = stage,
                          .order = malloc((2 * stage->output_count + 1) * sizeof(weft__keyed)),
                          .heap = malloc(count * sizeof(struct list)),
                          .list_count = count};
  struct hand best = {.longest = INFINITY};
  const bool fits = dealer.order && dealer.heap && find_best_hand(&dealer, &best) &&
                    write_lists(&dealer, &best, schedule, scheduled);
  free(dealer.order);
  free(dealer.heap);
  free(dealer.hand.tiles);
  free(best.tiles);
  return fits ? WEFT_OK : weft__gemm_no_memory();
}
