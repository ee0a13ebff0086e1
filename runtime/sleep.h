// Sleeping and waking. A worker is busy, searching or asleep. The rule is that work never waits
// while one sleeps and none searches. docs/architecture.md has the argument in full.
//
//   Whoever adds work wakes a sleeper, if nobody is searching.
//   The last searcher to find work wakes a sleeper, since there may be more.
//   The last searcher to give up marks every worker WATCHED, issues the heavy barrier, and looks
//   once more. So a worker adding its own work need only check its own signal, with no fence.
#ifndef WEFT_RUNTIME_SLEEP_H_
#define WEFT_RUNTIME_SLEEP_H_

#include "runtime/forks.h"
#include "runtime/group.h"

// Workers start asleep, in weft__wait_for_wake, which leaves them searching.
void weft__all_asleep(weft_group *group);
void weft__wait_for_wake(weft_group *group);
void weft__wake_all_to_stop(weft_group *group);

// Call after adding work with a read-modify-write.
void weft__notify(weft_group *group);

// Call after adding to the worker's own deque or `next` with a plain store.
static inline void weft__notify_local(struct weft__worker *worker) {
  WEFT__LIGHT_BARRIER();
  if (WEFT__LOAD(&worker->forks.signal, RELAXED) & (WEFT__WATCHED | WEFT__FENCED)) {
    WEFT__AND(&worker->forks.signal, ~(uint32_t)WEFT__WATCHED);
    weft__notify(worker->group);
  }
}

// Wakes sleepers until as many workers search as are busy. A wake-up takes tens of microseconds,
// and this makes a large group need a few rounds of them rather than one for each worker.
void weft__wake_more(weft_group *group);

void weft__search_begin(weft_group *group);
void weft__search_end(weft_group *group);
bool weft__is_only_searcher(const weft_group *group);
int weft__count_awake(const weft_group *group);  // a guest included

// A searcher sleeps, and is a searcher again when this returns.
void weft__sleep(weft_group *group);

// A guest stands in for one sleeper, so that no more threads run than the group has workers.
void weft__stand_in(weft_group *group);
void weft__stand_down(weft_group *group);

#endif
