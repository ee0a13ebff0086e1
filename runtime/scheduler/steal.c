#include "runtime/scheduler/steal.h"

#include "runtime/scheduler/forks.h"
#include "runtime/scheduler/probes.h"
#include "runtime/scheduler/sleep.h"

// A waker usually parks or ends well within this, and then runs `next` with its data still cached.
#define NEXT_PATIENCE (3 * WEFT_MICROSECOND)
// Long enough to ask for a fork, and then to seize it.
#define URGENT_PATIENCE (30 * WEFT_MICROSECOND)
// Looking at a victim takes its cache lines away, so fruitless rounds grow this far apart.
#define MAX_ROUND_GAP (2 * WEFT_MICROSECOND)
// With more threads than CPUs, the one that has work may be waiting for this CPU.
#define YIELD_PERIOD (8 * WEFT_MICROSECOND)

// Xorshift.
static int random_victim(struct weft__worker *worker, int count) {
  worker->random ^= worker->random << 13;
  worker->random ^= worker->random >> 17;
  worker->random ^= worker->random << 5;
  return (int)((uint64_t)worker->random * (uint64_t)count >> 32);
}

// The oldest in the victim's deque, or a `next` that it has been slow to run.
static struct weft__work *steal_task(struct weft__worker *victim, int64_t now) {
  struct weft__work *work = weft__deque_steal(&victim->deque);
  if (work || !WEFT__LOAD(&victim->next, RELAXED)) return work;
  int64_t seen_at = WEFT__LOAD(&victim->next_seen_at, RELAXED);
  if (!seen_at) WEFT__STORE(&victim->next_seen_at, now, RELAXED);
  return seen_at && now - seen_at >= NEXT_PATIENCE ? WEFT__SWAP(&victim->next, NULL) : NULL;
}

// Either `priority` or `ancestor` counts. A thief with no stack leaves jobs to their forkers.
static struct weft__work *try_every_victim(struct weft__worker *thief, int priority,
                                           const struct weft__slot *ancestor, int64_t now,
                                           int64_t *retry_at) {
  const int count = weft__worker_limit(thief->group);
  struct weft__worker *victim = NULL;
  struct weft__work *work = NULL;
  weft__read_begin(thief);
  for (int left = count, index = random_victim(thief, count); left > 0 && !work; left--) {
    victim = &thief->group->workers[index];
    if (++index == count) index = 0;
    if (victim == thief) continue;
    if (!ancestor && priority == WEFT__NORMAL) work = steal_task(victim, now);
    if (!work && thief->running && (ancestor || weft__worker_priority(victim) == priority)) {
      work = weft__forks_steal(victim, ancestor, now, retry_at);
    }
  }
  weft__read_end(thief);
  if (!work) return NULL;
  WEFT__STORE(&thief->steals, thief->steals + 1, RELAXED);
  weft__probe_worker(thief, WEFT__TRACE_STEAL, victim);
  return work;
}

struct weft__work *weft__steal_priority(struct weft__worker *thief, int priority, int64_t now,
                                        int64_t *retry_at) {
  return try_every_victim(thief, priority, NULL, now, retry_at);
}

struct weft__work *weft__steal_urgent(struct weft__worker *thief, int priority) {
  const int64_t began = weft__now();
  for (int64_t now = began; now - began < URGENT_PATIENCE; now = weft__now()) {
    int64_t retry_at = WEFT__NEVER;
    struct weft__work *work = weft__steal_priority(thief, priority, now, &retry_at);
    if (work) weft__announce(thief->group, priority);
    if (work || retry_at == WEFT__NEVER) return work;
    weft__pause();
  }
  return NULL;
}

struct weft__work *weft__steal_descendant(struct weft__worker *thief,
                                          const struct weft__slot *ancestor, int64_t now) {
  return try_every_victim(thief, WEFT__PRIORITIES, ancestor, now, &(int64_t){WEFT__NEVER});
}

bool weft__backoff_is_due(struct weft__backoff *backoff, int64_t now) {
  if (!backoff->began) *backoff = (struct weft__backoff){now, now, now + YIELD_PERIOD};
  if (now < backoff->round_at) return false;
  backoff->round_at = now + weft__min((now - backoff->began) / 4, MAX_ROUND_GAP);
  return true;
}

void weft__backoff_pause(struct weft__backoff *backoff, int64_t now) {
  if (now < backoff->yield_at) {
    weft__pause();
    return;
  }
  weft__yield_thread();
  backoff->yield_at = weft__now() + YIELD_PERIOD;
}
