// Joins whose jobs are certain to be stolen: the left side keeps its thread until the right starts.
#include "runtime/runtime.h"
#include "runtime/scheduler/forks.h"
#include "tests/model/support.h"

static weft_runtime *runtime;
static struct {
  uint32_t started, released;  // latches
  int runs, others[2];
  weft_event event;
  weft_lease lease;
} state;
static _Thread_local bool is_joining;

static void create(int workers) {
  memset(&state, 0, sizeof state);
  runtime = make_runtime(workers, INSTANT);
}

// `job` opens `started`.
static weft_status have_stolen(weft_task *task, weft_fn job, void *arg) {
  return weft_fork_join(task, await_latch, &state.started, job, arg);
}

static weft_status join_on_this_thread(weft_task *task, weft_fn job) {
  is_joining = true;
  state.runs = 0;
  WEFT_TRY(have_stolen(task, job, NULL));
  MODEL_CHECK(is_joining && state.runs == 1);
  is_joining = false;
  return WEFT_OK;
}

static weft_status count_and_release(weft_task *task, void *arg) {
  (void)arg;
  latch_open(&state.released);
  return count(task, &state.runs);
}

static weft_status need_help(weft_task *task, void *arg) {
  latch_open(&state.started);
  return weft_fork_join(task, await_latch, &state.released, count_and_release, arg);
}

static weft_status join_and_help(weft_task *task, void *arg) {
  (void)arg;
  return join_on_this_thread(task, need_help);
}

static weft_status avoid_the_joiner(weft_task *task, void *counter) {
  MODEL_CHECK(!is_joining);
  return dawdle(task, counter);
}

static weft_status fork_unrelated_jobs(weft_task *task, void *arg) {
  (void)arg;
  return weft_fork_join(task, avoid_the_joiner, &state.others[0], avoid_the_joiner,
                        &state.others[1]);
}

void joiner_helps_only_descendants(void) {
  create(2);
  model_begin();
  weft_future *joiner = submit(runtime, join_and_help, NULL);
  latch_wait(&state.started);
  MUST(weft_run(runtime, fork_unrelated_jobs, NULL, NULL));
  MUST(finish(joiner));
  settle_and_destroy(runtime);
}

static weft_status release_elsewhere(weft_task *task, void *latch) {
  MODEL_CHECK(!is_joining);
  return open_latch(task, latch);
}

// Both workers' threads are taken, so only a spare one can run what this waits for.
static weft_status need_a_spare(weft_task *task, void *arg) {
  (void)arg;
  latch_open(&state.started);
  WEFT_TRY(weft_spawn(task, release_elsewhere, &state.released, NULL));
  latch_wait(&state.released);
  return count(task, &state.runs);
}

static weft_status join_and_lend(weft_task *task, void *arg) {
  (void)arg;
  return join_on_this_thread(task, need_a_spare);
}

static void lend_once(void) {
  state.started = state.released = 0;
  MUST(finish(submit(runtime, join_and_lend, NULL)));
}

void joiner_lends_until_its_job_ends(void) {
  create(2);
  model_begin();
  lend_once();
  settle_and_destroy(runtime);
}

static bool has_spare(const weft_group *group) {
  for (int i = 0; i < group->capacity; i++)
    if (WEFT__LOAD(&group->workers[i].occupant, SEQ_CST) == WEFT__SPARE) return true;
  return false;
}

// The second loan comes about when the first one's spare thread is due to retire.
void spare_retires_between_loans(void) {
  create(2);
  weft_group *group = weft_runtime_host(runtime);
  lend_once();
  MODEL_CHECK(has_spare(group));
  model_begin();
  weft__nap(WEFT_SECOND);
  lend_once();
  while (has_spare(group)) weft__nap(WEFT_SECOND);
  MODEL_CHECK(WEFT__LOAD(&group->unneeded, SEQ_CST) == 0);
  settle_and_destroy(runtime);
}

static weft_status wake_once_parked(weft_task *task, void *joiner) {
  (void)task;
  while (!(WEFT__LOAD(&weft__slot_of(joiner)->progress, RELAXED) & WEFT__JOINER_PARKED))
    weft__nap(WEFT_MILLISECOND);
  weft_event_set(&state.event, WEFT_OK);
  return WEFT_OK;
}

// It parks when its joiner has lent its place, and goes on only when that has parked too.
static weft_status park_late(weft_task *task, void *joiner) {
  WEFT_TRY(need_a_spare(task, NULL));
  WEFT_TRY(weft_spawn(task, wake_once_parked, joiner, NULL));
  return weft_event_wait(task, &state.event, WEFT_UNINTERRUPTIBLE);
}

static weft_status join_a_job_that_parks(weft_task *task, void *arg) {
  (void)arg;
  WEFT_TRY(have_stolen(task, park_late, task));
  MODEL_CHECK(state.runs == 1);
  return WEFT_OK;
}

void joiner_parks_once_its_job_has(void) {
  create(2);
  model_begin();
  MUST(finish(submit(runtime, join_a_job_that_parks, NULL)));
  settle_and_destroy(runtime);
}

static weft_status acquire_and_tell(weft_task *task, void *pool) {
  WEFT_TRY(weft_pool_acquire(task, pool, WEFT_NO_WAIT, &state.lease));
  weft_event_set(&state.event, WEFT_OK);
  return open_latch(task, &state.started);
}

static weft_status inherit_a_lease(weft_task *task, void *pool) {
  return have_stolen(task, acquire_and_tell, pool);
}

static weft_status inherit_and_keep(weft_task *task, void *pool) {
  WEFT_TRY(inherit_a_lease(task, pool));
  MODEL_CHECK(weft_lease_is_owned(task, state.lease));
  return WEFT_OK;
}

// The pool goes as soon as the stranger has won, while the claim may still be on its way.
void lease_passes_as_a_stranger_releases_it(void) {
  weft_pool *pool = make_pool(1);
  create(2);
  MUST(weft_run(runtime, inherit_and_keep, pool, NULL));
  MODEL_CHECK(!weft_lease_is_held(state.lease));
  memset(&state, 0, sizeof state);
  model_begin();
  weft_future *future = NULL;
  MUST(weft_submit(runtime, inherit_a_lease, pool, NULL, &future));
  MUST(weft_event_wait(NULL, &state.event, WEFT_UNINTERRUPTIBLE));
  const bool won = weft_lease_release(NULL, state.lease) == WEFT_OK;
  if (won) MUST(weft_pool_destroy(pool));
  MUST(finish(future));
  if (!won) MUST(weft_pool_destroy(pool));
  settle_and_destroy(runtime);
}

static void look_for_work(void) {
  (void)weft_group_has_work(weft_runtime_host(runtime));
}

// This thread does what a worker with too many stacks and the monitor would do much later.
static void run_and_unmap(void) {
  MUST(weft_run(runtime, fork_unrelated_jobs, NULL, NULL));
  weft__fibers_return(weft__first_guest(weft_runtime_host(runtime)));
  do runtime->scheduler.fiber_cache.trim_at = 0;
  while (weft__fiber_cache_trim(runtime, weft__now()) != WEFT__NEVER);
}

void stack_is_unmapped_under_readers(void) {
  create(2);
  weft__monitor_stop(runtime);
  runtime->monitor.started = false;
  TOGETHER(run_and_unmap, look_for_work);
  settle_and_destroy(runtime);
}
