// Branches are forked jobs in a scope of their own, which the first to fail cancels. Unlike spawned
// tasks they all start even then, so each one's handlers get their turn.
#include <stdlib.h>
#include <weft/fork.h>
#include <weft/task.h>

#include "runtime/flow/run.h"

struct when_all {
  struct weft__step step;
  size_t count;
  weft_flow *branches[];
};

struct fan {
  const struct when_all *step;
  weft_status first_error;  // read after the join
  struct weft__run runs[];
};

static weft_status run_branch(weft_task *task, void *arg, size_t index) {
  struct fan *fan = arg;
  struct weft__run *run = &fan->runs[index];
  run->task = task;
  const uint64_t mark = weft__run_mark(run);
  weft__run_flow(run, fan->step->branches[index]);
  if (!weft__run_close(run)) return WEFT_OK;
  weft_status none = WEFT_OK;
  if (!weft__is_stop(run->outcome)) WEFT__CAS(&fan->first_error, &none, run->outcome);
  weft_cancel(task);
  weft__run_release_if_failed(run, mark, run->outcome);
  return WEFT_OK;
}

static weft_status fork_branches(weft_task *task, void *arg) {
  struct fan *fan = arg;
  return weft_fork_each(task, fan->step->count, run_branch, fan);
}

static weft_status append_values(struct weft__run *run, const struct weft__run *branch) {
  WEFT_TRY(branch->outcome);
  if (run->values.count + branch->values.count > WEFT_MAX_VALUES)
    return weft_fail(WEFT_FULL, 0, "a when_all's branches give more than WEFT_MAX_VALUES values");
  for (size_t i = 0; i < branch->values.count; i++) {
    run->promised[run->values.count] = branch->promised[i];
    run->values.at[run->values.count++] = branch->values.at[i];
  }
  return WEFT_OK;
}

static weft_status join(struct weft__run *run, struct fan *fan) {
  const size_t count = fan->step->count;
  // A branch forgets its parent when it has followed the parent's work, or waited for it. Work that
  // failed stays, for the sake of its error.
  for (size_t i = 0; i < count; i++)
    if (!fan->runs[i].parent && fan->runs[i].latest && !fan->runs[i].outcome)
      weft__run_supersede(run);
  weft_status outcome = WEFT_OK;
  for (size_t i = 0; i < count; i++) {
    weft__run_join(run, &fan->runs[i]);
    outcome = weft__worse(outcome, fan->runs[i].outcome);
  }
  for (size_t i = 0; i < count && !outcome; i++) outcome = append_values(run, &fan->runs[i]);
  return weft__worse(WEFT__LOAD(&fan->first_error, RELAXED), outcome);
}

static weft_status run_when_all(struct weft__run *run, const struct weft__step *step) {
  const struct when_all *all = (const struct when_all *)step;
  WEFT_TRY(weft__run_close(run));
  WEFT_TRY(weft_move(run->task, run->place.group));
  if (all->count > 1) WEFT_TRY(weft__run_merge(run));
  struct fan *fan = malloc(sizeof *fan + all->count * sizeof *fan->runs);
  if (!fan) return &weft__flow_no_memory;
  fan->step = all;
  fan->first_error = WEFT_OK;
  for (size_t i = 0; i < all->count; i++) weft__run_fork(run, &fan->runs[i]);
  const weft_status scope = weft__run_scope(run, fork_branches, fan);
  const weft_status outcome = join(run, fan);
  free(fan);
  return weft__worse(outcome, scope);
}

static void destroy(struct weft__step *step) {
  const struct when_all *all = (const struct when_all *)step;
  for (size_t i = 0; i < all->count; i++) weft_flow_drop(all->branches[i]);
}

weft_flow *weft_flow_when_all(weft_flow *const *branches, size_t count) {
  if (count && !branches) return weft__flow_refuse(NULL, "a when_all's array is NULL");
  weft_status error = WEFT_OK;
  int depth = 0;
  for (size_t i = 0; i < count && !error; i++) {
    error = weft__flow_error(branches[i]);
    if (!error && branches[i]->depth > depth) depth = branches[i]->depth;
  }
  struct when_all *all = error ? NULL : malloc(sizeof *all + count * sizeof *all->branches);
  if (!all) {
    for (size_t i = 0; i < count; i++) weft_flow_drop(branches[i]);
    return weft__flow_spoil(NULL, error ? error : &weft__flow_no_memory);
  }
  *all = (struct when_all){{.run = run_when_all, .destroy = destroy}, count};
  for (size_t i = 0; i < count; i++) all->branches[i] = branches[i];
  return weft__flow_deepen(weft__flow_adopt(weft__flow_create(), &all->step), depth);
}
