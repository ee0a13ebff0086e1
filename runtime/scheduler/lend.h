// A group lets as many threads run as it has workers. A thread that must block with a task on its
// stack lends its place, which a spare thread then fills. It never waits to get a place back, since
// the others may all be blocked on its lock: it goes on as one too many, until some thread between
// tasks goes to sleep for it. Spare threads end a second after the last loan.
#ifndef WEFT_RUNTIME_SCHEDULER_LEND_H_
#define WEFT_RUNTIME_SCHEDULER_LEND_H_

#include "runtime/scheduler/group.h"

// Finds a thread that can fill the worker's place. Returns false if there is none.
bool weft__find_stand_in(struct weft__worker *worker);

// After that: frees the place.
void weft__lend(struct weft__worker *worker);

// Takes a place for a guest. Returns false if the group may have no more threads.
bool weft__admit_guest(weft_group *group);

// Ends the loan. Any thread.
void weft__reclaim(struct weft__worker *worker);

// Whether more threads are there than loans need.
static inline bool weft__has_unneeded_threads(const weft_group *group) {
  return WEFT__LOAD(&group->unneeded, RELAXED) > 0;
}

#endif
