#include "runtime/scheduler/sleep.h"

#include <limits.h>
#include <weft/hooks.h>

// `idle` counts searchers in its low half and sleepers in its high half. A waker moves one from
// sleeping to searching there, and adds to `wakes`, which any sleeper may consume.
#define SEARCHER UINT64_C(1)
#define SLEEPER (UINT64_C(1) << 32)

static uint32_t searchers(uint64_t idle) {
  return (uint32_t)idle;
}

// How many may be woken. It is negative while there is a surplus.
static int32_t sleepers(uint64_t idle) {
  return (int32_t)(idle >> 32);
}

void weft__all_asleep(weft_group *group) {
  group->idle = (uint64_t)group->worker_count * SLEEPER;
}

// Some thousand times what starting a thread costs.
#define SPARE_LIFE WEFT_SECOND

bool weft__take_unneeded(weft_group *group) {
  for (int count = WEFT__LOAD(&group->unneeded, RELAXED); count > 0;) {
    if (WEFT__CAS(&group->unneeded, &count, count - 1)) return true;
  }
  return false;
}

// For a spare thread that is asleep: when to ask again, or zero if it has now retired.
static int64_t try_retire(struct weft__worker *worker) {
  const int64_t now = weft__now(), due = WEFT__LOAD(&worker->group->lent_at, RELAXED) + SPARE_LIFE;
  if (now < due) return due;
  worker->retired = weft__take_unneeded(worker->group);
  return worker->retired ? 0 : now + SPARE_LIFE;
}

void weft__wait_for_wake(struct weft__worker *worker) {
  weft_group *group = worker->group;
  const bool is_spare = worker->position > group->worker_count;
  for (uint32_t wakes = WEFT__LOAD(&group->wakes, RELAXED);;) {
    if (wakes == 0) {
      const int64_t deadline = is_spare ? try_retire(worker) : WEFT__NEVER;
      if (!deadline) return;
      weft__futex_wait(&group->wakes, 0, deadline);
      // Pairs with try_wake. A spare thread must not retire with the only wake of the futex.
      wakes = WEFT__LOAD(&group->wakes, SEQ_CST);
    } else if (WEFT__CAS(&group->wakes, &wakes, wakes - 1)) {
      return;
    }
  }
}

void weft__wake_all_to_stop(weft_group *group) {
  WEFT__SWAP(&group->stopping, 1);
  WEFT__ADD(&group->wakes, (uint32_t)group->capacity);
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

// A searcher that is one too many does not count. It is about to sleep, or its wake has no taker
// yet, since the spare thread that it was meant for has retired.
static bool has_free(uint64_t idle) {
  return (int64_t)searchers(idle) + sleepers(idle) > 0;
}

static bool needs_wake(uint64_t idle) {
  return searchers(idle) == 0 && sleepers(idle) > 0;
}

bool weft__notify(weft_group *group) {
  uint64_t idle = WEFT__LOAD(&group->idle, SEQ_CST);  // pairs with the last searcher's change
  while (needs_wake(idle) && !try_wake(group, &idle, 1)) continue;
  return has_free(idle);
}

bool weft__would_wake(const weft_group *group) {
  const uint64_t idle = WEFT__LOAD(&group->idle, SEQ_CST);  // as in weft__notify
  return needs_wake(idle);
}

bool weft__has_free_worker(const weft_group *group) {
  return has_free(WEFT__LOAD(&group->idle, RELAXED));
}

void weft__search_begin(weft_group *group) {
  WEFT__ADD(&group->idle, SEARCHER);
}

bool weft__search_end(weft_group *group) {
  const uint64_t idle = WEFT__ADD(&group->idle, -SEARCHER) - SEARCHER;
  return searchers(idle) ? has_free(idle) : weft__notify(group);
}

bool weft__is_only_searcher(const weft_group *group) {
  return searchers(WEFT__LOAD(&group->idle, RELAXED)) == 1;
}

int weft__count_awake(const weft_group *group) {
  return group->worker_count - sleepers(WEFT__LOAD(&group->idle, RELAXED));
}

// Returns whether the heavy barrier is needed. If every mark was there already, whoever made them
// issues one and looks afterwards.
static bool request_announcements(weft_group *group) {
  bool needed = false;
  for (int i = 0; i < weft__worker_limit(group); i++) {
    struct weft__worker *worker = &group->workers[i];
    // Pairs with their clearing.
    if (WEFT__LOAD(&worker->requests, SEQ_CST) & WEFT__ANNOUNCE) continue;
    weft__read_begin(worker);
    needed |= !(weft__request(worker, WEFT__ANNOUNCE) & WEFT__FENCED);
    weft__read_end(worker);
  }
  return needed;
}

// A sleeper can be woken, and nobody searches.
static void look_once_more(weft_group *group) {
  if (request_announcements(group)) weft__heavy_barrier();
  if (weft_group_has_work(group)) weft__notify(group);
}

void weft__search_give_up(weft_group *group) {
  if (searchers(WEFT__ADD(&group->idle, SLEEPER - SEARCHER)) == 1) look_once_more(group);
}

int weft__take_place(weft_group *group) {
  const int32_t before = sleepers(WEFT__ADD(&group->idle, -SLEEPER));
  return before > 0 ? 0 : 1 - before;
}

// While no sleeper could be woken, wakes were withheld, and busy workers may not be announcing
// their work.
void weft__leave_place(weft_group *group) {
  if (WEFT__ADD(&group->idle, SLEEPER) == 0) look_once_more(group);
}

int weft__count_surplus(const weft_group *group) {
  const int32_t count = sleepers(WEFT__LOAD(&group->idle, RELAXED));
  return count < 0 ? -count : 0;
}

// No sleeper can be woken afterwards, so there is no need to ask the workers for announcements.
bool weft__shed(weft_group *group) {
  for (uint64_t idle = WEFT__LOAD(&group->idle, RELAXED); sleepers(idle) < 0;) {
    if (WEFT__CAS(&group->idle, &idle, idle + SLEEPER - SEARCHER)) return true;
  }
  return false;
}
