// Slots that stand for many indices: weft_fork_each, and loops with several runners.
#include "tests/model/support.h"

enum { COUNT = 4, CAP = 3 };

static weft_runtime *runtime;
static struct {
  int runs[COUNT];
  int inside;
  uint32_t started, urgent_ran;
} state;

static void run(weft_fn fn, int workers, weft_duration spin) {
  memset(&state, 0, sizeof state);
  runtime = make_runtime(workers, spin);
  model_begin();
  MUST(finish(submit(runtime, fn, NULL)));
  settle_and_destroy(runtime);
}

static weft_status check_each_ran_once(weft_status status) {
  for (int i = 0; i < COUNT; i++) {
    MODEL_CHECK(state.runs[i] == 1);
    state.runs[i] = 0;
  }
  return status;
}

static weft_status yield_at_first(weft_task *task, void *arg, size_t index) {
  (void)arg;
  if (index == 0) WEFT_TRY(weft_yield(task));
  return count(task, &state.runs[index]);
}

static weft_status fork_indices(weft_task *task, void *arg) {
  return check_each_ran_once(weft_fork_each(task, COUNT, yield_at_first, arg));
}

void indices_are_queued_at_a_park(void) {
  run(fork_indices, 2, INSTANT);
}

static weft_status dawdle_over(weft_task *task, void *arg, size_t begin, size_t end) {
  (void)arg;
  while (begin < end) WEFT_TRY(dawdle(task, &state.runs[begin++]));
  return WEFT_OK;
}

// The second loop has the first one's slot and frame.
static weft_status loop_twice(weft_task *task, void *arg) {
  const weft_loop_options options = {.grain = 2};
  WEFT_TRY(check_each_ran_once(weft_for(task, COUNT, dawdle_over, arg, &options)));
  return check_each_ran_once(weft_for(task, COUNT, dawdle_over, arg, NULL));
}

void runners_join_a_loop(void) {
  run(loop_twice, 2, PATIENT);
}

// Both workers are awake, and the other is idle, when the first loop starts.
static weft_status invite_thrice(weft_task *task, weft_range_fn body) {
  const weft_loop_options options = {.grain = 2};
  WEFT_TRY(weft_spawn(task, open_latch, &state.started, NULL));
  latch_wait(&state.started);
  for (int i = 0; i < 3; i++) {
    WEFT_TRY(check_each_ran_once(weft_for(task, COUNT, body, NULL, &options)));
  }
  return WEFT_OK;
}

static weft_status invite_to_dawdle(weft_task *task, void *arg) {
  (void)arg;
  return invite_thrice(task, dawdle_over);
}

void idle_worker_is_invited_to_loops(void) {
  run(invite_to_dawdle, 2, PATIENT);
}

static weft_status yield_over(weft_task *task, void *arg, size_t begin, size_t end) {
  WEFT_TRY(begin ? weft_yield(task) : WEFT_OK);
  return dawdle_over(task, arg, begin, end);
}

static weft_status invite_to_yield(weft_task *task, void *arg) {
  (void)arg;
  return invite_thrice(task, yield_over);
}

void invited_runner_parks(void) {
  run(invite_to_yield, 2, PATIENT);
}

static weft_status yield_inside(weft_task *task, void *arg, size_t index, size_t end) {
  (void)arg, (void)end;
  MODEL_CHECK(WEFT__ADD(&state.inside, 1) < CAP);
  WEFT_TRY(weft_yield(task));
  WEFT__ADD(&state.inside, -1);
  return count(task, &state.runs[index]);
}

static weft_status loop_under_a_cap(weft_task *task, void *arg) {
  const weft_loop_options options = {.grain = 1, .max_concurrency = CAP};
  return check_each_ran_once(weft_for(task, COUNT, yield_inside, arg, &options));
}

void runners_are_queued_under_a_cap(void) {
  run(loop_under_a_cap, 2, INSTANT);
}

// The caller's first body keeps its thread until the urgent task has run. That is submitted by the
// other worker's first body, after which that worker leaves the loop.
static weft_status call_for_urgent_work(weft_task *task, void *arg, size_t index, size_t end) {
  (void)arg, (void)end;
  if (index == 0) {
    latch_wait(&state.urgent_ran);
  } else if (!WEFT__SWAP(&state.started, 1)) {
    WEFT_TRY(weft_spawn(task, open_latch, &state.urgent_ran,
                        &(weft_options){.priority = WEFT_PRIORITY_HIGH}));
  }
  return count(task, &state.runs[index]);
}

static weft_status loop_beside_urgent_work(weft_task *task, void *arg) {
  return check_each_ran_once(
      weft_for(task, COUNT, call_for_urgent_work, arg, &(weft_loop_options){.grain = 1}));
}

void runner_leaves_for_urgent_work(void) {
  run(loop_beside_urgent_work, 2, INSTANT);
}
