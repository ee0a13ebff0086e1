#include "runtime/scheduler/preempt.h"

#include "runtime/scheduler/forks.h"
#include "runtime/scheduler/lend.h"
#include "runtime/scheduler/ready.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/scheduler/sleep.h"
#include "runtime/scheduler/worker_index.h"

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

static bool has_mixed_priorities(const weft_group *group) {
  return weft__runs_priority(group, WEFT__HIGH) || weft__runs_priority(group, WEFT__LOW);
}

// Returns the best priority that is queued.
static int keep_ticking(weft_group *group, bool has_own_work) {
  // Pairs with ask_all, which passes over a worker that it finds asked already.
  int64_t tick_at = WEFT__LOAD(&group->tick_at, SEQ_CST);
  if (tick_at == WEFT__NEVER && WEFT__CAS(&group->tick_at, &tick_at, 0)) tick_at = 0;
  const int queued = weft__best_queued_priority(group);
  if (tick_at || (queued == WEFT__PRIORITIES && !has_own_work && !has_mixed_priorities(group)))
    return queued;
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

// A lower priority waits as many times longer as it is chosen less often. So does any while threads
// are too many, or a backlog of long loops would start one for each.
static bool is_starved(weft_group *group, bool is_lower) {
  const int64_t now = weft__now();
  const uint32_t takes = count_takes(group, false) + 1;
  if (WEFT__LOAD(&group->takes_seen, RELAXED) != takes) {
    WEFT__STORE(&group->takes_seen, takes, RELAXED);
    WEFT__STORE(&group->takes_seen_at, now, RELAXED);
  }
  const weft_duration patience = STARVED << weft__min(weft__count_surplus(group), 8);
  return now - WEFT__LOAD(&group->takes_seen_at, RELAXED) >=
         patience * (is_lower ? WEFT__FAIRNESS_PERIOD : 1);
}

static bool has_better_to_steal(struct weft__worker *worker) {
  const weft_group *group = worker->group;
  bool found = false;
  weft__read_begin(worker);
  for (int i = 0; i < weft__worker_limit(group) && !found; i++) {
    const struct weft__worker *other = &group->workers[i];
    found = (weft__worker_priority(other) < weft__worker_priority(worker) &&
             weft__has_open_forks(other)) ||
            (weft__worker_priority(worker) == WEFT__LOW && weft__has_own_work(other));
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
  const int queued = keep_ticking(group, queue_starved_work(worker)),
            priority = weft__worker_priority(worker);
  if (weft__has_free_worker(group) || weft__is_paused(worker->runtime)) return false;
  if (queued < priority || (has_mixed_priorities(group) && has_better_to_steal(worker)))
    return true;
  return queued < WEFT__PRIORITIES && is_starved(group, queued > priority);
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

bool weft__recall(weft_group *group, int priority) {
  if (!WEFT__LOAD(&group->aside_count, RELAXED)) return false;
  for (int i = 0; i < weft__worker_limit(group); i++) {
    struct weft__worker *worker = &group->workers[i];
    if (weft__worker_priority(worker) != priority || !WEFT__LOAD(&worker->aside, RELAXED) ||
        !end_aside(worker)) {
      continue;
    }
    weft__futex_wake(&worker->aside, 1);
    return true;
  }
  return false;
}
