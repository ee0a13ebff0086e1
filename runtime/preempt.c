#include "runtime/preempt.h"

#include "runtime/forks.h"
#include "runtime/lend.h"
#include "runtime/ready.h"
#include "runtime/runtime.h"
#include "runtime/sleep.h"
#include "runtime/worker_index.h"

// How often forking workers look again while a queue has work or priorities are mixed.
#define TICK WEFT_MILLISECOND
// A queue starves once nobody has taken from it for this long.
#define STARVED (2 * WEFT_MILLISECOND)
// A worker's own work is usually the rest of what it is doing, so that waits longer.
#define OWN_STARVED (4 * STARVED)
// A worker stays aside no longer, since the other work may be waiting for its lock. It then runs
// for a slice, which grows for as long as stepping aside helps nobody.
#define MAX_ASIDE (8 * WEFT_MILLISECOND)
#define MIN_SLICE WEFT_MILLISECOND
#define MAX_SLICE (256 * WEFT_MILLISECOND)

void weft__change_rank(struct weft__worker *worker, uint32_t rank) {
  int *running_at = worker->group->running_at;
  if (worker->rank != WEFT__NORMAL) WEFT__ADD(&running_at[worker->rank], -1);
  WEFT__STORE(&worker->rank, rank, RELAXED);
  if (rank == WEFT__NORMAL) return;
  WEFT__ADD(&running_at[rank], 1);
  // Its first fork is then announced, and starts the ticks.
  weft__request(worker, WEFT__ASKED | WEFT__YIELD);
}

static int rank_of(const struct weft__worker *worker) {
  return (int)WEFT__LOAD(&worker->rank, RELAXED);
}

void weft__request_yield(weft_group *group, int rank) {
  for (int i = 0; i < weft__worker_limit(group); i++) {
    struct weft__worker *worker = &group->workers[i];
    // Pairs with the worker's taking of its requests, after which it looks at the queues.
    if (rank_of(worker) < rank || WEFT__LOAD(&worker->requests, SEQ_CST) & WEFT__YIELD) continue;
    weft__read_begin(worker);
    weft__request(worker, WEFT__YIELD);
    weft__read_end(worker);
  }
}

// Asks every worker, and then nobody asks again until one has answered. So a program that makes no
// forks has no ticks.
static void ask_all(weft_group *group, int64_t tick_at) {
  if (WEFT__CAS(&group->tick_at, &tick_at, WEFT__NEVER)) weft__request_yield(group, WEFT__HIGH);
}

void weft__preempt(weft_group *group, int rank) {
  if (!group->worker_count) return;
  if (!WEFT__LOAD(&group->tick_at, SEQ_CST)) ask_all(group, 0);  // pairs with keep_ticking
  if (rank == WEFT__HIGH || (rank == WEFT__NORMAL && weft__runs_rank(group, WEFT__LOW))) {
    weft__request_yield(group, rank + 1);
  }
}

int64_t weft__preempt_tick(weft_group *group, int64_t now) {
  const int64_t tick_at = WEFT__LOAD(&group->tick_at, SEQ_CST);  // pairs with keep_ticking
  if (tick_at > now) return tick_at;
  if (tick_at) ask_all(group, tick_at);
  return WEFT__NEVER;
}

static bool has_mixed_ranks(const weft_group *group) {
  return weft__runs_rank(group, WEFT__HIGH) || weft__runs_rank(group, WEFT__LOW);
}

// Returns the best rank that is queued.
static int keep_ticking(weft_group *group, bool has_own_work) {
  // Pairs with ask_all, which passes over a worker that it finds asked already.
  int64_t tick_at = WEFT__LOAD(&group->tick_at, SEQ_CST);
  if (tick_at == WEFT__NEVER && WEFT__CAS(&group->tick_at, &tick_at, 0)) tick_at = 0;
  const int queued = weft__best_queued_rank(group);
  if (tick_at || (queued == WEFT__RANKS && !has_own_work && !has_mixed_ranks(group))) return queued;
  const int64_t due = weft__now() + TICK;
  if (WEFT__CAS(&group->tick_at, &tick_at, due)) weft__monitor_call_by(group->runtime, due);
  return queued;
}

static uint32_t count_takes(const weft_group *group, bool and_answers) {
  uint32_t count = 0;
  for (int i = 0; i < weft__worker_limit(group); i++) {
    count += WEFT__LOAD(&group->workers[i].takes, RELAXED);
    if (and_answers) count += WEFT__LOAD(&group->workers[i].answers, RELAXED);
  }
  return count;
}

// A lower priority waits as many times longer as it has fewer turns. So does any while threads are
// too many, or a backlog of long loops would start one for each.
static bool is_starved(weft_group *group, bool is_lower) {
  const int64_t now = weft__now();
  const uint32_t takes = count_takes(group, false) + 1;
  if (WEFT__LOAD(&group->takes_seen, RELAXED) != takes) {
    WEFT__STORE(&group->takes_seen, takes, RELAXED);
    WEFT__STORE(&group->takes_seen_at, now, RELAXED);
  }
  const weft_duration patience = STARVED << weft__min(weft__count_surplus(group), 8);
  return now - WEFT__LOAD(&group->takes_seen_at, RELAXED) >=
         patience * (is_lower ? WEFT__TURNS : 1);
}

static bool has_better_to_steal(struct weft__worker *worker) {
  const weft_group *group = worker->group;
  bool found = false;
  weft__read_begin(worker);
  for (int i = 0; i < weft__worker_limit(group) && !found; i++) {
    const struct weft__worker *other = &group->workers[i];
    found = (rank_of(other) < rank_of(worker) && weft__has_open_forks(other)) ||
            (rank_of(worker) == WEFT__LOW && weft__has_own_work(other));
  }
  weft__read_end(worker);
  return found;
}

// While one task keeps the worker, what waits in its deque or `next` goes to the group's queue, a
// piece at a time. Returns whether any is left.
static bool queue_starved_work(struct weft__worker *worker) {
  if (!weft__has_own_work(worker)) {
    worker->own_work_seen_at = 0;
    return false;
  }
  const int64_t now = weft__now();
  if (worker->own_work_seen_at && worker->picks_seen == worker->picks) {
    if (now - worker->own_work_seen_at < OWN_STARVED) return true;
    struct weft__work *work = WEFT__SWAP(&worker->next, NULL);
    if (!work) work = weft__deque_steal(&worker->deque);
    if (work) weft__enqueue(work, work->kind == WEFT__RESUMED ? WEFT__RESUMING : WEFT__FRESH);
  }
  worker->picks_seen = worker->picks;
  worker->own_work_seen_at = now;
  return weft__has_own_work(worker);
}

bool weft__is_outranked(struct weft__worker *worker) {
  weft_group *group = worker->group;
  if (!group->worker_count) return false;
  WEFT__STORE(&worker->answers, worker->answers + 1, RELAXED);
  weft__index_release(worker);
  const int queued = keep_ticking(group, queue_starved_work(worker)), rank = rank_of(worker);
  if (weft__has_free_worker(group) || weft__is_paused(worker->runtime)) return false;
  if (queued < rank || (has_mixed_ranks(group) && has_better_to_steal(worker))) return true;
  return queued < WEFT__RANKS && is_starved(group, queued > rank);
}

// The one caller for whom this succeeds ends the loan.
static bool end_aside(struct weft__worker *worker) {
  uint32_t aside = 1;
  if (!WEFT__CAS(&worker->aside, &aside, 2)) return false;
  WEFT__ADD(&worker->group->aside_count, -1);
  weft__reclaim(worker);
  WEFT__STORE(&worker->aside, 0, RELEASE);  // pairs with the wait in weft__step_aside
  return true;
}

void weft__step_aside(struct weft__worker *worker) {
  weft_group *group = worker->group;
  const int64_t began = weft__now();
  if (began < worker->undisturbed_until || !weft__find_stand_in(worker)) return;
  const uint32_t activity = count_takes(group, true);
  WEFT__ADD(&group->aside_count, 1);
  WEFT__SWAP(&worker->aside, 1);
  weft__lend(worker);
  for (uint32_t seen; (seen = WEFT__LOAD(&worker->aside, ACQUIRE));) {  // pairs with end_aside
    weft__futex_wait(&worker->aside, seen, seen == 1 ? began + MAX_ASIDE : WEFT__NEVER);
    if (weft__now() < began + MAX_ASIDE || !end_aside(worker)) continue;
    const bool helped = count_takes(group, true) != activity;
    worker->slice = helped ? MIN_SLICE : weft__min(4 * worker->slice + MIN_SLICE, MAX_SLICE);
    worker->undisturbed_until = weft__now() + worker->slice;
  }
}

bool weft__recall(weft_group *group, int rank) {
  if (!WEFT__LOAD(&group->aside_count, RELAXED)) return false;
  for (int i = 0; i < weft__worker_limit(group); i++) {
    struct weft__worker *worker = &group->workers[i];
    if (rank_of(worker) != rank || !WEFT__LOAD(&worker->aside, RELAXED) || !end_aside(worker)) {
      continue;
    }
    weft__futex_wake(&worker->aside, 1);
    return true;
  }
  return false;
}
