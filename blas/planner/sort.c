#include "blas/planner/sort.h"

#include <stdbool.h>
#include <string.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

static void sort_by_digit(const weft__keyed *from, weft__keyed *to, size_t count, int shift) {
  size_t next[DIGITS + 1] = {0};
  for (size_t i = 0; i < count; i++) next[(from[i].key >> shift) % DIGITS + 1]++;
  for (int digit = 1; digit < DIGITS; digit++) next[digit] += next[digit - 1];
  for (size_t i = 0; i < count; i++) to[next[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void weft__sort(weft__keyed *items, size_t count) {
  uint64_t varying = 0;
  bool sorted = true;
  for (size_t i = 1; i < count; i++) {
    varying |= items[i].key ^ items[0].key;
    sorted &= items[i - 1].key <= items[i].key;
  }
  if (sorted) return;

  weft__keyed *from = items;
  while (varying) {
    const int shift = __builtin_ctzll(varying);
    weft__keyed *to = from == items ? items + count : items;
    sort_by_digit(from, to, count, shift);
    varying &= ~((uint64_t)(DIGITS - 1) << shift);
    from = to;
  }
  if (from != items) memcpy(items, from, count * sizeof *items);
}
