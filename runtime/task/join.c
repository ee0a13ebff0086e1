// A joiner whose job was stolen keeps its thread. It runs that job's descendants, and when there
// are none it blocks, and lends its place to a spare thread. It parks only once something in the
// call has.
#include "runtime/task/join.h"

#include <string.h>
#include <weft/fork.h>

#include "runtime/scheduler/driver.h"
#include "runtime/scheduler/forks.h"
#include "runtime/scheduler/invitation.h"
#include "runtime/scheduler/lend.h"
#include "runtime/scheduler/preempt.h"
#include "runtime/scheduler/probes.h"
#include "runtime/scheduler/ready.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/scheduler/steal.h"
#include "runtime/scheduler/worker_index.h"
#include "runtime/task/task.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/wait.h"

// About what it costs to wake a spare thread, and later the joiner.
#define SPIN (50 * WEFT_MICROSECOND)
// With no other work ready, a joiner naps between looks. Past this it lends its place all the same.
#define MAX_NAP WEFT_MILLISECOND

weft_task *weft__find_slot(weft_task *task) {
  if (task) weft__die_of_captured_task();
  task = weft_task_current();
  if (!task) weft__die("a fork was given no task, and this thread runs none: fork inside weft_run");
  return task;
}

void weft__make_way(weft_task *task) {
  struct weft__fiber *fiber = weft__fiber_of(task);
  if (WEFT__LOAD(&fiber->signal, RELAXED) && weft__forks_answer(task) &&
      weft__is_outranked(fiber->worker)) {
    weft__step_aside(fiber->worker);
  }
}

void weft__after_push(weft_task *child) {
  weft__make_way(child);
  struct weft__schedule_driver *driver = weft__driver_of(weft__worker_of(child)->runtime);
  if (driver) driver->after_fork(driver, child);
}

weft_task *weft__fork_slow(weft_task *task) {
  struct weft__slot *slot = weft__slot_of(task);
  if (!weft__is_on(slot->fiber)) {
    weft__end_if_in_child(slot->fiber);
    weft__check_thread(slot->fiber);
  }
  weft_task *child = &weft__next_slot(slot)->head;
  weft__job_note_modes(slot);
  weft__after_push(child);
  return child;
}

static uint32_t progress_of(const struct weft__slot *slot) {
  return WEFT__LOAD(&slot->progress, ACQUIRE);  // pairs with end_runner
}

// The slot may be used again as soon as the count is in, unless its joiner is parked.
static void end_runner(struct weft__slot *slot) {
  const uint32_t before = WEFT__ADD(&slot->progress, -(uint32_t)WEFT__RUNNER);
  if (before >= 2 * WEFT__RUNNER) return;
  if (before & WEFT__JOINER_PARKED) {
    weft__waiter_signal(&slot->fiber->waiter, WEFT__DONE);
  } else if (before & WEFT__JOINER_BLOCKED) {
    weft__futex_wake(&slot->progress, 1);
  }
}

static weft_status enlist(void *arg, struct weft__waiter *waiter) {
  struct weft__slot *slot = arg;
  if (WEFT__OR(&slot->progress, WEFT__JOINER_PARKED) < WEFT__RUNNER) {
    weft__waiter_signal(waiter, WEFT__DONE);
  }
  return WEFT_OK;
}

const struct weft__source weft__join_source = {"a join", enlist, NULL};

static bool keeps_thread(uint32_t progress) {
  return progress >= WEFT__RUNNER && !(progress & WEFT__WAITED);
}

static void block(struct weft__slot *slot, int64_t deadline) {
  const uint32_t seen = WEFT__OR(&slot->progress, WEFT__JOINER_BLOCKED) | WEFT__JOINER_BLOCKED;
  if (keeps_thread(seen)) weft__futex_wait(&slot->progress, seen, deadline);
  WEFT__AND(&slot->progress, ~(uint32_t)WEFT__JOINER_BLOCKED);
}

// One step of a joiner that has had nothing to do for `idle`.
static void rest(struct weft__slot *slot, int64_t now, weft_duration idle) {
  struct weft__worker *worker = slot->fiber->worker;
  weft__index_release(worker);
  const bool needed = idle > 2 * MAX_NAP || weft_group_has_work(worker->group);
  if (needed && weft__find_stand_in(worker)) {
    weft__lend(worker);
    while (keeps_thread(progress_of(slot))) block(slot, WEFT__NEVER);
    weft__reclaim(worker);
  } else {
    block(slot, now + weft__min(idle, MAX_NAP));
  }
}

// While a joiner helps, thieves do not see its fiber, so it must have no older job left open.
static bool can_help(const struct weft__slot *slot) {
  return WEFT__LOAD(&slot->fiber->first_open, RELAXED) >= slot->level &&
         weft__fiber_reserve(slot->fiber->worker, 1);
}

static void help_or_block(struct weft__slot *slot, weft_task *child) {
  struct weft__worker *worker = slot->fiber->worker;
  struct weft__backoff backoff = {0};
  while (keeps_thread(progress_of(slot))) {
    const int64_t now = weft__now();
    struct weft__work *job = weft__backoff_is_due(&backoff, now) && can_help(slot)
                                 ? weft__steal_descendant(worker, slot, now)
                                 : NULL;
    if (job) {
      weft__help_with(child, job);
      backoff = (struct weft__backoff){0};
    } else if (now - backoff.began < SPIN) {
      weft__backoff_pause(&backoff, now);
    } else {
      rest(slot, now, now - backoff.began);
    }
  }
}

static void await(struct weft__slot *slot) {
  struct weft__fiber *fiber = slot->fiber;
  weft_task *child = &weft__slot_at(fiber, slot->level + 1)->head;
  const char *described = fiber->waits_for;
  fiber->waits_for = NULL;
  WEFT__STORE(&fiber->source, &weft__join_source, RELAXED);
  help_or_block(slot, child);
  WEFT__STORE(&fiber->source, NULL, RELAXED);
  if (progress_of(slot) >= WEFT__RUNNER) {
    weft__wait(child, WEFT_UNINTERRUPTIBLE, &weft__join_source, slot);
  }
  fiber->waits_for = described;
}

static void move_home(struct weft__slot *slot) {
  if (slot->home) weft__go_to(&slot->head, slot->home);
  slot->home = NULL;
}

void weft__end_left(weft_task *task, weft_status status) {
  struct weft__slot *slot = weft__slot_of(task);
  weft__end_if_in_child(slot->fiber);
  if (!(WEFT__LOAD(&task->weft__flags, RELAXED) & WEFT__CHILD_HAS_STATE)) return;
  struct weft__slot *child = weft__slot_at(slot->fiber, slot->level + 1);
  if (status) weft__claims_release_level(&child->head);
  weft__claims_pass_down(task);
  move_home(child);
  weft__forget_state(child);
  WEFT__AND(&task->weft__flags, ~(uint32_t)WEFT__CHILD_HAS_STATE);
}

void weft__end_right(weft_task *task, weft_status status) {
  struct weft__slot *slot = weft__slot_of(task);
  weft__end_if_in_child(slot->fiber);
  if (status) weft__claims_release_level(task);
  move_home(slot);
  if (!weft__has_claims_at_level(task)) weft__forget_state(slot);
}

// For a job that others may have run. Returns whether it is the caller's to run after all.
static bool join_runners(struct weft__slot *slot) {
  bool own =
      progress_of(slot) & WEFT__WAITED && weft__take_back(slot->fiber->worker, &slot->queued);
  if (own) end_runner(slot);
  if (progress_of(slot) >= WEFT__RUNNER) await(slot);
  weft__job_free(slot);
  return own || slot->abandoned;
}

static void collect(weft_task *task, weft_status *status) {
  weft_status first = WEFT__LOAD(&weft__slot_of(task)->status, RELAXED);
  weft_status received = weft__claims_receive(task);
  if (!*status) *status = first ? first : received;
}

static bool join(weft_task *task, weft_status *status) {
  if (weft__job_retract(weft__slot_of(task))) return true;
  const bool own = join_runners(weft__slot_of(task));
  collect(task, status);
  return own;
}

weft_status weft__join_shared(weft_task *task) {
  weft_status status = WEFT_OK;
  weft__end_left(task, WEFT_OK);
  if (!weft__job_retract(weft__slot_of(task))) join_runners(weft__slot_of(task));
  collect(task, &status);
  return status;
}

bool weft__join_popped(weft_task *task, weft_fn job, weft_status left, weft_status *status) {
  WEFT__STORE(&task->weft__job, job, RELEASE);  // pairs with a seizing thief's load
  weft__end_left(task, left);
  const bool own = join(task, status);
  if (!weft__slot_of(task)->home && !weft__has_claims_at_level(task)) {
    weft__forget_state(weft__slot_of(task));
  }
  return own;
}

weft_status weft__join_slow(weft_task *task, weft_fn job, weft_status left) {
  weft_status status = left;
  if (!weft__join_popped(task, job, left, &status)) return status;
  if (!status) return weft__call_job(task, job, task->weft__data);
  memset(task->weft__data, 0, sizeof(void *));
  return status;
}

const weft_error weft__job_failed = {WEFT_FAILED, 0, "a job returned an error"};

void weft__fail_scope(weft_task *task, weft_status status) {
  if (!task) task = weft_task_current();
  if (status != &weft__job_failed) weft__scope_fail(weft__context_of(task)->scope, status);
}

weft_status weft__join_both_slow(weft_task *task, weft_fn job, weft_status left) {
  weft_status status = WEFT_OK;
  if (weft__join_popped(task, job, left, &status)) weft__call_job(task, job, task->weft__data);
  if (status) weft__fail_scope(task, status);
  return WEFT_OK;
}

void weft__job_run(struct weft__fiber *fiber, struct weft__work *job) {
  struct weft__slot *slot = weft__slot_of_job(job);
  weft_task *task = weft__base_of(fiber);
  const uint32_t modes = job->modes;
  fiber->origin = &slot->stolen;
  fiber->is_invited = fiber->worker->is_invited;
  fiber->worker->is_invited = false;
  if (job == &slot->queued && slot->max_runners) weft__queue_runner(fiber->worker, slot);
  fiber->root = slot->fiber->root;
  fiber->forkers_uncaught = slot->fiber->forkers_uncaught + slot->uncaught;
  WEFT__STORE(&fiber->depth, slot->fiber->depth + 1, RELAXED);
  WEFT__STORE(&fiber->parent, slot, RELEASE);  // pairs with a thief that looks for descendants
  weft__task_begin(fiber, slot->context, modes);
  weft_status status = slot->job(task, slot->head.weft__data), none = WEFT_OK;
  weft__end_if_in_child(fiber);
  if (status) {
    weft__claims_release_all(task);
  } else {
    status = weft__claims_send(task, slot);
  }
  status = weft__task_end(fiber, status);
  WEFT__STORE(&fiber->parent, NULL, RELAXED);
  WEFT__STORE(&fiber->depth, 0, RELAXED);
  fiber->forkers_uncaught = 0;
  if (status) WEFT__CAS(&slot->status, &none, status);
  const bool is_counted = !fiber->is_invited || weft__invitation_end(fiber->worker, slot);
  fiber->is_invited = false;
  if (is_counted) end_runner(slot);
}

void weft__job_abandon(struct weft__work *job) {
  struct weft__slot *slot = weft__slot_of_job(job);
  slot->abandoned = true;
  end_runner(slot);
}
