// How many units one thread takes from a loop at a time, going by how long its last pieces took.
#ifndef WEFT_RUNTIME_ALGORITHM_PIECE_SIZE_H_
#define WEFT_RUNTIME_ALGORITHM_PIECE_SIZE_H_

#include <weft/types.h>

// Every step is a power of two. A piece ends at a multiple of its step.
struct weft__piece_size {
  size_t step;
  size_t max_step;
  size_t max_short_step;  // for pieces so short that they are mostly overhead
  size_t last_size;
  weft_duration last_time;
};

// The largest power of two that is no larger, or one.
static inline size_t weft__power_below(size_t value) {
  return (size_t)1 << (63 - __builtin_clzl(value | 1));
}

// For a loop of `units` in this many ranges. The first step is one.
struct weft__piece_size weft__piece_size_of(size_t units, size_t ranges);

void weft__piece_size_update(struct weft__piece_size *pieces, size_t size, weft_duration time);

#endif
