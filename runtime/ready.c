#include "runtime/ready.h"

#include <weft/hooks.h>

#include "runtime/debug.h"
#include "runtime/runtime.h"
#include "runtime/sleep.h"
#include "runtime/stream.h"

// A waker usually parks or ends well within this, and then runs `next` with its data still cached.
#define NEXT_PATIENCE (3 * WEFT_MICROSECOND)

// Newest first keeps a tree of spawns small, but would let an endless chain starve what lies under
// it.
enum { POPS_PER_OLDEST = 4096 };

// In order of preference. The seat's deque has no owner between guests, so every worker serves it.
enum source { NEXT, RESUMING, DEQUE, FRESH, SEAT };

void weft__enqueue(struct weft__work *work, enum weft__lane lane) {
  weft_group *group = work->group;
  bool visiting = weft__visit_begin(group->runtime);
  if (group->runtime->debug) {
    weft__debug_push(group->runtime->debug, work, lane);
  } else {
    weft__queue_push_mpmc(&group->queues[work->rank][lane], work);
    weft__notify(group);
  }
  weft__visit_end(group->runtime, visiting);
}

static bool is_local(const struct weft__worker *worker, const struct weft__work *work) {
  return worker->group == work->group && work->rank == WEFT__NORMAL;
}

void weft__wake(struct weft__work *work) {
  struct weft__worker *worker = weft__this_thread()->worker;
  if (!worker || worker->is_seat || !is_local(worker, work) || WEFT__LOAD(&worker->next, RELAXED)) {
    weft__enqueue(work, WEFT__RESUMING);
    return;
  }
  WEFT__STORE(&worker->next_seen_at, 0, RELAXED);
  WEFT__STORE(&worker->next, work, RELEASE);  // pairs with the swap that takes it
  weft__notify_local(worker);
}

void weft__push_local(struct weft__worker *worker, struct weft__work *work) {
  if (worker->runtime->debug || !weft__deque_push(&worker->deque, work)) {
    weft__enqueue(work, WEFT__FRESH);
  }
}

void weft__start(struct weft__worker *worker, struct weft__work *work) {
  if (is_local(worker, work)) {
    weft__push_local(worker, work);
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
  if (source == SEAT) return weft__deque_steal(&weft__seat_of(group)->deque);
  bool more;
  enum weft__lane lane = source == FRESH ? WEFT__FRESH : WEFT__RESUMING;
  struct weft__work *work = weft__queue_pop_mpmc(&group->queues[rank][lane], &more);
  if (work && lane == WEFT__FRESH) weft__stream_count(worker, work, more);
  if (more) weft__notify(group);
  return work;
}

struct weft__work *weft__pick(struct weft__worker *worker) {
  const weft_group *group = worker->group;
  struct weft__work *work = NULL;
  while (!work) {
    unsigned sources[WEFT__RANKS], ranks = 0;
    for (int rank = 0; rank < WEFT__RANKS; rank++) sources[rank] = queued_at(group, rank);
    sources[WEFT__NORMAL] |= (unsigned)(WEFT__LOAD(&worker->next, RELAXED) != NULL) << NEXT |
                             (unsigned)weft__deque_has_work(&worker->deque) << DEQUE |
                             (unsigned)weft__deque_has_work(&weft__seat_of(group)->deque) << SEAT;
    for (int rank = 0; rank < WEFT__RANKS; rank++) ranks |= (unsigned)(sources[rank] != 0) << rank;
    if (!ranks) break;
    int rank = weft__choose(ranks, &worker->rank_turn);
    work = take(worker, rank, weft__choose(sources[rank], &worker->source_turn[rank]));
  }
  return work;
}

struct weft__work *weft__steal(struct weft__worker *victim, int64_t now) {
  struct weft__work *work = weft__deque_steal(&victim->deque);
  if (work || !WEFT__LOAD(&victim->next, RELAXED)) return work;
  int64_t seen_at = WEFT__LOAD(&victim->next_seen_at, RELAXED);
  if (!seen_at) WEFT__STORE(&victim->next_seen_at, now, RELAXED);
  return seen_at && now - seen_at >= NEXT_PATIENCE ? WEFT__SWAP(&victim->next, NULL) : NULL;
}

bool weft_group_has_work(const weft_group *group) {
  for (int rank = 0; rank < WEFT__RANKS; rank++) {
    if (queued_at(group, rank)) return true;
  }
  for (int i = 0; i <= group->worker_count; i++) {
    const struct weft__worker *worker = &group->workers[i];
    // Forks first, since publishing moves them to the deque. All pair with sleep.h's barriers.
    if (weft__forks_has_private(worker) || weft__deque_has_work(&worker->deque) ||
        WEFT__LOAD(&worker->next, SEQ_CST)) {
      return true;
    }
  }
  return false;
}
