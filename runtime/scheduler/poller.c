#include "runtime/scheduler/poller.h"

#include <stdlib.h>
#include <weft/hooks.h>

#include "runtime/scheduler/scheduler.h"
#include "runtime/scheduler/sleep.h"

enum {
  PENDING = 1,
  RUNNING = 2,
  REQUESTED = 4,  // since the running call began, so that call's "idle" is out of date
};

// How soon the monitor looks in case every worker is stuck. It is woken at most this often.
#define COVER_DELAY WEFT_MILLISECOND

struct weft_poller {
  weft_poller *next;
  weft_group *group;
  weft_poll (*poll)(void *arg);
  void *arg;
  uint32_t state;
};

weft_status weft_poller_create(weft_group *group, weft_poll (*poll)(void *arg), void *arg,
                               weft_poller **result) {
  if (!group || !poll || !result) {
    return WEFT__ERROR(WEFT_INVALID, "weft_poller_create: group, poll or poller is NULL");
  }
  weft_poller *poller = *result = weft__allocate_lines(sizeof *poller);
  if (!poller) return &weft__no_memory;
  *poller = (weft_poller){.group = group, .poll = poll, .arg = arg};
  while (!WEFT__CAS(&group->pollers, &poller->next, poller)) continue;
  return WEFT_OK;
}

void weft_poller_request(weft_poller *poller) {
  weft_group *group = poller->group;
  bool visiting = weft__visit_begin(group->runtime);
  if (!(WEFT__OR(&poller->state, PENDING | REQUESTED) & PENDING)) {
    WEFT__ADD(&group->pending_pollers, 1);
    weft__monitor_call_by(group->runtime, weft__now() + COVER_DELAY);
  }
  // One of the group's own workers will poll as soon as its task parks or ends.
  const struct weft__worker *worker = weft__this_thread()->worker;
  if (!worker || worker->group != group || worker->is_guest) weft__notify(group);
  weft__visit_end(group->runtime, visiting);
}

static bool run(weft_poller *poller) {
  uint32_t state = WEFT__LOAD(&poller->state, RELAXED);
  if ((state & (PENDING | RUNNING)) != PENDING) return false;
  if (!WEFT__CAS(&poller->state, &state, PENDING | RUNNING)) return false;
  weft_poll result = poller->poll(poller->arg);
  state = PENDING | RUNNING;
  if (result == WEFT_POLL_IDLE && WEFT__CAS(&poller->state, &state, 0)) {
    WEFT__ADD(&poller->group->pending_pollers, -1);
  } else {
    WEFT__AND(&poller->state, ~(uint32_t)RUNNING);
  }
  return result != WEFT_POLL_PENDING;
}

bool weft__poll(weft_group *group) {
  if (!weft__has_pending_polls(group)) return false;
  bool progress = false;
  // Pairs with weft_poller_create.
  for (weft_poller *poller = WEFT__LOAD(&group->pollers, ACQUIRE); poller; poller = poller->next) {
    progress |= run(poller);
  }
  return progress;
}

bool weft__poll_all(weft_runtime *runtime, bool *pending) {
  bool progress = false;
  *pending = false;
  weft_group *group;
  for (int i = 0; (group = weft_runtime_group(runtime, i)); i++) {
    if (!weft__has_pending_polls(group)) continue;
    weft__group_enter(group);
    progress |= weft__poll(group);
    weft__group_leave(group);
    *pending |= weft__has_pending_polls(group);
  }
  return progress;
}

void weft__pollers_free(weft_group *group) {
  for (weft_poller *poller = group->pollers, *next; poller; poller = next) {
    next = poller->next;
    free(poller);
  }
}
