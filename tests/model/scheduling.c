// Private forks, stealing, sleeping and waking, in whole runtimes. A task that blocks on a latch
// keeps its worker, so work that no other worker finds shows as a deadlock.
#include "tests/model/support.h"

static uint32_t latch;
static int runs[3];
static weft_event event;

enum start { BY_WORKER, BY_GUEST };

static void run(weft_fn fn, enum start start, weft_duration spin) {
  latch = 0;
  event = (weft_event){0};
  weft_runtime *runtime = make_runtime(2, spin);
  model_begin();
  MUST(start == BY_GUEST ? weft_run(runtime, fn, NULL, NULL) : finish(submit(runtime, fn, NULL)));
  MUST(weft_runtime_destroy(runtime));
}

static weft_status fork_inner(weft_task *task, void *arg) {
  (void)arg;
  return weft_fork_join(task, dawdle, &runs[0], count, &runs[1]);
}

// An idle worker has always asked for the first fork, so it takes a second to stay private.
static weft_status fork_twice(weft_task *task, void *arg) {
  for (int round = 1; round <= 2; round++) {
    runs[0] = runs[1] = runs[2] = 0;
    WEFT_TRY(weft_fork_join(task, fork_inner, arg, count, &runs[2]));
    MODEL_CHECK(runs[0] == 1 && runs[1] == 1 && runs[2] == 1);
  }
  return WEFT_OK;
}

void forks_run_once(void) {
  run(fork_twice, BY_WORKER, PATIENT);
}

void forks_run_once_for_a_guest(void) {
  run(fork_twice, BY_GUEST, PATIENT);
}

void forks_run_once_without_membarrier(void) {
  model_refuse_membarrier();
  run(fork_twice, BY_WORKER, PATIENT);
}

static weft_status dawdle_at(weft_task *task, void *counters, size_t index) {
  return dawdle(task, (int *)counters + index);
}

static weft_status fork_indices(weft_task *task, void *arg) {
  (void)arg;
  int counters[4] = {0};
  WEFT_TRY(weft_fork_each(task, 4, dawdle_at, counters));
  for (int i = 0; i < 4; i++) MODEL_CHECK(counters[i] == 1);
  return WEFT_OK;
}

static weft_status fork_indices_twice(weft_task *task, void *arg) {
  return weft_fork_join(task, fork_indices, arg, fork_indices, arg);
}

void indices_run_once(void) {
  run(fork_indices_twice, BY_WORKER, PATIENT);
}

static weft_status block(weft_task *task, void *arg) {
  (void)arg;
  return await_latch(task, &latch);
}

static weft_status unblock(weft_task *task, void *arg) {
  (void)arg;
  return open_latch(task, &latch);
}

static weft_status fork_and_block(weft_task *task, void *arg) {
  return weft_fork_join(task, block, arg, unblock, arg);
}

static weft_status fork_and_block_inside_a_fork(weft_task *task, void *arg) {
  return weft_fork_join(task, fork_and_block, arg, count, &runs[0]);
}

void fork_of_a_blocked_task_starts(void) {
  run(fork_and_block_inside_a_fork, BY_WORKER, INSTANT);
}

// The first spawn wakes the other worker, which may be going back to sleep at the second.
static weft_status spawn_and_block(weft_task *task, void *arg) {
  WEFT_TRY(weft_spawn(task, count, &runs[0], NULL));
  WEFT_TRY(weft_spawn(task, unblock, arg, NULL));
  return block(task, arg);
}

void spawn_of_a_blocked_task_starts(void) {
  run(spawn_and_block, BY_WORKER, INSTANT);
}

void spawn_of_a_blocked_guest_starts(void) {
  run(spawn_and_block, BY_GUEST, INSTANT);
}

void spawn_starts_without_membarrier(void) {
  model_refuse_membarrier();
  run(spawn_and_block, BY_WORKER, INSTANT);
}

static weft_status wait_and_unblock(weft_task *task, void *arg) {
  WEFT_TRY(weft_event_wait(task, &event, WEFT_UNINTERRUPTIBLE));
  return unblock(task, arg);
}

static weft_status wake_and_block(weft_task *task, void *arg) {
  WEFT_TRY(weft_spawn(task, wait_and_unblock, arg, NULL));
  WEFT_TRY(weft_yield(task));
  weft_event_set(&event, WEFT_OK);
  return block(task, arg);
}

void task_woken_by_a_blocked_task_resumes(void) {
  run(wake_and_block, BY_WORKER, INSTANT);
}

void submissions_meet_sleepers(void) {
  latch = 0;
  weft_runtime *runtime = make_runtime(2, INSTANT);
  model_begin();
  weft_future *blocked = submit(runtime, block, NULL);
  MUST(finish(submit(runtime, unblock, NULL)));
  MUST(finish(blocked));
  MUST(weft_runtime_destroy(runtime));
}

static weft_runtime *shared;

static void visit(void) {
  MUST(weft_run(shared, count, &runs[0], NULL));
}

static void submit_and_wait(void) {
  MUST(finish(submit(shared, unblock, NULL)));
}

// The guest stands in for the only worker, which is not woken meanwhile.
void guest_leaves_as_work_arrives(void) {
  shared = make_runtime(1, INSTANT);
  TOGETHER(visit, submit_and_wait);
  MUST(weft_runtime_destroy(shared));
}

static void visit_and_tell(void) {
  MUST(weft_run(shared, unblock, NULL, NULL));
}

static void destroy_when_told(void) {
  latch_wait(&latch);
  MUST(weft_runtime_destroy(shared));
}

void guest_leaves_as_the_runtime_ends(void) {
  latch = 0;
  shared = make_runtime(1, INSTANT);
  TOGETHER(destroy_when_told, visit_and_tell);
}

// The worker that has stood aside for the stream must come back for its last task.
void stream_of_submissions_blocks_its_worker(void) {
  latch = 0;
  weft_runtime *runtime = make_runtime(2, PATIENT);
  model_begin();
  for (int i = 0; i < 3; i++) MUST(weft_submit(runtime, count, &runs[i], NULL, NULL));
  MUST(weft_submit(runtime, block, NULL, NULL, NULL));
  MUST(finish(submit(runtime, unblock, NULL)));
  MUST(weft_runtime_destroy(runtime));
}

static uint32_t pending;

static weft_poll poll_for_pending(void *arg) {
  count(NULL, &runs[0]);
  if (WEFT__LOAD(&pending, RELAXED)) unblock(NULL, arg);
  return WEFT_POLL_IDLE;
}

void poller_is_requested_as_it_idles(void) {
  latch = pending = 0;
  weft_runtime *runtime = make_runtime(1, INSTANT);
  weft_poller *poller = NULL;
  MUST(weft_poller_create(weft_runtime_host(runtime), poll_for_pending, NULL, &poller));
  model_begin();
  weft_future *blocked = submit(runtime, block, NULL);
  weft_poller_request(poller);
  WEFT__STORE(&pending, 1, RELAXED);
  weft_poller_request(poller);
  MUST(finish(blocked));
  MUST(weft_runtime_destroy(runtime));
}
