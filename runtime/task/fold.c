// The indices of a fold or weft_fork_each that have left their forker's loop.
#include <string.h>
#include <weft/fork.h>

#include "runtime/scheduler/forks.h"
#include "runtime/task/join.h"
#include "runtime/task/task.h"

struct fold {
  const struct weft__fold_type *type;
  size_t lowest_failed;
  alignas(max_align_t) unsigned char args[WEFT__JOB_BYTES];
};

struct span {
  struct fold *fold;
  size_t begin, end;
  weft_status status;
  alignas(max_align_t) unsigned char result[WEFT__JOB_BYTES];
};

static void run_index(weft_task *task, struct span *span) {
  struct fold *fold = span->fold;
  const struct weft__mark mark = weft__job_begin(task);
  span->status = fold->type->call(task, fold->args, span->begin, span->result);
  size_t failed = SIZE_MAX;
  while (span->status && span->begin < failed) {
    if (WEFT__CAS(&fold->lowest_failed, &failed, span->begin)) break;
  }
  weft__job_end(task, mark, span->status);
}

static void begin_span(struct span *span, struct fold *fold, size_t begin, size_t end) {
  span->fold = fold;
  span->begin = begin;
  span->end = end;
  span->status = WEFT_OK;
}

// Halving lets thieves share the indices out in a logarithmic number of steals. A span itself does
// not fail, which would release the leases of its indices that succeeded.
static weft_status run_span(weft_task *task, void *arg) {
  struct span *span = arg, right;
  struct fold *fold = span->fold;
  if (span->begin > WEFT__LOAD(&fold->lowest_failed, RELAXED)) return WEFT_OK;
  if (span->end - span->begin == 1) {
    run_index(task, span);
    return WEFT_OK;
  }
  begin_span(&right, fold, span->begin + (span->end - span->begin) / 2, span->end);
  span->end = right.begin;
  weft_status hooks = weft_fork_join(task, run_span, span, run_span, &right);
  if (WEFT__LOAD(&fold->lowest_failed, RELAXED) == SIZE_MAX) {
    fold->type->combine(fold->args, span->result, right.result);
  }
  if (!span->status) span->status = right.status ? right.status : hooks;
  return WEFT_OK;
}

// Leaves the result in the slot's data, which may be the task's own.
static weft_status run_from(weft_task *task, struct weft__slot *slot,
                            const struct weft__fold_type *type, size_t begin) {
  struct fold fold;
  fold.type = type;
  fold.lowest_failed = SIZE_MAX;
  memcpy(fold.args, slot->head.weft__data, sizeof fold.args);
  struct span span;
  begin_span(&span, &fold, begin, slot->head.weft__end);
  run_span(task, &span);
  memcpy(slot->head.weft__data, span.result, sizeof span.result);
  return span.status;
}

// The first to come, of the forker and the job, settles which indices are the job's.
static size_t settle_split(struct weft__slot *slot, size_t proposal) {
  size_t split = 0;
  return WEFT__CAS(&slot->split, &split, proposal + 1) ? proposal : split - 1;
}

weft_status weft__run_rest(weft_task *task, void *data, const struct weft__fold_type *type) {
  struct weft__slot *slot = WEFT__CONTAINER(data, struct weft__slot, head.weft__data);
  const size_t begin = settle_split(slot, WEFT__LOAD(&slot->head.weft__unclaimed, RELAXED));
  WEFT__STORE(&slot->status, run_from(task, slot, type, begin), RELAXED);
  return WEFT_OK;
}

bool weft__claim_slow(weft_task *task, size_t index) {
  struct weft__slot *slot = weft__slot_of(task);
  weft__end_left(task, WEFT_OK);
  const uint32_t flags = WEFT__LOAD(&task->weft__flags, ACQUIRE);  // as in weft__is_flagged
  if (flags & (WEFT__SEIZING | WEFT__PUBLIC) && weft__job_is_taken(slot)) {
    return settle_split(slot, index + 1) > index;
  }
  weft__after_push(&weft__slot_at(slot->fiber, slot->level + 1)->head);
  return true;
}

weft_status weft__join_rest_slow(weft_task *task, const struct weft__fold_type *type,
                                 weft_status left) {
  struct weft__slot *slot = weft__slot_of(task);
  weft_status status = left;
  const bool own = weft__join_popped(task, type->job, left, &status);
  const size_t begin = slot->split ? slot->split - 1 : task->weft__unclaimed;
  slot->split = 0;
  return own && !status ? run_from(task, slot, type, begin) : status;
}
