#include "runtime/scheduler/requests.h"

void weft__await_readers(weft_group *group) {
  for (int i = 0; i < weft__worker_limit(group); i++) {
    // A later reader's addition follows this one, so it sees what the caller has seen.
    for (unsigned spins = 0; WEFT__ADD(&group->workers[i].readers, 0);) weft__relax(&spins);
  }
}

// A fiber that the worker switches to later has its signal set already. It clears that before it
// takes the requests, so it cannot miss these.
uint32_t weft__request(struct weft__worker *worker, uint32_t requests) {
  uint32_t earlier = WEFT__OR(&worker->requests, requests);
  struct weft__fiber *fiber = weft__running_on(worker);
  if (fiber) WEFT__OR(&fiber->signal, 1);
  return earlier;
}

void weft__change_priority(struct weft__worker *worker, uint32_t priority) {
  int *running_at = worker->group->running_at;
  if (worker->priority != WEFT__NORMAL) WEFT__ADD(&running_at[worker->priority], -1);
  WEFT__STORE(&worker->priority, priority, RELAXED);
  if (priority == WEFT__NORMAL) return;
  WEFT__ADD(&running_at[priority], 1);
  // Its first fork is then announced, and starts the ticks.
  weft__request(worker, WEFT__ASKED | WEFT__YIELD);
}

void weft__request_yield(weft_group *group, int priority) {
  for (int i = 0; i < weft__worker_limit(group); i++) {
    struct weft__worker *worker = &group->workers[i];
    // Pairs with the worker's taking of its requests, after which it looks at the queues.
    if (weft__worker_priority(worker) < priority ||
        WEFT__LOAD(&worker->requests, SEQ_CST) & WEFT__YIELD)
      continue;
    weft__read_begin(worker);
    weft__request(worker, WEFT__YIELD);
    weft__read_end(worker);
  }
}

// Asks every worker, and then nobody asks again until one has answered. So a program that makes no
// forks has no ticks.
static void ask_all(weft_group *group, int64_t tick_at) {
  if (WEFT__CAS(&group->tick_at, &tick_at, WEFT__NEVER)) weft__request_yield(group, WEFT__HIGH);
}

void weft__preempt(weft_group *group, int priority) {
  if (!group->worker_count) return;
  if (!WEFT__LOAD(&group->tick_at, SEQ_CST)) ask_all(group, 0);  // pairs with keep_ticking
  if (priority == WEFT__HIGH ||
      (priority == WEFT__NORMAL && weft__runs_priority(group, WEFT__LOW))) {
    weft__request_yield(group, priority + 1);
  }
}

int64_t weft__preempt_tick(weft_group *group, int64_t now) {
  const int64_t tick_at = WEFT__LOAD(&group->tick_at, SEQ_CST);  // pairs with keep_ticking
  if (tick_at > now) return tick_at;
  if (tick_at) ask_all(group, tick_at);
  return WEFT__NEVER;
}
