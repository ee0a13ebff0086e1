#include "blas/planner/footprint.h"

static const uint64_t never = UINT64_MAX;

static uint64_t least(uint64_t x, uint64_t y) {
  return x < y ? x : y;
}

static uint64_t most(uint64_t x, uint64_t y) {
  return x > y ? x : y;
}

static uint64_t gcd(uint64_t x, uint64_t y) {
  while (y != 0 && x != y) {
    const uint64_t rest = x % y;
    x = y;
    y = rest;
  }
  return x;
}

// How far `to` lies past `from` on a circle of `pitch` bytes.
static uint64_t distance(uint64_t from, uint64_t to, uint64_t pitch) {
  if (from >= pitch) from %= pitch;
  if (to >= pitch) to %= pitch;
  return to >= from ? to - from : pitch - from + to;
}

static weft__bounds solid(uint64_t begin, uint64_t end) {
  return (weft__bounds){begin, end, end - begin, 0, begin};
}

weft__bounds weft__bounds_of(const weft__footprint *footprint) {
  if (footprint->cols == 1) return solid(footprint->begin, footprint->end);
  return (weft__bounds){footprint->begin, footprint->end, footprint->height, footprint->pitch,
                        footprint->begin % footprint->pitch};
}

weft__bounds weft__bounds_join(const weft__bounds *x, const weft__bounds *y) {
  if (x->end == 0 || y->end == 0) return x->end == 0 ? *y : *x;
  const weft__bounds hull = solid(least(x->begin, y->begin), most(x->end, y->end));
  const uint64_t pitch = gcd(x->pitch, y->pitch);
  if (x->height >= pitch || y->height >= pitch) return hull;
  const uint64_t from_x = most(x->height, distance(x->phase, y->phase, pitch) + y->height);
  const uint64_t from_y = most(y->height, distance(y->phase, x->phase, pitch) + x->height);
  const uint64_t height = least(from_x, from_y);
  if (height >= pitch) return hull;
  return (weft__bounds){hull.begin, hull.end, height, pitch, (from_x <= from_y ? x : y)->phase};
}

// The least i for which i * step, modulo `pitch`, lies in [low, high], or `never`. It needs
// 0 < low <= high < pitch. If the first lap steps over the range, the number of laps solves the
// same problem modulo `step`, so the depth is that of Euclid's algorithm.
// NOLINTNEXTLINE(misc-no-recursion)
static uint64_t first_hit(uint64_t step, uint64_t pitch, uint64_t low, uint64_t high) {
  step %= pitch;
  if (step == 0) return never;
  uint64_t laps = 0;
  if ((low - 1) / step == high / step) {
    laps = first_hit(pitch, step, step - high % step, step - low % step);
    if (laps == never) return never;
  }
  return (uint64_t)(((__uint128_t)laps * pitch + low - 1) / step) + 1;
}

bool weft__bounds_meet(const weft__bounds *bounds, const weft__footprint *footprint) {
  if (bounds->begin >= footprint->end || footprint->begin >= bounds->end) return false;
  // The columns that reach into [begin, end). For one footprint's bounds, whose first and last
  // bytes belong to it, such a column meets them if it meets their endless repetition.
  const uint64_t top = footprint->begin + footprint->height;
  const uint64_t first = bounds->begin < top ? 0 : (bounds->begin - top) / footprint->pitch + 1;
  const uint64_t last =
      (least(bounds->end, footprint->end) - 1 - footprint->begin) / footprint->pitch;
  if (first > last) return false;
  const uint64_t pitch = bounds->pitch;
  if (pitch == 0 || footprint->height > pitch - bounds->height) return true;
  // A column meets them if its last byte lies less than `window` past the phase.
  const uint64_t window = bounds->height + footprint->height - 1;
  const uint64_t start = distance(bounds->phase, top - 1 + first * footprint->pitch, pitch);
  if (start < window) return true;
  return first_hit(footprint->pitch, pitch, pitch - start, pitch - start + window - 1) <=
         last - first;
}
