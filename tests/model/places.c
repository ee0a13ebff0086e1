// More threads than workers: several guests, their indices, and stepping aside.
#include "tests/model/support.h"

enum { WORKERS = 2 };

static weft_runtime *runtime;
static struct {
  int scratch[WORKERS + 1];
  uint32_t busy[WORKERS], released, done;  // latches
} state;
static _Thread_local bool is_forking;

static void create(int workers) {
  memset(&state, 0, sizeof state);
  runtime = make_runtime(workers, INSTANT);
}

static weft_status leave_a_child(weft_task *task, void *counter) {
  model_yield();
  return weft_spawn(task, count, counter, NULL);
}

static void visit(void) {
  int runs = 0;
  MUST(weft_run(runtime, leave_a_child, &runs, NULL));
  MODEL_CHECK(runs == 1);
}

// There are records for two. The third caller submits its task, or gets one that was just left.
void guests_come_together(void) {
  create(WORKERS);
  TOGETHER(visit, visit, visit);
  settle_and_destroy(runtime);
}

// Two threads with one index would race.
static weft_status use_scratch(weft_task *task, void *arg) {
  (void)arg;
  const int index = weft_task_worker(task);
  MODEL_CHECK(index >= 0 && index <= WORKERS);
  return dawdle(task, &state.scratch[index]);
}

static weft_status use_scratch_later(weft_task *task, void *busy) {
  latch_open(busy);
  latch_wait(&state.released);
  return use_scratch(task, NULL);
}

static weft_status release_and_use_scratch(weft_task *task, void *arg) {
  latch_open(&state.released);
  return use_scratch(task, arg);
}

static void visit_scratch(void) {
  MUST(weft_run(runtime, release_and_use_scratch, NULL, NULL));
}

// Four threads share three indices.
void worker_indices_are_exclusive(void) {
  create(WORKERS);
  for (int i = 0; i < WORKERS; i++) {
    MUST(weft_submit(runtime, use_scratch_later, &state.busy[i], NULL, NULL));
    latch_wait(&state.busy[i]);
  }
  TOGETHER(visit_scratch, visit_scratch);
  settle_and_destroy(runtime);
  MODEL_CHECK(state.scratch[0] + state.scratch[1] + state.scratch[2] == 4);
}

static weft_status take_a_while(weft_task *task, void *arg) {
  (void)task, (void)arg;
  weft__nap(WEFT_MILLISECOND);
  return WEFT_OK;
}

static weft_status fork_once(weft_task *task, void *arg) {
  int runs = 0;
  return weft_fork_join(task, take_a_while, arg, count, &runs);
}

static weft_status end_the_forking(weft_task *task, void *arg) {
  (void)arg;
  MODEL_CHECK(!is_forking);
  return open_latch(task, &state.done);
}

// It has the group's only place, and never waits.
static weft_status fork_until_interrupted(weft_task *task, void *options) {
  is_forking = true;
  WEFT_TRY(weft_submit(runtime, end_the_forking, NULL, options, NULL));
  while (!WEFT__LOAD(&state.done, RELAXED)) WEFT_TRY(fork_once(task, NULL));
  MODEL_CHECK(is_forking);
  is_forking = false;
  return WEFT_OK;
}

void worker_steps_aside_for_urgent_work(void) {
  create(1);
  model_begin();
  weft_future *future = NULL;
  MUST(weft_submit(runtime, fork_until_interrupted, &(weft_options){.priority = WEFT_PRIORITY_HIGH},
                   NULL, &future));
  MUST(finish(future));
  settle_and_destroy(runtime);
}

// The first visit uses up the request that a new record starts with. The worker may still be
// searching when the second comes, and go to sleep for it just as the starved task is queued.
void guest_steps_aside_for_starved_work(void) {
  create(1);
  MUST(weft_run(runtime, fork_once, NULL, NULL));
  model_begin();
  MUST(finish(submit(runtime, use_scratch, NULL)));
  MUST(weft_run(runtime, fork_until_interrupted, NULL, NULL));
  settle_and_destroy(runtime);
}
