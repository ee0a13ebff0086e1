#include "tests/runtime/ways.h"

struct call {
  weft_index_fn fn;
  void *arg;
  size_t index;
};

#define CALLS(name) struct call name[2] = {{fn, arg, 0}, {fn, arg, 1}}

static weft_status call_one(weft_task *task, void *arg) {
  const struct call *call = arg;
  return call->fn(task, call->arg, call->index);
}

static weft_status fork_join(weft_task *task, weft_index_fn fn, void *arg) {
  CALLS(calls);
  return weft_fork_join(task, call_one, &calls[0], call_one, &calls[1]);
}

static intptr_t call_word(weft_task *task, intptr_t call) {
  return (intptr_t)call_one(task, (void *)call);
}

static weft_status fork_words(weft_task *task, weft_index_fn fn, void *arg) {
  CALLS(calls);
  weft_words words =
      weft_fork_words(task, call_word, (intptr_t)&calls[0], call_word, (intptr_t)&calls[1]);
  return (weft_status)(words.left ? words.left : words.right);
}

static weft_status fork_each(weft_task *task, weft_index_fn fn, void *arg) {
  return weft_fork_each(task, 2, fn, arg);
}

static weft_status call_if_odd(weft_task *task, void *calls, size_t index) {
  return index % 2 ? call_one(task, (struct call *)calls + index / 2) : WEFT_OK;
}

static weft_status fork_among_others(weft_task *task, weft_index_fn fn, void *arg) {
  CALLS(calls);
  return weft_fork_each(task, 5, call_if_odd, calls);
}

static weft_status call_range(weft_task *task, void *calls, size_t begin, size_t end) {
  for (size_t i = begin; i < end; i++) WEFT_TRY(call_one(task, (struct call *)calls + i));
  return WEFT_OK;
}

static weft_status loop(weft_task *task, weft_index_fn fn, void *arg) {
  CALLS(calls);
  return weft_for(task, 2, call_range, calls, &(weft_loop_options){.grain = 1});
}

static weft_status automatic_loop(weft_task *task, weft_index_fn fn, void *arg) {
  CALLS(calls);
  return weft_for(task, 2, call_range, calls, NULL);
}

static weft_status serial_loop(weft_task *task, weft_index_fn fn, void *arg) {
  CALLS(calls);
  return weft_for(task, 2, call_range, calls,
                  &(weft_loop_options){.grain = 1, .max_concurrency = 1});
}

static weft_status fold(weft_task *task, void *calls, size_t begin, size_t end, void *value) {
  (void)value;
  return call_range(task, calls, begin, end);
}

static void combine(void *arg, void *left, const void *right) {
  (void)arg, (void)left, (void)right;
}

static weft_status reduce(weft_task *task, weft_index_fn fn, void *arg, int cap) {
  CALLS(calls);
  char value = 0;
  return weft_reduce(task, 2, &(weft_reducer){1, &value, fold, combine}, calls,
                     &(weft_loop_options){.max_concurrency = cap}, &value);
}

static weft_status reduction(weft_task *task, weft_index_fn fn, void *arg) {
  return reduce(task, fn, arg, 0);
}

static weft_status capped_reduction(weft_task *task, weft_index_fn fn, void *arg) {
  return reduce(task, fn, arg, 2);
}

static weft_status scopes(weft_task *task, weft_index_fn fn, void *arg) {
  CALLS(calls);
  WEFT_TRY(weft_scope_run(task, call_one, &calls[0], NULL));
  return weft_scope_run(task, call_one, &calls[1], NULL);
}

static weft_status then_step(weft_task *task, void *call, weft_values *values) {
  (void)values;
  return call_one(task, call);
}

static weft_flow *let_step(weft_task *task, void *call, weft_values *values) {
  weft_status status = then_step(task, call, values);
  return status ? weft_flow_just_error(status) : weft_flow_just(NULL);
}

static weft_status bulk_step(weft_task *task, void *calls, const weft_values *values, size_t begin,
                             size_t end) {
  (void)values;
  return call_range(task, calls, begin, end);
}

static weft_status then_steps(weft_task *task, weft_index_fn fn, void *arg) {
  CALLS(calls);
  weft_flow *first = weft_flow_then(weft_flow_just(NULL), then_step, &calls[0]);
  return weft_flow_sync_wait(task, NULL, weft_flow_then(first, then_step, &calls[1]), NULL);
}

static weft_status let_steps(weft_task *task, weft_index_fn fn, void *arg) {
  CALLS(calls);
  weft_flow *first = weft_flow_let_value(weft_flow_just(NULL), let_step, &calls[0]);
  return weft_flow_sync_wait(task, NULL, weft_flow_let_value(first, let_step, &calls[1]), NULL);
}

static weft_status bulk(weft_task *task, weft_index_fn fn, void *arg) {
  CALLS(calls);
  weft_flow *flow = weft_flow_bulk(weft_flow_just(NULL), 2, bulk_step, calls);
  return weft_flow_sync_wait(task, NULL, flow, NULL);
}

static weft_status when_all(weft_task *task, weft_index_fn fn, void *arg) {
  CALLS(calls);
  weft_flow *branches[] = {weft_flow_then(weft_flow_just(NULL), then_step, &calls[0]),
                           weft_flow_let_value(weft_flow_just(NULL), let_step, &calls[1])};
  return weft_flow_sync_wait(task, NULL, weft_flow_when_all(branches, 2), NULL);
}

static weft_status call_in_scope(weft_task *task, void *call) {
  return weft_scope_run(task, call_one, call, NULL);
}

static weft_status forked_scopes(weft_task *task, weft_index_fn fn, void *arg) {
  CALLS(calls);
  return weft_fork_join(task, call_in_scope, &calls[0], call_in_scope, &calls[1]);
}

enum {
  FORK = SIDE_BY_SIDE | CAN_FAIL | KEEPS_THREAD,
  LOOP = FORK | CANCELLABLE,
  FLOW = CAN_FAIL | IS_FLOW | CANCELLABLE,
};

const struct way ways[] = {
    {"fork_join", fork_join, FORK},
    {"fork_words", fork_words, FORK & ~CAN_FAIL},
    {"fork_each", fork_each, FORK},
    {"fork_each among others", fork_among_others, FORK},
    {"loop", loop, LOOP},
    {"automatic loop", automatic_loop, LOOP},
    {"serial loop", serial_loop, LOOP & ~SIDE_BY_SIDE},
    {"reduction", reduction, LOOP},
    {"capped reduction", capped_reduction, LOOP},
    {"scopes", scopes, CAN_FAIL},
    {"forked scopes", forked_scopes, SIDE_BY_SIDE | CAN_FAIL},
    {"then", then_steps, FLOW},
    {"let", let_steps, FLOW},
    {"bulk", bulk, FLOW | SIDE_BY_SIDE},
    {"when_all", when_all, FLOW | SIDE_BY_SIDE},
};
