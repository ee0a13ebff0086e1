#include "runtime/sleep.h"

#include <limits.h>
#include <weft/hooks.h>

// `idle` counts searchers in its low half and sleepers in its high half. A waker moves one from
// sleeping to searching there, and adds to `wakes`, which any sleeper may consume.
#define SEARCHER UINT64_C(1)
#define SLEEPER (UINT64_C(1) << 32)

static uint32_t searchers(uint64_t idle) {
  return (uint32_t)idle;
}

// -1 while a guest stands in for a sleeper that there is not.
static int32_t sleepers(uint64_t idle) {
  return (int32_t)(idle >> 32);
}

void weft__all_asleep(weft_group *group) {
  group->idle = (uint64_t)group->worker_count * SLEEPER;
}

void weft__wait_for_wake(weft_group *group) {
  for (uint32_t wakes = WEFT__LOAD(&group->wakes, RELAXED);;) {
    if (wakes == 0) {
      weft__futex_wait(&group->wakes, 0, WEFT__NEVER);
      wakes = WEFT__LOAD(&group->wakes, RELAXED);
    } else if (WEFT__CAS(&group->wakes, &wakes, wakes - 1)) {
      return;
    }
  }
}

void weft__wake_all_to_stop(weft_group *group) {
  WEFT__SWAP(&group->stopping, 1);
  WEFT__ADD(&group->wakes, (uint32_t)group->worker_count);
  weft__futex_wake(&group->wakes, INT_MAX);
}

// Returns false, and updates `*idle`, if that was out of date.
static bool try_wake(weft_group *group, uint64_t *idle, uint32_t count) {
  if (!WEFT__CAS(&group->idle, idle, *idle + count * (SEARCHER - SLEEPER))) return false;
  WEFT__ADD(&group->wakes, count);
  weft__futex_wake(&group->wakes, (int)count);
  return true;
}

void weft__wake_more(weft_group *group) {
  uint64_t idle = WEFT__LOAD(&group->idle, RELAXED);
  int64_t busy = (int64_t)group->worker_count - sleepers(idle) - searchers(idle);
  int64_t count = weft__min(busy - searchers(idle), sleepers(idle));
  if (count > 0) try_wake(group, &idle, (uint32_t)count);
}

void weft__notify(weft_group *group) {
  uint64_t idle = WEFT__LOAD(&group->idle, SEQ_CST);  // pairs with the last searcher's change
  while (searchers(idle) == 0 && sleepers(idle) > 0 && !try_wake(group, &idle, 1)) continue;
}

void weft__search_begin(weft_group *group) {
  WEFT__ADD(&group->idle, SEARCHER);
}

void weft__search_end(weft_group *group) {
  if (searchers(WEFT__ADD(&group->idle, -SEARCHER)) == 1) weft__notify(group);
}

bool weft__is_only_searcher(const weft_group *group) {
  return searchers(WEFT__LOAD(&group->idle, RELAXED)) == 1;
}

int weft__count_awake(const weft_group *group) {
  return group->worker_count - sleepers(WEFT__LOAD(&group->idle, RELAXED));
}

// Returns whether the heavy barrier is needed. If every mark was there already, whoever made them
// issues one and looks afterwards.
static bool watch_all(weft_group *group) {
  const uint32_t marks = WEFT__ASKED | WEFT__WATCHED;
  bool needed = false;
  for (int i = 0; i <= group->worker_count; i++) {
    uint32_t *signal = &group->workers[i].forks.signal;
    if ((WEFT__LOAD(signal, SEQ_CST) & marks) == marks) continue;  // pairs with their clearing
    needed |= !(WEFT__OR(signal, marks) & WEFT__FENCED);
  }
  return needed;
}

void weft__sleep(weft_group *group) {
  uint64_t idle = WEFT__ADD(&group->idle, SLEEPER - SEARCHER);
  if (searchers(idle) == 1) {
    if (watch_all(group)) weft__heavy_barrier();
    if (weft_group_has_work(group)) weft__notify(group);
  }
  weft__wait_for_wake(group);
}

void weft__stand_in(weft_group *group) {
  WEFT__ADD(&group->idle, -SLEEPER);
}

// If the guest hid the only sleeper, wakes were withheld, and busy workers may be unwatched.
void weft__stand_down(weft_group *group) {
  uint64_t idle = WEFT__ADD(&group->idle, SLEEPER);
  if (idle == 0 && (group->worker_count > 1 || weft_group_has_work(group))) weft__notify(group);
}
