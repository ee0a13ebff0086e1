#include "runtime/forks.h"

#include "runtime/ready.h"
#include "runtime/sleep.h"

// Seizing interrupts every running worker, at a cost of a few microseconds, so a thief first waits
// a few times that.
#define PATIENCE (10 * WEFT_MICROSECOND)

static bool try_lock(struct weft__forks *forks) {
  return !(WEFT__OR(&forks->signal, WEFT__LOCKED) & WEFT__LOCKED);
}

// Moves `owner`'s private forks to `taker`, oldest first. Returns whether there were any.
static bool share(struct weft__worker *owner, struct weft__worker *taker) {
  struct weft__work *oldest = NULL;
  struct weft__job *job = WEFT__LOAD(&owner->forks.newest, ACQUIRE);  // pairs with the fork's store
  for (; job && job->private_fn; job = job->older) {
    job->context = owner->running->context;
    job->work = (struct weft__work){oldest, NULL, owner->group, WEFT__JOB, job->context->rank, 0};
    job->done = (weft_event){0};
    weft__end_claims(job);
    job->fn = job->private_fn;
    WEFT__STORE(&job->private_fn, NULL, RELAXED);
    oldest = &job->work;
  }
  for (struct weft__work *work = oldest, *newer; work; work = newer) {
    newer = work->next;
    weft__push_local(taker, work);
  }
  return oldest;
}

void weft__forks_publish(struct weft__worker *worker) {
  struct weft__forks *forks = &worker->forks;
  // Pairs with a thief's unlock. One that locks later finds the list empty.
  if (!WEFT__LOAD(&forks->newest, RELAXED) &&
      !(WEFT__LOAD(&forks->signal, ACQUIRE) & WEFT__LOCKED)) {
    return;
  }
  for (unsigned spins = 0; !try_lock(forks);) weft__relax(&spins);
  bool shared = share(worker, worker);
  WEFT__STORE(&forks->newest, NULL, RELAXED);
  WEFT__AND(&forks->signal, shared ? WEFT__FENCED : ~(uint32_t)WEFT__LOCKED);
  if (shared) weft__notify(worker->group);
}

static bool seize(struct weft__worker *thief, struct weft__worker *victim) {
  if (!try_lock(&victim->forks)) return false;
  WEFT__OR(&victim->forks.signal, WEFT__ASKED | WEFT__BARE);
  weft__heavy_barrier();
  bool seized = share(victim, thief);
  WEFT__AND(&victim->forks.signal, ~(uint32_t)WEFT__LOCKED);
  return seized;
}

bool weft__forks_demand(struct weft__worker *thief, struct weft__worker *victim, int64_t now) {
  uint32_t signal = WEFT__LOAD(&victim->forks.signal, RELAXED);
  if (signal & (WEFT__BARE | WEFT__LOCKED | WEFT__FENCED)) return false;
  bool asked = signal & WEFT__ASKED;
  if (asked && now - WEFT__LOAD(&victim->asked_at, RELAXED) < PATIENCE) return false;
  WEFT__STORE(&victim->asked_at, now, RELAXED);
  if (asked) return WEFT__LOAD(&victim->forks.newest, RELAXED) && seize(thief, victim);
  WEFT__OR(&victim->forks.signal, WEFT__ASKED);
  return false;
}
