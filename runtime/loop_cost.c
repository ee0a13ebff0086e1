#include "runtime/loop_cost.h"

#include "runtime/group.h"

// A record has a tag for the body in its high half, and the ticks per index in its low half.
enum { TICKS_PER_NANOSECOND = 1024 };

#define INTERRUPTION (100 * WEFT_MICROSECOND)

static uint32_t tag_of(uintptr_t body) {
  return (uint32_t)(body * UINT64_C(0x9e3779b97f4a7c15) >> 32) | 1;
}

static size_t slot_of(uint32_t tag) {
  return (uint64_t)tag * WEFT__LOOP_COSTS >> 32;
}

// Zero if there is no record.
static uint32_t ticks_of(const weft_group *group, uint32_t tag) {
  uint64_t record = WEFT__LOAD(&group->loop_costs[slot_of(tag)], RELAXED);
  return record >> 32 == tag ? (uint32_t)record : 0;
}

weft_duration weft__loop_cost(const weft_group *group, uintptr_t body, size_t count) {
  uint64_t ticks;
  if (__builtin_mul_overflow(ticks_of(group, tag_of(body)), count, &ticks) || !ticks) {
    return WEFT_FOREVER;
  }
  return (weft_duration)(ticks / TICKS_PER_NANOSECOND);
}

// Taking a long loop for a short one costs far more than the reverse, so a record falls only by
// halves, and rises at once unless an interrupt could be the cause. Small changes are left out,
// which keeps the line in every worker's cache.
void weft__loop_cost_record(weft_group *group, uintptr_t body, size_t count, weft_duration spent) {
  uint32_t tag = tag_of(body);
  uint64_t old = ticks_of(group, tag);
  uint64_t ticks = (uint64_t)spent * TICKS_PER_NANOSECOND / count + 1;
  if (ticks < old / 2) ticks = old / 2;
  if (old && spent < INTERRUPTION && ticks > old + old / 2) ticks = old + old / 2 + 1;
  if (ticks > UINT32_MAX) ticks = UINT32_MAX;
  if (ticks < old - old / 4 || ticks > old + old / 4) {
    WEFT__STORE(&group->loop_costs[slot_of(tag)], (uint64_t)tag << 32 | ticks, RELAXED);
  }
}
