// A reduction combines its chunks as a balanced binary tree, which depends on nothing but the count
// and the grain. Threads share out the subtrees at one depth as a loop's units, and the caller then
// combines those.
#include <stdlib.h>
#include <string.h>
#include <weft/fork.h>

#include "runtime/algorithm/piece_size.h"
#include "runtime/algorithm/ranges.h"
#include "runtime/scheduler/group.h"
#include "runtime/task/join.h"

enum {
  // Automatic chunks: few enough to be cheap, but always enough to share.
  GRAIN = 1024,
  MIN_CHUNKS = 64,
  MAX_CHUNKS = 16384,
  // A unit of more of them forks, which lets idle workers in.
  MAX_SERIAL_CHUNKS = 4,
  UNITS_PER_WORKER = 16,
  // The units' values are in the caller's frame if they fit.
  FRAME_BYTES = 4096,
};

struct reduction {
  struct weft__loop loop;
  const weft_reducer *reducer;
  void *result;
  size_t grain;
  size_t chunks;
  char *values;  // one for each unit
};

// A branch itself does not fail, which would release the leases of its folds that succeeded.
struct branch {
  struct reduction *reduction;
  size_t first, end;  // chunks
  void *value;
};

// The room for one value, in max_align_t.
static size_t count_words(const weft_reducer *reducer) {
  return weft__divide_up(reducer->size, sizeof(max_align_t));
}

static size_t stride_of(const weft_reducer *reducer) {
  return weft__divide_up(reducer->size, alignof(max_align_t)) * alignof(max_align_t);
}

static void *value_of(const struct reduction *reduction, size_t unit) {
  return reduction->values + unit * stride_of(reduction->reducer);
}

static size_t middle_of(const struct branch *branch) {
  return branch->first + (branch->end - branch->first) / 2;
}

static weft_status fold(weft_task *task, void *arg, size_t begin, size_t end) {
  const struct branch *leaf = arg;
  const weft_reducer *reducer = leaf->reduction->reducer;
  memcpy(leaf->value, reducer->identity, reducer->size);
  return reducer->fold(task, leaf->reduction->loop.arg, begin, end, leaf->value);
}

static weft_status run_branch(weft_task *task, void *arg) {
  struct branch *branch = arg;
  struct reduction *reduction = branch->reduction;
  struct weft__loop *loop = &reduction->loop;
  const size_t chunks = branch->end - branch->first;
  if (chunks == 1) {
    if (WEFT__LOAD(&weft__worker_of(task)->requests, RELAXED) & WEFT__YIELD) weft__make_way(task);
    weft__loop_call(task, loop, fold, branch, reduction->grain, branch->first, branch->end);
    return WEFT_OK;
  }
  if (weft__loop_error(loop)) return WEFT_OK;
  max_align_t value[count_words(reduction->reducer)];
  struct branch left = {reduction, branch->first, middle_of(branch), branch->value};
  struct branch right = {reduction, left.end, branch->end, value};
  const size_t cap = (size_t)loop->options.max_concurrency;
  if ((cap && cap < reduction->chunks) || (!loop->options.grain && chunks <= MAX_SERIAL_CHUNKS)) {
    run_branch(task, &left);
    run_branch(task, &right);
  } else {
    weft__loop_fail(loop, weft_fork_join(task, run_branch, &left, run_branch, &right));
  }
  if (!weft__loop_error(loop)) reduction->reducer->combine(loop->arg, left.value, right.value);
  return WEFT_OK;
}

// A unit's bits say which way to go from the root. Its value is made where no other thread writes.
static void run_units(weft_task *task, struct weft__loop *loop, size_t first, size_t end) {
  struct reduction *reduction = WEFT__CONTAINER(loop, struct reduction, loop);
  max_align_t value[count_words(reduction->reducer)];
  for (size_t unit = first; unit < end && !weft__loop_error(loop); unit++) {
    struct branch branch = {reduction, 0, reduction->chunks, value};
    for (size_t bit = loop->units / 2; bit; bit /= 2) {
      *(unit & bit ? &branch.first : &branch.end) = middle_of(&branch);
    }
    run_branch(task, &branch);
    memcpy(value_of(reduction, unit), value, reduction->reducer->size);
  }
}

static void combine_units(const struct reduction *reduction) {
  const size_t units = reduction->loop.units;
  for (size_t width = 1; width < units; width *= 2) {
    for (size_t unit = 0; unit < units; unit += 2 * width) {
      reduction->reducer->combine(reduction->loop.arg, value_of(reduction, unit),
                                  value_of(reduction, unit + width));
    }
  }
  memcpy(reduction->result, reduction->values, reduction->reducer->size);
}

static size_t grain_of(const struct weft__loop *loop) {
  if (loop->options.grain) return loop->options.grain;
  const size_t chunks = weft__smaller(weft__larger(loop->count / GRAIN, MIN_CHUNKS), MAX_CHUNKS);
  return weft__divide_up(loop->count, chunks);
}

static weft_status run(weft_task *task, void *arg) {
  struct reduction *reduction = arg;
  struct weft__loop *loop = &reduction->loop;
  reduction->grain = grain_of(loop);
  reduction->chunks = weft__divide_up(loop->count, reduction->grain);
  const size_t wanted = UNITS_PER_WORKER * (size_t)weft_task_group(task)->worker_count;
  loop->units =
      weft__power_below(weft__smaller(reduction->chunks, weft__larger(wanted, MIN_CHUNKS)));
  loop->run_units = run_units;

  max_align_t in_frame[FRAME_BYTES / sizeof(max_align_t)];
  const size_t bytes = loop->units * stride_of(reduction->reducer);
  void *allocated = bytes > sizeof in_frame ? malloc(bytes) : NULL;
  if (bytes > sizeof in_frame && !allocated) return &weft__no_memory;
  reduction->values = allocated ? allocated : in_frame;
  weft_status status = weft__ranges_run(task, loop);
  if (!status) combine_units(reduction);
  reduction->values = NULL;
  free(allocated);
  return status;
}

weft_status weft_reduce(weft_task *task, size_t count, const weft_reducer *reducer, void *arg,
                        const weft_loop_options *options, void *result) {
  if (!reducer || !reducer->identity || !reducer->fold || !reducer->combine) {
    return WEFT__ERROR(WEFT_INVALID, "a reducer needs an identity, a fold and a combine");
  }
  if (reducer->size == 0 || reducer->size > WEFT_MAX_REDUCE_SIZE) {
    return weft_fail(WEFT_INVALID, 0, "a reducer's size must be from 1 to %d bytes, but is %zu",
                     WEFT_MAX_REDUCE_SIZE, reducer->size);
  }
  if (!result) return WEFT__ERROR(WEFT_INVALID, "a reduction's result is NULL");
  struct reduction reduction = {.loop = {.count = count, .arg = arg}, reducer, result, 0, 0, NULL};
  WEFT_TRY(weft__loop_start(task, &reduction.loop, options, run));
  if (count == 0) memmove(result, reducer->identity, reducer->size);
  return WEFT_OK;
}
