// A reduction is a balanced binary tree of forks over its chunks. The tree depends on nothing but
// the count and the grain, so values always combine in one order.
#include <string.h>
#include <weft/fork.h>

#include "runtime/loop.h"

// Automatic chunks: few enough to be cheap, but always enough to share.
enum { GRAIN = 1024, MIN_CHUNKS = 64, MAX_CHUNKS = 16384 };

struct reduction {
  struct weft__loop base;
  const weft_reducer *reducer;
  void *result;
  size_t grain;
  int spare_tokens;  // under a cap: how many more branches may run side by side
};

// A branch itself does not fail, which would release the leases of its folds that succeeded.
struct branch {
  struct reduction *reduction;
  size_t first, end;  // chunks
  void *value;
  uint32_t *token_back;  // under a cap: shared with the sibling
};

// Declares room for one value.
#define VALUE(name, reducer) max_align_t name[((reducer)->size - 1) / sizeof(max_align_t) + 1]

static weft_status fold(weft_task *task, void *arg, size_t begin, size_t end) {
  const struct branch *leaf = arg;
  const weft_reducer *reducer = leaf->reduction->reducer;
  memcpy(leaf->value, reducer->identity, reducer->size);
  return reducer->fold(task, leaf->reduction->base.arg, begin, end, leaf->value);
}

static bool take_token(struct reduction *reduction) {
  int spare = WEFT__LOAD(&reduction->spare_tokens, RELAXED);
  while (spare > 0) {
    if (WEFT__CAS(&reduction->spare_tokens, &spare, spare - 1)) return true;  // pairs with the add
  }
  return false;
}

static weft_status run_branch(weft_task *task, void *arg);

// Two siblings hold two tokens. The first to end gives one back, and the parent keeps the other.
static weft_status run_with_token(weft_task *task, void *arg) {
  struct branch *branch = arg;
  run_branch(task, branch);
  if (!WEFT__SWAP(branch->token_back, 1)) WEFT__ADD(&branch->reduction->spare_tokens, 1);
  return WEFT_OK;
}

// Only a hook can make this fail.
static weft_status run_both(weft_task *task, struct branch *left, struct branch *right) {
  if (!left->reduction->base.options.max_concurrency) {
    return weft_fork_join(task, run_branch, left, run_branch, right);
  }
  if (take_token(left->reduction)) {
    return weft_fork_join(task, run_with_token, left, run_with_token, right);
  }
  run_branch(task, left);
  return run_branch(task, right);
}

static weft_status run_branch(weft_task *task, void *arg) {
  struct branch *branch = arg;
  struct reduction *reduction = branch->reduction;
  struct weft__loop *loop = &reduction->base;
  if (branch->end - branch->first == 1) {
    weft__loop_call(task, loop, fold, branch, reduction->grain, branch->first, branch->end);
    return WEFT_OK;
  }
  if (weft__loop_error(loop)) return WEFT_OK;
  size_t middle = branch->first + (branch->end - branch->first) / 2;
  uint32_t token_back = 0;
  VALUE(value, reduction->reducer);
  struct branch left = {reduction, branch->first, middle, branch->value, &token_back};
  struct branch right = {reduction, middle, branch->end, value, &token_back};
  weft_status status = run_both(task, &left, &right), none = WEFT_OK;
  if (status) WEFT__CAS(&loop->error, &none, status);
  if (!weft__loop_error(loop)) reduction->reducer->combine(loop->arg, left.value, right.value);
  return WEFT_OK;
}

static size_t grain_of(const struct weft__loop *loop) {
  if (loop->options.grain) return loop->options.grain;
  size_t chunks = loop->count / GRAIN;
  if (chunks < MIN_CHUNKS) chunks = MIN_CHUNKS;
  return weft__divide_up(loop->count, chunks < MAX_CHUNKS ? chunks : MAX_CHUNKS);
}

// The loop's own slot takes no runners. It gives the forks inside it their modes and a head start.
static weft_status run(weft_task *task, void *arg) {
  struct reduction *reduction = arg;
  struct weft__loop *loop = &reduction->base;
  reduction->grain = grain_of(loop);
  reduction->spare_tokens = loop->options.max_concurrency - 1;
  VALUE(value, reduction->reducer);  // not `result`, which may be the identity
  struct branch root = {reduction, 0, weft__divide_up(loop->count, reduction->grain), value, NULL};
  run_branch(weft__loop_open(task, loop, NULL, 1), &root);
  WEFT_TRY(weft__loop_join(task, loop));
  memcpy(reduction->result, value, reduction->reducer->size);
  return WEFT_OK;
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
  struct reduction reduction = {{.count = count, .arg = arg}, reducer, result, 0, 0};
  WEFT_TRY(weft__loop_start(task, &reduction.base, options, run));
  if (count == 0) memmove(result, reducer->identity, reducer->size);
  return WEFT_OK;
}
