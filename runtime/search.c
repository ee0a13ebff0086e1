#include "runtime/search.h"

#include "runtime/inspect/watch.h"
#include "runtime/poller.h"
#include "runtime/ready.h"
#include "runtime/runtime.h"
#include "runtime/signal_mask.h"
#include "runtime/sleep.h"
#include "runtime/stream.h"

// A poll may cost more than a small task does.
enum { PICKS_PER_POLL = 4 };

// One searcher goes on polling this long, so that only a wait too long to notice it pays for the
// monitor's naps and a wake-up.
#define POLL_PATIENCE (2 * WEFT_MILLISECOND)
// Looking at a victim takes its cache lines away, so fruitless rounds grow this far apart.
#define MAX_ROUND_GAP (2 * WEFT_MICROSECOND)
// With more threads than CPUs, the one that has work may be waiting for this CPU.
#define YIELD_PERIOD (8 * WEFT_MICROSECOND)
// A worker that finds work this soon after waking takes it as a sign that there is more.
#define PLENTY (20 * WEFT_MICROSECOND)

// Xorshift.
static int random_victim(struct weft__worker *worker, int count) {
  worker->random ^= worker->random << 13;
  worker->random ^= worker->random >> 17;
  worker->random ^= worker->random << 5;
  return (int)((uint64_t)worker->random * (uint64_t)count >> 32);
}

static struct weft__work *try_every_victim(struct weft__worker *worker, int64_t now) {
  int count = worker->group->worker_count + 1;
  for (int left = count, index = random_victim(worker, count); left > 0; left--) {
    struct weft__worker *victim = &worker->group->workers[index];
    if (++index == count) index = 0;
    if (victim == worker) continue;
    struct weft__work *work = weft__steal(victim, now);
    if (!work && !weft__forks_demand(worker, victim, now)) continue;
    WEFT__STORE(&worker->steals, worker->steals + 1, RELAXED);
    weft__watch_worker(worker, WEFT__TRACE_STEAL, victim);
    return work ? work : weft__pick(worker);
  }
  return NULL;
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
  if (worker->stream.gap && weft__is_only_searcher(group)) return false;
  return searched >= POLL_PATIENCE || !weft__has_pending_polls(group) || !keeps_polling(worker);
}

static struct weft__work *spin(struct weft__worker *worker) {
  weft_group *group = worker->group;
  int64_t now = weft__now(), began = now, round_at = now, yield_at = now + YIELD_PERIOD;
  for (;; now = weft__now()) {
    weft__wait_while_paused(worker->runtime);
    if (weft__poll(group)) began = now;
    struct weft__work *work = weft__stream_stands_aside(worker, now) ? NULL : weft__pick(worker);
    if (!work && now >= round_at) {
      work = try_every_victim(worker, now);
      round_at = now + weft__min((now - began) / 4, MAX_ROUND_GAP);
    }
    if (work || should_give_up(worker, now - began)) {
      stop_keeping(worker);
      return work;
    }
    if (now >= yield_at) {
      weft__yield_thread();
      yield_at = weft__now() + YIELD_PERIOD;
    } else {
      weft__pause();
    }
  }
}

static struct weft__work *search(struct weft__worker *worker) {
  weft_group *group = worker->group;
  if (!worker->searching) weft__search_begin(group);
  worker->searching = false;
  struct weft__work *work;
  int64_t woke_at = 0;
  while (!(work = spin(worker))) {
    if (weft__group_is_stopping(group)) return NULL;
    if (weft__has_pending_polls(group)) weft__monitor_take_over(worker->runtime);
    weft__lookout_arm(worker->runtime);
    weft__deliver_raised_signals();
    weft__watch_worker(worker, WEFT__TRACE_SLEEP, NULL);
    weft__sleep(group);
    weft__watch_worker(worker, WEFT__TRACE_WAKE, NULL);
    woke_at = weft__now();
    weft__stream_forget_looks(&worker->stream);
  }
  weft__stream_forget_looks(&worker->stream);
  weft__search_end(group);
  if (woke_at && weft__now() - woke_at < PLENTY) weft__wake_more(group);
  return work;
}

struct weft__work *weft__find_work(struct weft__worker *worker) {
  weft__wait_while_paused(worker->runtime);
  if (++worker->picks % PICKS_PER_POLL == 0) weft__poll(worker->group);
  struct weft__work *work = NULL;
  if (!worker->searching)
    work = worker->stream.streak ? weft__stream_pick(worker) : weft__pick(worker);
  if (!work) work = search(worker);
  // The work may have been added after a pause that came just too late for the checks above.
  weft__wait_while_paused(worker->runtime);
  return work;
}
