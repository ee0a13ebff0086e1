// The private end of a deque. A running task's forks form a list through its own frames, which it
// pushes and pops with plain stores, and checks `signal` after each. They become public in one of
// two ways, both under the signal's lock:
//
//   publish  The owner moves them to its deque, when it is asked to and before it parks.
//   seize    A thief that has asked in vain moves them to its own. It takes the lock and issues the
//            heavy barrier, so either it sees the owner's latest push or pop, or the owner's check
//            sees the lock.
//
// Everything older than a published job is published too.
#ifndef WEFT_RUNTIME_FORKS_H_
#define WEFT_RUNTIME_FORKS_H_

#include "runtime/worker.h"

enum weft__signal {
  WEFT__ASKED = 1,    // a thief wants the next fork; set at `asked_at`
  WEFT__BARE = 2,     // with ASKED: seized since, so nothing is private
  WEFT__WATCHED = 4,  // workers are asleep, so new work must be announced; see sleep.h
  WEFT__LOCKED = 8,
  WEFT__FENCED = 16,  // for good: there is no heavy barrier, so every fork is published at once
};

// Fixes which indices a private job of weft_fork_each stands for, before it is published or run.
static inline void weft__end_claims(const struct weft__job *job) {
  if (job->private_fn != weft__run_rest) return;
  struct weft__rest *rest = job->arg;
  rest->begin = WEFT__LOAD(&rest->unclaimed, RELAXED);
}

// Owner only. Afterwards the list is empty and no thief is looking at it.
void weft__forks_publish(struct weft__worker *worker);

// One step of getting at a victim's private forks: it asks, and if it asked long ago it seizes.
// Returns whether the thief has new work. The thief must be searching.
bool weft__forks_demand(struct weft__worker *thief, struct weft__worker *victim, int64_t now);

static inline bool weft__forks_has_private(const struct weft__worker *worker) {
  // Both pair with the sleep protocol's barriers; see sleep.h.
  return !(WEFT__LOAD(&worker->forks.signal, SEQ_CST) & WEFT__BARE) &&
         WEFT__LOAD(&worker->forks.newest, SEQ_CST);
}

#endif
