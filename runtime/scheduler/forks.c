#include "runtime/scheduler/forks.h"

#include "runtime/scheduler/invitation.h"
#include "runtime/scheduler/preempt.h"
#include "runtime/scheduler/ready.h"
#include "runtime/scheduler/sleep.h"

// Seizing interrupts every running worker, at a cost of a few microseconds, so a thief first waits
// a few times that.
#define PATIENCE (10 * WEFT_MICROSECOND)

// The owner waits while a thief seizes, so that is kept short.
enum { MAX_SEIZED = 32 };

static bool try_lock(struct weft__fiber *fiber) {
  return !WEFT__LOAD(&fiber->lock, RELAXED) && !WEFT__SWAP(&fiber->lock, 1);
}

static weft_fn job_in(const struct weft__slot *slot) {
  // Pairs with weft__push, and with sleep.h's barriers.
  return slot ? WEFT__LOAD(&slot->head.weft__job, SEQ_CST) : NULL;
}

static uint32_t first_open(const struct weft__fiber *fiber) {
  return WEFT__LOAD(&fiber->first_open, ACQUIRE);  // pairs with set_first_open
}

static void set_first_open(struct weft__fiber *fiber, uint32_t level) {
  WEFT__STORE(&fiber->first_open, level, RELEASE);  // pairs with first_open
}

bool weft__has_open_forks(const struct weft__worker *worker) {
  struct weft__fiber *fiber = weft__running_on(worker);
  return fiber && job_in(weft__slot_at(fiber, first_open(fiber)));
}

// A job is marked in its top bits, which no address of a function has.
#define HAS_MODES (~(UINTPTR_MAX >> 1))  // its slot has them
#define SHARED (HAS_MODES >> 1)          // its slot has been made ready for runners

void weft__job_note_modes(struct weft__slot *slot) {
  slot->modes = weft__modes();
  slot->noted_uncaught = (uint8_t)weft__exceptions_uncaught();
  const uintptr_t job = (uintptr_t)WEFT__LOAD(&slot->head.weft__job, RELAXED);
  WEFT__STORE(&slot->head.weft__job, (weft_fn)(job | HAS_MODES), RELEASE);  // pairs with job_in
}

// A fork that did not read the modes has those of the fork that it is inside.
static void make_ready(struct weft__slot *slot, weft_fn job, bool has_modes) {
  struct weft__fiber *fiber = slot->fiber;
  const struct weft__context *context = WEFT__LOAD(&fiber->context, RELAXED);
  slot->job = job;
  slot->context = context;
  slot->stolen = (struct weft__work){
      .group = WEFT__LOAD(&fiber->work.group, RELAXED),
      .kind = WEFT__STOLEN_JOB,
      .priority = context->priority,
      .modes = has_modes ? slot->modes : weft__slot_at(fiber, slot->level - 1)->stolen.modes};
  slot->uncaught =
      has_modes ? slot->noted_uncaught : weft__slot_at(fiber, slot->level - 1)->uncaught;
  slot->max_runners = slot->progress = 0;
  slot->taken = slot->abandoned = false;
  slot->status = WEFT_OK;
  slot->claim_batches = NULL;
  WEFT__STORE(&slot->ripe_at, 0, RELAXED);
}

// Under the lock.
static void make_public(struct weft__slot *slot, weft_fn marked) {
  struct weft__fiber *fiber = slot->fiber;
  const uintptr_t bits = (uintptr_t)marked;
  if (!(bits & SHARED)) {
    make_ready(slot, (weft_fn)(bits & ~HAS_MODES), bits & HAS_MODES || !slot->level);
  }
  // Its job is NULL for a moment during the join, when a captured task would pass for a free slot.
  weft__slow_down(slot);
  WEFT__OR(&slot->head.weft__flags, WEFT__PUBLIC);
  WEFT__STORE(&fiber->first_private, slot->level + 1, RELAXED);
}

// Under the lock.
static void publish_below(struct weft__fiber *fiber, uint32_t end) {
  for (uint32_t level = fiber->first_private; level < end; level++) {
    struct weft__slot *slot = weft__slot_at(fiber, level);
    make_public(slot, job_in(slot));
  }
}

void weft__forks_publish(weft_task *task) {
  const struct weft__slot *top = weft__slot_of(task);
  if (!top->level) return;
  weft__spin_lock(&top->fiber->lock);
  publish_below(top->fiber, top->level);
  weft__spin_unlock(&top->fiber->lock);
}

void weft__forks_give(weft_task *task) {
  struct weft__fiber *fiber = weft__fiber_of(task);
  if (WEFT__LOAD(&fiber->first_private, RELAXED) == weft__slot_of(task)->level) return;
  WEFT__AND(&fiber->worker->requests, ~(uint32_t)WEFT__ASKED);
  weft__forks_publish(task);
}

bool weft__forks_answer(weft_task *task) {
  struct weft__fiber *fiber = weft__fiber_of(task);
  struct weft__worker *worker = fiber->worker;
  const bool fenced = WEFT__LOAD(&worker->requests, RELAXED) & WEFT__FENCED;
  if (!fenced) WEFT__SWAP(&fiber->signal, 0);
  uint32_t requests = WEFT__AND(&worker->requests, WEFT__FENCED);
  if (requests & ~(uint32_t)WEFT__YIELD) {
    weft__forks_publish(task);
    // With no heavy barrier, this orders the job's store before the look at the sleepers.
    if (fenced) WEFT__ADD(&worker->group->idle, 0);
    weft__announce(worker->group, fiber->context->priority);
  }
  return requests & WEFT__YIELD;
}

// Under the lock.
static void seize(struct weft__fiber *fiber) {
  const uint32_t first = fiber->first_private;
  uint32_t end = first;
  for (struct weft__slot *slot;
       end - first < MAX_SEIZED && job_in(slot = weft__slot_at(fiber, end)); end++) {
    WEFT__OR(&slot->head.weft__flags, WEFT__SEIZING);
  }
  if (end > first) weft__heavy_barrier();
  for (uint32_t level = first; level < end; level++) {
    struct weft__slot *slot = weft__slot_at(fiber, level);
    weft_fn job = level == fiber->first_private ? job_in(slot) : NULL;
    // The owner is about to note the modes of a fork at a checked level.
    if (job && ((uintptr_t)job & HAS_MODES || level >= WEFT__CHECKED_LEVELS))
      make_public(slot, job);
    WEFT__AND(&slot->head.weft__flags, ~(uint32_t)WEFT__SEIZING);
  }
}

static uint32_t runners_of(const struct weft__slot *slot) {
  return WEFT__LOAD(&slot->progress, RELAXED) / WEFT__RUNNER;
}

static bool has_room(const struct weft__slot *slot) {
  return !WEFT__LOAD(&slot->exhausted, RELAXED) && runners_of(slot) + 1 < slot->max_runners;
}

// Under the lock. Returns whether the caller now has a runner's count.
static bool take(struct weft__slot *slot) {
  if (slot->taken) return false;
  const bool has_job = !slot->max_runners || has_room(slot);
  if (!slot->max_runners || !has_job) WEFT__STORE(&slot->taken, true, RELAXED);
  if (has_job) WEFT__ADD(&slot->progress, WEFT__RUNNER);
  return has_job;
}

// Under the lock.
static struct weft__work *take_oldest(struct weft__fiber *fiber, int64_t now) {
  while (fiber->first_open < fiber->first_private) {
    struct weft__slot *slot = weft__slot_at(fiber, fiber->first_open);
    if (!job_in(slot) || now < WEFT__LOAD(&slot->ripe_at, RELAXED)) return NULL;
    const bool has_job = take(slot);
    if (slot->taken) set_first_open(fiber, slot->level + 1);
    if (has_job) return &slot->stolen;
  }
  return NULL;
}

// Exact while the fiber has an open job that cannot end, since its ancestors then wait for it.
static bool descends_from(const struct weft__fiber *fiber, const struct weft__slot *ancestor) {
  const uint32_t depth = WEFT__LOAD(&ancestor->fiber->depth, RELAXED);
  for (uint32_t steps = WEFT__LOAD(&fiber->depth, RELAXED); steps > depth; steps--) {
    const struct weft__slot *parent =
        WEFT__LOAD(&fiber->parent, ACQUIRE);  // pairs with a job's start
    if (!parent || parent == ancestor) return parent;
    fiber = parent->fiber;
  }
  return false;
}

// Returns whether the victim has had time to answer. Only one look in a while finds that, so a fork
// that the victim is about to publish is rarely seized.
static bool ask(struct weft__worker *victim, int64_t now) {
  const uint32_t requests = WEFT__LOAD(&victim->requests, RELAXED);
  const bool asked = requests & WEFT__ASKED;
  if (requests & WEFT__FENCED) return false;
  if (asked && now - WEFT__LOAD(&victim->asked_at, RELAXED) < PATIENCE) return false;
  WEFT__STORE(&victim->asked_at, now, RELAXED);
  if (!asked) weft__request(victim, WEFT__ASKED);
  return asked;
}

struct weft__work *weft__forks_steal(struct weft__worker *victim, const struct weft__slot *ancestor,
                                     int64_t now, int64_t *retry_at) {
  struct weft__fiber *fiber = weft__running_on(victim);
  if (!fiber || (ancestor && !descends_from(fiber, ancestor))) return NULL;
  const uint32_t level = first_open(fiber);
  const bool is_private = level >= WEFT__LOAD(&fiber->first_private, RELAXED);
  const bool overdue = is_private && ask(victim, now);
  const struct weft__slot *oldest = weft__slot_at(fiber, level);
  if (!job_in(oldest)) return NULL;
  const int64_t ripe_at = WEFT__LOAD(&oldest->ripe_at, RELAXED);
  *retry_at = weft__min(*retry_at, ripe_at);
  if ((is_private && !overdue) || now < ripe_at) return NULL;
  if (!try_lock(fiber)) return NULL;
  if (fiber->first_open == fiber->first_private) seize(fiber);
  // The fiber may have gone on to other work since the checks above.
  struct weft__work *job = NULL;
  if (fiber->first_open < fiber->first_private &&
      weft__slot_at(fiber, fiber->first_open)->stolen.group == victim->group &&
      (!ancestor || descends_from(fiber, ancestor))) {
    job = take_oldest(fiber, now);
  }
  weft__spin_unlock(&fiber->lock);
  return job;
}

static void queue(struct weft__worker *worker, struct weft__slot *slot) {
  const struct weft__work *job = &slot->stolen;
  slot->queued = (struct weft__work){.group = job->group,
                                     .kind = WEFT__QUEUED_JOB,
                                     .priority = job->priority,
                                     .modes = job->modes};
  weft__start(worker, &slot->queued);
}

void weft__queue_runner(struct weft__worker *worker, struct weft__slot *slot) {
  if (!has_room(slot)) return;
  WEFT__ADD(&slot->progress, WEFT__RUNNER);
  queue(worker, slot);
}

static void note_wait(struct weft__slot *slot) {
  if (WEFT__LOAD(&slot->progress, RELAXED) & WEFT__WAITED) return;
  if (WEFT__OR(&slot->progress, WEFT__WAITED) & WEFT__JOINER_BLOCKED) {
    weft__futex_wake(&slot->progress, 1);
  }
}

void weft__forks_queue(weft_task *task) {
  struct weft__fiber *fiber = weft__fiber_of(task);
  const uint32_t top = weft__slot_of(task)->level;
  if (fiber->parent) note_wait(fiber->parent);
  if (fiber->is_invited) weft__invitation_count(fiber->worker, fiber->parent);
  fiber->is_invited = false;
  if (fiber->waited == top) return;
  weft__spin_lock(&fiber->lock);
  publish_below(fiber, top);
  for (; fiber->waited < top; fiber->waited++) {
    struct weft__slot *slot = weft__slot_at(fiber, fiber->waited);
    note_wait(slot);
    const bool has_job = take(slot);
    WEFT__STORE(&slot->taken, true, RELAXED);
    if (has_job) queue(fiber->worker, slot);
  }
  set_first_open(fiber, top);
  weft__spin_unlock(&fiber->lock);
}

weft_task *weft__share(weft_task *task, weft_fn job, uint32_t modes, uint32_t max_runners,
                       int64_t ripe_at) {
  struct weft__slot *slot = weft__slot_of(task), *next = weft__next_slot(slot);
  slot->modes = modes;
  slot->noted_uncaught = 0;  // the C++ header gives a destructor's loop a scope of its own
  make_ready(slot, job, true);
  slot->max_runners = max_runners;
  WEFT__STORE(&slot->exhausted, false, RELAXED);
  WEFT__STORE(&slot->ripe_at, ripe_at, RELAXED);
  (void)WEFT__SWAP(&task->weft__job, (weft_fn)((uintptr_t)job | HAS_MODES | SHARED));
  return &next->head;
}

bool weft__job_is_taken(struct weft__slot *slot) {
  weft__spin_lock(&slot->fiber->lock);
  const bool taken = slot->level < slot->fiber->first_private && slot->taken;
  weft__spin_unlock(&slot->fiber->lock);
  return taken;
}

// Under the lock.
static void clear(struct weft__slot *slot) {
  struct weft__fiber *fiber = slot->fiber;
  WEFT__STORE(&slot->head.weft__job, NULL, RELAXED);
  if (slot->level >= fiber->first_private) return;
  WEFT__AND(&slot->head.weft__flags, ~(uint32_t)WEFT__PUBLIC);
  WEFT__STORE(&fiber->first_private, slot->level, RELAXED);
  if (fiber->first_open > slot->level) set_first_open(fiber, slot->level);
  if (fiber->waited > slot->level) fiber->waited = slot->level;
}

bool weft__job_retract(struct weft__slot *slot) {
  struct weft__fiber *fiber = slot->fiber;
  weft__spin_lock(&fiber->lock);
  const bool is_shared = (uintptr_t)job_in(slot) & SHARED;
  const bool is_idle = !WEFT__LOAD(&slot->progress, ACQUIRE);  // pairs with a runner's end
  if (is_shared && !is_idle) publish_below(fiber, slot->level + 1);
  const bool own = is_shared ? is_idle : slot->level >= fiber->first_private || !slot->taken;
  if (own) {
    clear(slot);
  } else {
    WEFT__STORE(&slot->taken, true, RELAXED);
    if (fiber->first_open == slot->level) set_first_open(fiber, slot->level + 1);
  }
  weft__spin_unlock(&fiber->lock);
  return own;
}

void weft__job_free(struct weft__slot *slot) {
  weft__spin_lock(&slot->fiber->lock);
  clear(slot);
  weft__spin_unlock(&slot->fiber->lock);
}

struct weft__work *weft__job_take_newest(struct weft__slot *slot) {
  weft__spin_lock(&slot->fiber->lock);
  const bool has_job = take(slot);
  weft__spin_unlock(&slot->fiber->lock);
  return has_job ? &slot->stolen : NULL;
}

void weft__forks_poison(struct weft__fiber *fiber) {
  fiber->signal = 1;
  for (uint32_t level = 0; job_in(weft__slot_at(fiber, level)); level++) {
    weft__slot_at(fiber, level)->head.weft__flags |= WEFT__SEIZING;
  }
}
