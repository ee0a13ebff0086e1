// Sleeping and waking. A worker is busy, searching or asleep. The rule is that work never waits
// while one sleeps and none searches. docs/architecture.md has the argument in full.
//
//   Whoever adds work wakes a sleeper, if nobody is searching.
//   The last searcher to find work wakes a sleeper, since there may be more.
//   The last searcher to give up marks every worker WEFT__ANNOUNCE, issues the heavy barrier, and
//   looks once more. So a worker adding its own work need only check its own requests, with no
//   fence.
#ifndef WEFT_RUNTIME_SCHEDULER_SLEEP_H_
#define WEFT_RUNTIME_SCHEDULER_SLEEP_H_

#include "runtime/scheduler/forks.h"
#include "runtime/scheduler/group.h"
#include "runtime/scheduler/requests.h"

// Workers start asleep, in weft__wait_for_wake, which leaves them searching, or retired.
void weft__all_asleep(weft_group *group);
void weft__wait_for_wake(struct weft__worker *worker);
void weft__wake_all_to_stop(weft_group *group);

// Call after adding work with a read-modify-write. Returns whether some worker that has a place is
// or will be searching.
bool weft__notify(weft_group *group);

// The same, but if none is, busy workers of a worse priority make way.
static inline void weft__announce(weft_group *group, int priority) {
  if (!weft__notify(group)) weft__preempt(group, priority);
}

// Call after adding to the worker's own deque or `next` with a plain store.
static inline void weft__notify_local(struct weft__worker *worker) {
  WEFT__LIGHT_BARRIER();
  const uint32_t requests = WEFT__LOAD(&worker->requests, RELAXED);
  // If its task goes on to long forks or loops, only ticks let this work in. A worker that makes no
  // forks never answers, so it asks once.
  if (!(requests & WEFT__YIELD) && !WEFT__LOAD(&worker->group->tick_at, RELAXED)) {
    weft__request(worker, WEFT__YIELD);
  }
  if (requests & (WEFT__ANNOUNCE | WEFT__FENCED)) {
    WEFT__AND(&worker->requests, ~(uint32_t)WEFT__ANNOUNCE);
    weft__notify(worker->group);
  }
}

// Wakes sleepers until as many workers search as are busy. A wake-up takes tens of microseconds,
// and this makes a large group need a few rounds of them rather than one for each worker.
void weft__wake_more(weft_group *group);

void weft__search_begin(weft_group *group);
// Returns as weft__notify does.
bool weft__search_end(weft_group *group);
bool weft__is_only_searcher(const weft_group *group);
bool weft__would_wake(const weft_group *group);  // whether weft__notify would
bool weft__has_free_worker(const weft_group *group);
int weft__count_awake(const weft_group *group);  // guests included

// A searcher counts itself asleep. weft__wait_for_wake follows, unless it lends its place.
void weft__search_give_up(weft_group *group);

// No more threads should run than the group has workers. So a guest, or a thread whose loan has
// ended, takes a sleeper's place, even if there is none. The group then has a surplus of threads.
int weft__take_place(weft_group *group);  // returns the surplus
void weft__leave_place(weft_group *group);
int weft__count_surplus(const weft_group *group);

// If there is a surplus, a searcher counts itself asleep, which ends one. Returns whether it did.
bool weft__shed(weft_group *group);

// Gives a use, or an end, to one of the threads that no loan needs. Returns false if there is none.
bool weft__take_unneeded(weft_group *group);

#endif
