#include "runtime/scheduler/lend.h"

#include "runtime/scheduler/sleep.h"
#include "runtime/scheduler/worker_index.h"

static bool start_spare(weft_group *group) {
  struct weft__worker *spare = weft__worker_occupy(group, WEFT__SPARE);
  if (!spare) return false;
  int saved = errno;
  weft_status status = weft__worker_start(spare, &group->cpus);
  errno = saved;
  if (status) weft__worker_vacate(spare);
  return !status;
}

// A guest has taken the place of a worker, which is still there.
bool weft__find_stand_in(struct weft__worker *worker) {
  weft_group *group = worker->group;
  const bool is_first = WEFT__ADD(&group->loans, 1) == 0;
  bool found = is_first || !weft__limits_threads(group);
  if (found && !worker->is_guest) {
    WEFT__STORE(&group->lent_at, weft__now(), RELAXED);
    found = weft__take_unneeded(group) || start_spare(group);
  }
  if (!found) WEFT__SUB(&group->loans, 1);
  return found;
}

bool weft__admit_guest(weft_group *group) {
  const int surplus = weft__take_place(group);
  if (!surplus || !weft__limits_threads(group)) return true;
  if (surplus + WEFT__LOAD(&group->loans, SEQ_CST) <= 1) return true;  // pairs with a new loan
  weft__leave_place(group);
  return false;
}

void weft__lend(struct weft__worker *worker) {
  weft__search_begin(worker->group);
  weft__search_give_up(worker->group);
}

void weft__reclaim(struct weft__worker *worker) {
  weft__take_place(worker->group);
  WEFT__SUB(&worker->group->loans, 1);
  if (!worker->is_guest) WEFT__ADD(&worker->group->unneeded, 1);
}
