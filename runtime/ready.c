#include "runtime/ready.h"

#include <weft/hooks.h>

#include "runtime/debug.h"
#include "runtime/runtime.h"
#include "runtime/sleep.h"
#include "runtime/steal.h"
#include "runtime/stream.h"

// Newest first keeps a tree of spawns small, but would let an endless chain starve what lies under
// it.
enum { POPS_PER_OLDEST = 4096 };

// In order of preference. The first guest's deque has no owner between guests, so every worker
// serves it.
enum source { NEXT, RESUMING, DEQUE, FRESH, GUEST, OTHERS };

void weft__enqueue(struct weft__work *work, enum weft__lane lane) {
  weft_group *group = work->group;
  bool visiting = weft__visit_begin(group->runtime);
  if (group->runtime->debug) {
    weft__debug_push(group->runtime->debug, work, lane);
  } else {
    const int rank = work->rank;
    weft__queue_push_mpmc(&group->queues[rank][lane], work);
    weft__announce(group, rank);
  }
  weft__visit_end(group->runtime, visiting);
}

static bool is_local(const struct weft__worker *worker, const struct weft__work *work) {
  return worker->group == work->group && work->rank == WEFT__NORMAL;
}

void weft__wake(struct weft__work *work) {
  struct weft__worker *worker = weft__this_thread()->worker;
  if (!worker || worker->is_guest || !is_local(worker, work) ||
      WEFT__LOAD(&worker->next, RELAXED)) {
    weft__enqueue(work, WEFT__RESUMING);
    return;
  }
  WEFT__STORE(&worker->next_seen_at, 0, RELAXED);
  WEFT__STORE(&worker->next, work, RELEASE);  // pairs with the swap that takes it
  weft__notify_local(worker);
}

void weft__start(struct weft__worker *worker, struct weft__work *work) {
  if (is_local(worker, work) && !worker->runtime->debug && weft__deque_push(&worker->deque, work)) {
    weft__notify_local(worker);
  } else {
    weft__enqueue(work, WEFT__FRESH);
  }
}

bool weft__take_back(struct weft__worker *worker, struct weft__work *work) {
  if (worker->runtime->debug) return weft__debug_take_back(worker->runtime->debug, work);
  return weft__deque_peek(&worker->deque) == work && weft__deque_pop(&worker->deque);
}

static unsigned queued_at(const weft_group *group, int rank) {
  return (unsigned)weft__queue_has_work(&group->queues[rank][WEFT__RESUMING]) << RESUMING |
         (unsigned)weft__queue_has_work(&group->queues[rank][WEFT__FRESH]) << FRESH;
}

static struct weft__work *take(struct weft__worker *worker, int rank, int source) {
  weft_group *group = worker->group;
  if (source == NEXT) return WEFT__SWAP(&worker->next, NULL);
  if (source == DEQUE) {
    bool oldest = ++worker->pops % POPS_PER_OLDEST == 0;
    return oldest ? weft__deque_steal(&worker->deque) : weft__deque_pop(&worker->deque);
  }
  if (source == GUEST) return weft__deque_steal(&weft__first_guest(group)->deque);
  if (source == OTHERS) return weft__steal_urgent(worker, rank);
  bool more;
  enum weft__lane lane = source == FRESH ? WEFT__FRESH : WEFT__RESUMING;
  struct weft__work *work = weft__queue_pop_mpmc(&group->queues[rank][lane], &more);
  if (work && lane == WEFT__FRESH) weft__stream_count(worker, work, more);
  if (work) WEFT__STORE(&worker->takes, worker->takes + 1, RELAXED);
  if (more) weft__announce(group, rank);
  return work;
}

struct weft__work *weft__pick(struct weft__worker *worker) {
  const weft_group *group = worker->group;
  struct weft__work *work = NULL;
  for (unsigned tried_others = 0; !work;) {
    unsigned sources[WEFT__RANKS], ranks = 0;
    for (int rank = 0; rank < WEFT__RANKS; rank++) sources[rank] = queued_at(group, rank);
    sources[WEFT__NORMAL] |= (unsigned)(WEFT__LOAD(&worker->next, RELAXED) != NULL) << NEXT |
                             (unsigned)weft__deque_has_work(&worker->deque) << DEQUE |
                             (unsigned)weft__deque_has_work(&weft__first_guest(group)->deque)
                                 << GUEST;
    for (int rank = 0; rank < WEFT__RANKS; rank++) ranks |= (unsigned)(sources[rank] != 0) << rank;
    if (!ranks) break;
    unsigned better = (1U << __builtin_ctz(ranks)) - 1;
    if (better && !weft__runs_rank(group, WEFT__HIGH)) better &= ~(1U << WEFT__HIGH);
    int rank = weft__choose(ranks | (better & ~tried_others), &worker->rank_turn);
    if (!sources[rank]) tried_others |= 1U << rank;
    work = take(worker, rank,
                sources[rank] ? weft__choose(sources[rank], &worker->source_turn[rank]) : OTHERS);
  }
  return work;
}

int weft__best_queued_rank(const weft_group *group) {
  int rank = 0;
  while (rank < WEFT__RANKS && !queued_at(group, rank)) rank++;
  return rank;
}

bool weft_group_has_work(const weft_group *group) {
  struct weft__worker *own = weft__this_thread()->worker;
  struct weft__worker *reader = own && own->group == group ? own : weft__first_guest(group);
  bool found = weft__best_queued_rank(group) < WEFT__RANKS;
  if (found) return true;
  weft__read_begin(reader);
  for (int i = 0; i < weft__worker_limit(group) && !found; i++) {
    const struct weft__worker *worker = &group->workers[i];
    // Forks first, since a park moves them to the deque. All pair with sleep.h's barriers.
    found = weft__has_open_forks(worker) || weft__deque_has_work(&worker->deque) ||
            WEFT__LOAD(&worker->next, SEQ_CST);
  }
  weft__read_end(reader);
  return found;
}
