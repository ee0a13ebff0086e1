#include "runtime/scheduler/search.h"

#include "runtime/base/signal_mask.h"
#include "runtime/scheduler/invitation.h"
#include "runtime/scheduler/lend.h"
#include "runtime/scheduler/pacing.h"
#include "runtime/scheduler/pick.h"
#include "runtime/scheduler/poller.h"
#include "runtime/scheduler/preempt.h"
#include "runtime/scheduler/probes.h"
#include "runtime/scheduler/ready.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/scheduler/sleep.h"
#include "runtime/scheduler/steal.h"

// A poll may cost more than a small task does.
enum { PICKS_PER_POLL = 4 };

// Longer than a caller takes to join one loop and start the next.
#define LINGER (16 * WEFT_MICROSECOND)
enum { SPINS_PER_PICK = 4, LINGERS_PER_STEAL = 64 };

// One searcher goes on polling this long, so that only a wait too long to notice it pays for the
// monitor's naps and a wake-up.
#define POLL_PATIENCE (2 * WEFT_MILLISECOND)
// A worker that finds work this soon after waking takes it as a sign that there is more.
#define PLENTY (20 * WEFT_MICROSECOND)

// A worker that has stepped aside goes before the work of its own priority, and takes this one's
// place.
static struct weft__work *steal_best(struct weft__worker *worker, int64_t now,
                                     int64_t *next_round) {
  struct weft__work *work = NULL;
  int64_t retry_at = WEFT__NEVER;
  for (int priority = 0; priority < WEFT__PRIORITIES && !work && retry_at == WEFT__NEVER;
       priority++) {
    if (priority != WEFT__NORMAL && !weft__runs_priority(worker->group, priority)) continue;
    if (weft__recall(worker->group, priority)) break;
    work = weft__steal_priority(worker, priority, now, &retry_at);
  }
  // Looks slow the caller of a loop that is too young to steal from.
  if (retry_at != WEFT__NEVER && retry_at > *next_round) *next_round = retry_at;
  return work;
}

// The first searcher to ask is the one. Going by the count of searchers would let two that ask at
// once each leave it to the other.
static bool keeps_polling(struct weft__worker *worker) {
  struct weft__worker **keeper = &worker->group->poll_keeper;
  struct weft__worker *current = WEFT__LOAD(keeper, RELAXED);
  return current ? current == worker : WEFT__CAS(keeper, &current, worker);
}

static void stop_keeping(struct weft__worker *worker) {
  struct weft__worker **keeper = &worker->group->poll_keeper;
  if (WEFT__LOAD(keeper, RELAXED) == worker) WEFT__STORE(keeper, NULL, RELAXED);
}

static bool should_give_up(struct weft__worker *worker, weft_duration searched) {
  const weft_group *group = worker->group;
  if (searched < group->spin) return weft__group_is_stopping(group);
  // While work streams past, the last searcher to sleep would be woken again at once.
  if (worker->pacing.gap && weft__is_only_searcher(group)) return false;
  return searched >= POLL_PATIENCE || !weft__has_pending_polls(group) || !keeps_polling(worker);
}

// After a loan has ended, some thread between tasks must go to sleep.
static bool owes_a_place(const struct weft__worker *worker) {
  return WEFT__RARELY(weft__has_unneeded_threads(worker->group)) && !weft__has_own_work(worker) &&
         weft__count_surplus(worker->group);
}

// If it returns NULL, the worker is no longer a searcher.
static struct weft__work *spin(struct weft__worker *worker) {
  weft_group *group = worker->group;
  if (owes_a_place(worker) && weft__shed(group)) return NULL;
  if (worker->running) weft__invitations_allow(worker);
  for (struct weft__backoff backoff = {0};;) {
    weft__wait_while_paused(worker->runtime);
    const int64_t now = weft__now();
    const bool is_due = weft__backoff_is_due(&backoff, now);
    if (weft__poll(group)) backoff.began = now;
    struct weft__work *work = weft__invitation_accept(worker, now);
    if (!work && !weft__pacing_stands_aside(worker, now)) work = weft__pick(worker);
    if (!work && is_due) work = steal_best(worker, now, &backoff.round_at);
    if (work) return work;
    if (is_due && weft__shed(group)) return NULL;
    if (should_give_up(worker, now - backoff.began)) break;
    weft__backoff_pause(&backoff, now);
  }
  weft__search_give_up(group);
  return NULL;
}

// Work that came while a worker searched was left to it. If it goes to sleep for a thread that took
// its place, the busy workers must hear of that work.
static void pass_on_queued_work(weft_group *group) {
  if (weft__has_free_worker(group)) return;
  const int queued = weft__best_queued_priority(group);
  if (queued < WEFT__PRIORITIES) weft__preempt(group, queued);
}

static struct weft__work *search(struct weft__worker *worker) {
  weft_group *group = worker->group;
  weft__set_priority(worker, WEFT__NORMAL);
  if (!worker->searching) weft__search_begin(group);
  worker->searching = false;
  struct weft__work *work;
  int64_t woke_at = 0;
  while (work = spin(worker), stop_keeping(worker), !work) {
    weft__invitations_refuse(worker);
    if (weft__group_is_stopping(group)) return NULL;
    pass_on_queued_work(group);
    if (weft__has_pending_polls(group)) weft__monitor_take_over(worker->runtime);
    weft__probes_of(worker->runtime)->on_idle(worker->runtime);
    weft__deliver_raised_signals();
    weft__probe_worker(worker, WEFT__TRACE_SLEEP, NULL);
    weft__wait_for_wake(worker);
    if (worker->retired) return NULL;
    weft__probe_worker(worker, WEFT__TRACE_WAKE, NULL);
    woke_at = weft__now();
    weft__pacing_forget_looks(&worker->pacing);
  }
  weft__pacing_forget_looks(&worker->pacing);
  // Work that came while this worker searched was left to it.
  if (!weft__search_end(group)) {
    const int queued = weft__best_queued_priority(group);
    if (queued < WEFT__PRIORITIES || work->priority == WEFT__HIGH ||
        weft__runs_priority(group, WEFT__LOW)) {
      weft__preempt(group, (int)weft__min(queued, work->priority));
    }
  }
  if (woke_at && weft__now() - woke_at < PLENTY) weft__wake_more(group);
  return work;
}

// For a worker that has just helped with a loop. To search would cost two changes to a word that
// all workers share, so for a moment it only waits for the next loop.
static struct weft__work *linger(struct weft__worker *worker) {
  const weft_group *group = worker->group;
  const bool is_outranked =
      worker->priority == WEFT__LOW ||
      (worker->priority == WEFT__NORMAL && weft__runs_priority(group, WEFT__HIGH));
  if (is_outranked) return NULL;
  const int64_t began = weft__now();
  struct weft__work *work = weft__pick(worker);
  if (!work && ++worker->lingers % LINGERS_PER_STEAL == 0)
    work = steal_best(worker, began, &(int64_t){0});
  for (unsigned spins = 1; !work && !(work = weft__invitation_accept(worker, began)); spins++) {
    weft__pause();
    if (spins % SPINS_PER_PICK) continue;
    if (weft__now() - began > weft__min(LINGER, group->spin) || weft__has_pending_polls(group))
      break;
    work = weft__pick(worker);
  }
  return work;
}

struct weft__work *weft__find_work(struct weft__worker *worker) {
  weft__wait_while_paused(worker->runtime);
  if (++worker->picks % PICKS_PER_POLL == 0) weft__poll(worker->group);
  struct weft__work *work = NULL;
  if (!worker->searching && !owes_a_place(worker)) {
    if (weft__allows_invitations(worker)) {
      work = linger(worker);
    } else {
      work = worker->pacing.streak ? weft__pacing_pick(worker) : weft__pick(worker);
    }
  }
  if (!work) work = search(worker);
  if (!worker->is_invited) weft__invitations_refuse(worker);
  // The work may have been added after a pause that came just too late for the checks above. A job
  // is part of a task that is running, whose joiner may be blocked until it ends.
  if (work && work->kind != WEFT__STOLEN_JOB) weft__wait_while_paused(worker->runtime);
  return work;
}
