// The park handshake, cancellation, timers, leases and shutdown, in whole runtimes.
#include <weft/inspect.h>

#include "tests/model/support.h"

#define SOON (40 * WEFT_MICROSECOND)

static weft_runtime *runtime;
static weft_pool *pool;
static weft_lease held;
static weft_event event;
static int uses, ends;

static void begin(int workers) {
  event = (weft_event){0};
  uses = ends = 0;
  runtime = make_runtime(workers, INSTANT);
  pool = make_pool(1);
  held = take_now(pool);
  model_begin();
}

static void end(void) {
  MUST(weft_runtime_destroy(runtime));
  if (pool && weft_lease_is_held(held)) MUST(weft_lease_release(NULL, held));
  MUST(weft_pool_destroy(pool));
}

static bool was_stopped(weft_status status) {
  return weft_status_code(status) == WEFT_CANCELLED || weft_status_code(status) == WEFT_TIMED_OUT;
}

static weft_status await_event(weft_task *task, void *arg) {
  (void)arg;
  WEFT_TRY(weft_event_wait(task, &event, WEFT_FOREVER));
  return count(task, &uses);
}

void task_parks_as_it_is_woken(void) {
  begin(2);
  weft_future *future = submit(runtime, await_event, NULL);
  uses++;
  weft_event_set(&event, WEFT_OK);
  MUST(finish(future));
  MODEL_CHECK(uses == 2);
  end();
}

static weft_status use_lease(weft_task *task, void *arg) {
  (void)arg;
  MODEL_CHECK(weft_lease_is_held(weft_task_lease(task)));
  return count(task, &uses);
}

static weft_status acquire_soon(weft_task *task, void *arg) {
  (void)arg;
  weft_lease lease;
  WEFT_TRY(weft_pool_acquire(task, pool, SOON, &lease));
  return count(task, &uses);
}

static weft_future *oldest;

static void cancel_oldest(void) {
  weft_future_cancel(oldest);
}

static void release_held(void) {
  MUST(weft_lease_release(NULL, held));
}

static void cancel_at_a_release(weft_fn fn, bool needs) {
  begin(1);
  oldest = submit(runtime, fn, &(weft_options){.needs = needs ? pool : NULL});
  model_yield();
  weft_future *next = submit(runtime, use_lease, &(weft_options){.needs = pool});
  TOGETHER(cancel_oldest, release_held);
  weft_status status = finish(oldest);
  MUST(finish(next));
  MODEL_CHECK(!status || was_stopped(status));
  MODEL_CHECK(uses == 2 || (status && uses == 1));
  end();
}

void wait_is_granted_cancelled_and_expired(void) {
  cancel_at_a_release(acquire_soon, false);
}

void needy_task_is_cancelled_at_a_release(void) {
  cancel_at_a_release(use_lease, true);
}

static weft_status hang(weft_task *task, void *arg) {
  (void)arg;
  ends++;
  return weft_sleep(task, WEFT_FOREVER);
}

static void clean_up(void *arg, weft_status why) {
  (void)arg, (void)why;
  ends++;
}

static weft_status spawn_and_hang(weft_task *task, void *arg) {
  WEFT_TRY(weft_spawn(task, hang, arg, &(weft_options){.cleanup = clean_up}));
  return weft_sleep(task, WEFT_FOREVER);
}

static weft_status open_scope(weft_task *task, void *arg) {
  weft_status status = weft_scope_run(task, spawn_and_hang, arg,
                                      &(weft_scope_options){.timeout = SOON, .cancel = &event});
  MODEL_CHECK(was_stopped(status) && ends == 1);
  return status;
}

static void set_event(void) {
  weft_event_set(&event, WEFT_OK);
}

void nested_scopes_are_cancelled(void) {
  begin(2);
  oldest = submit(runtime, open_scope, NULL);
  model_yield();
  TOGETHER(cancel_oldest, set_event);
  MODEL_CHECK(was_stopped(finish(oldest)));
  end();
}

static weft_status acquire_and_tell(weft_task *task, void *arg) {
  (void)arg;
  WEFT_TRY(weft_pool_acquire(task, pool, WEFT_NO_WAIT, &held));
  weft_event_set(&event, WEFT_OK);
  return WEFT_OK;
}

void lease_is_released_as_its_owner_ends(void) {
  begin(1);
  release_held();
  weft_future *future = submit(runtime, acquire_and_tell, NULL);
  MUST(weft_event_wait(NULL, &event, WEFT_UNINTERRUPTIBLE));
  if (weft_lease_release(NULL, held) == WEFT_OK) {
    MUST(weft_pool_destroy(pool));
    pool = NULL;
  }
  MUST(finish(future));
  end();
}

static weft_status take_one_more(weft_task *task, void *many) {
  weft_lease lease;
  model_yield();
  return weft_pool_acquire(task, many, WEFT_FOREVER, &lease);
}

static weft_status take_and_fail(weft_task *task, void *many) {
  WEFT_TRY(weft_pool_acquire(task, many, WEFT_NO_WAIT, &held));
  return WEFT__ERROR(WEFT_FAILED, "on purpose");
}

static weft_status fail_and_release(weft_task *task, void *lease) {
  MODEL_CHECK(weft_scope_run(task, take_and_fail, ((weft_lease *)lease)->pool, NULL));
  MODEL_CHECK(!weft_lease_is_held(held));
  return weft_lease_release(task, *(weft_lease *)lease);
}

// With both first claims taken, one job looks for a stale one while the other gives them up.
static weft_status fill_claims(weft_task *task, void *many) {
  weft_lease lease;
  WEFT_TRY(weft_pool_acquire(task, many, WEFT_NO_WAIT, &lease));
  return weft_fork_join(task, take_one_more, many, fail_and_release, &lease);
}

void jobs_share_their_owners_claims(void) {
  weft_pool *many = make_pool(3);
  begin(2);
  release_held();
  MUST(weft_run(runtime, fill_claims, many, NULL));
  end();
  MUST(weft_pool_destroy(many));
}

static weft_status count_use(void *arg) {
  (void)arg;
  return count(NULL, &uses);
}

static weft_status move_and_block(weft_task *task, void *group) {
  WEFT_TRY(weft_move(task, group));
  return weft_blocking_call(task, count_use, NULL);
}

static weft_status fork_a_move(weft_task *task, void *group) {
  WEFT_TRY(weft_fork_join(task, move_and_block, group, count, &ends));
  MODEL_CHECK(weft_task_group(task) != group && uses == 1 && ends == 1);
  return WEFT_OK;
}

void fork_moves_and_blocks(void) {
  begin(1);
  weft_group *other = NULL;
  MUST(weft_group_create(runtime, &(weft_group_options){.workers = 1, .spin = INSTANT}, &other));
  MUST(weft_run(runtime, fork_a_move, other, NULL));
  end();
}

static void pause_and_submit(void) {
  weft_runtime_pause(runtime);
  uses = !weft_submit(runtime, hang, NULL, &(weft_options){.cleanup = clean_up}, NULL);
}

static void shut_down(void) {
  (void)weft_runtime_shutdown(runtime, INSTANT, NULL);
}

void shutdown_meets_a_submission(void) {
  begin(1);
  TOGETHER(pause_and_submit, shut_down);
  end();
  MODEL_CHECK(ends == uses);
}

static void look_for_deadlocks(void) {
  MUST(weft_deadlock_check());
}

static weft_status acquire(weft_task *task, void *arg) {
  (void)arg;
  weft_lease lease;
  WEFT_TRY(weft_pool_acquire(task, pool, WEFT_FOREVER, &lease));
  return weft_yield(task);
}

static weft_status spawn_rivals(weft_task *task, void *arg) {
  WEFT_TRY(weft_spawn(task, acquire, arg, NULL));
  return weft_spawn(task, use_lease, arg, &(weft_options){.needs = pool});
}

static weft_status open_scope_of_rivals(weft_task *task, void *arg) {
  return weft_scope_run(task, spawn_rivals, arg, NULL);
}

void snapshot_meets_running_tasks(void) {
  begin(2);
  weft_future *future = submit(runtime, open_scope_of_rivals, NULL);
  model_yield();
  TOGETHER(look_for_deadlocks, release_held);
  MUST(finish(future));
  end();
}
