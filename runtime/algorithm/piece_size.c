#include "runtime/algorithm/piece_size.h"

#include "runtime/base/system.h"

// Long enough to hide the cost of taking and timing it, and short enough for urgent work to wait.
#define PIECE_TIME (16 * WEFT_MICROSECOND)
#define SHORT_PIECE WEFT_MICROSECOND
#define MAX_GROWTH 16.0

enum {
  // Threads end within a piece of each other, which this makes a few percent of an uneven loop.
  PIECES_PER_RANGE = 32,
  // Even short pieces are no larger than this share of the loop, since later units may cost more.
  MIN_PIECES = 4,
};

struct weft__piece_size weft__piece_size_of(size_t units, size_t ranges) {
  return (struct weft__piece_size){.step = 1,
                                   .max_step = weft__power_below(units / ranges / PIECES_PER_RANGE),
                                   .max_short_step = weft__power_below(units / MIN_PIECES)};
}

// Whether the larger of the last two pieces cost clearly less for each unit: each call of the body
// then has a cost of its own, which only larger pieces can hide.
static bool amortizes(const struct weft__piece_size *pieces, size_t size, weft_duration time) {
  const double now = (double)time * (double)pieces->last_size;
  const double before = (double)pieces->last_time * (double)size;
  const double margin = 1.125;
  if (size == pieces->last_size) return false;
  return size > pieces->last_size ? before > margin * now : now > margin * before;
}

// The step that would take about `target`, going by a piece of `size` that took `time`.
static size_t fit(size_t size, weft_duration time, weft_duration target) {
  const double growth = (double)target / (double)time;
  const double step = (double)size * (growth < MAX_GROWTH ? growth : MAX_GROWTH);
  return weft__power_below(step < (double)(SIZE_MAX / 2) ? (size_t)(int64_t)step : SIZE_MAX / 2);
}

void weft__piece_size_update(struct weft__piece_size *pieces, size_t size, weft_duration time) {
  const size_t rounded = weft__power_below(size + size / 2);
  size_t step = weft__larger(pieces->step, fit(rounded, time, 2 * PIECE_TIME));
  if (time >= PIECE_TIME) {
    step = size == 1 || amortizes(pieces, size, time) ? 2 * rounded : rounded / 2;
  }
  const size_t short_step = weft__smaller(fit(rounded, time, SHORT_PIECE), pieces->max_short_step);
  pieces->step = weft__smaller(step, weft__larger(pieces->max_step, short_step));
  pieces->last_size = size;
  pieces->last_time = time;
}
