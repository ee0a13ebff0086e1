// A loop is a balanced binary tree over its chunks. The top of the tree forks, and each subtree
// of at most `piece` chunks runs on one worker. Timing chooses `piece` but never the tree, so a
// reduction always combines in one order.
//
// A shared loop with no order to keep and no grain is dealt instead: the tree's leaves are runners,
// which each take pieces from one counter until none is left. Then no join has to wait before the
// end, so a guest keeps its thread at work instead of parking and waking a worker in its place.
#include <string.h>
#include <weft/fork.h>
#include <weft/loop.h>
#include <weft/submit.h>

#include "runtime/forks.h"
#include "runtime/group.h"
#include "runtime/loop_cost.h"

// Sharing a loop costs steals, a join and the data's move between caches: about this much in all.
#define WORTH_SHARING (8 * WEFT_MICROSECOND)
// A loop recorded as up to this long may yet be short.
#define WORTH_PROBING (4 * WORTH_SHARING)
// What reading the clock and a few cache misses may add to a probe.
#define PROBE_NOISE (WEFT_MICROSECOND / 2)
// A shorter piece is not worth a steal.
#define MIN_PIECE (4 * WEFT_MICROSECOND)

enum {
  // Workers end within a piece of each other, which this makes a few percent of an uneven loop.
  PIECES_PER_WORKER = 64,
  // Without a probe, the loop may be far longer than its record says.
  MIN_PIECES_PER_WORKER = 2,
  // More than one, so that a body which waits does not idle its worker.
  RUNNERS_PER_WORKER = 4,
  // Moving data between caches can make a shared loop measure this many times its cost, which
  // would then be the reason to share it again.
  INFLATION = 4,
  // A loop that was short last time first runs one part in this many alone, to see if it still is.
  PROBE_PARTS = 16,
  // A reduction's automatic chunks: few enough to be cheap, but always enough to share.
  REDUCE_GRAIN = 1024,
  MIN_REDUCE_CHUNKS = 64,
  MAX_REDUCE_CHUNKS = 16384,
};

// The indices from `begin` on, in `pieces` pieces of `size`.
struct deal {
  size_t begin, size, pieces;
  alignas(WEFT__LINE) size_t taken;
};

struct loop {
  weft_range_fn body;           // either this,
  const weft_reducer *reducer;  // or this and `result`
  void *result;
  void *arg;
  size_t count;
  weft_loop_options options;

  size_t grain;   // indices in a chunk
  size_t piece;   // the most chunks that run without a fork
  size_t probed;  // the chunks below this one have run already
  bool timed;
  struct deal *deal;  // if there is one, branches count runners rather than chunks

  weft_status error;  // the first
  int spare_tokens;   // under a cap: how many more branches may run side by side
};

struct branch {
  struct loop *loop;
  size_t first, end;  // chunks
  void *value;
  weft_duration spent;   // in the body, on all workers
  uint32_t *token_back;  // under a cap: shared with the sibling
};

// Declares room for one of the loop's values.
#define VALUE(name, loop) \
  max_align_t name[(loop)->reducer ? ((loop)->reducer->size - 1) / sizeof(max_align_t) + 1 : 1]

static size_t divide_up(size_t total, size_t parts) {
  return total / parts + (total % parts != 0);
}

static size_t clamp(size_t value, size_t low, size_t high) {
  if (value < low) return low;
  return value < high ? value : high;
}

static weft_status call_body(weft_task *task, struct loop *loop, size_t first, size_t last,
                             void *value) {
  WEFT_TRY(WEFT__LOAD(&loop->error, ACQUIRE));  // pairs with the exchange below
  size_t begin = first * loop->grain, end = last * loop->grain;
  end += loop->count - end < loop->grain ? loop->count - end : loop->grain;
  const struct weft__forks *home = weft__forks_of(task);
  weft_status status = weft_cancelled(task), none = WEFT_OK;
  if (!status && loop->reducer) {
    memcpy(value, loop->reducer->identity, loop->reducer->size);
    status = loop->reducer->fold(task, loop->arg, begin, end, value);
  } else if (!status) {
    status = loop->body(task, loop->arg, begin, end);
  }
  if (status && !WEFT__CAS(&loop->error, &none, status)) status = none;
  return weft__come_home(task, home, status);
}

static weft_status run_piece(weft_task *task, struct loop *loop, size_t first, size_t end,
                             void *value) {
  if (end <= loop->probed) return WEFT_OK;
  if (end - first == 1 || (!loop->reducer && !loop->options.grain)) {
    return call_body(task, loop, first < loop->probed ? loop->probed : first, end - 1, value);
  }
  size_t middle = first + (end - first) / 2;
  VALUE(right, loop);
  WEFT_TRY(run_piece(task, loop, first, middle, value));
  WEFT_TRY(run_piece(task, loop, middle, end, right));
  if (loop->reducer) loop->reducer->combine(loop->arg, value, right);
  return WEFT_OK;
}

static weft_status run_dealt(weft_task *task, const struct branch *runner) {
  struct loop *loop = runner->loop;
  struct deal *deal = loop->deal;
  for (size_t piece; (piece = WEFT__ADD(&deal->taken, 1)) < deal->pieces;) {
    // A runner makes no forks, at which it would answer a thief.
    if (weft__is_signalled(weft__forks_of(task))) weft__forks_publish(weft__worker_of(task));
    size_t first = deal->begin + piece * deal->size;
    size_t last = piece + 1 < deal->pieces ? first + deal->size - 1 : loop->count - 1;
    WEFT_TRY(call_body(task, loop, first, last, runner->value));
  }
  return WEFT_OK;
}

static bool has_work(const struct branch *branch) {
  const struct deal *deal = branch->loop->deal;
  return deal ? WEFT__LOAD(&deal->taken, RELAXED) < deal->pieces
              : branch->end > branch->loop->probed;
}

static weft_status run_leaf(weft_task *task, struct branch *leaf) {
  int64_t began = leaf->loop->timed ? weft__now() : 0;
  WEFT_TRY(leaf->loop->deal ? run_dealt(task, leaf)
                            : run_piece(task, leaf->loop, leaf->first, leaf->end, leaf->value));
  if (leaf->loop->timed) leaf->spent = weft__now() - began;
  return WEFT_OK;
}

static bool take_token(struct loop *loop) {
  int spare = WEFT__LOAD(&loop->spare_tokens, RELAXED);
  while (spare > 0) {
    if (WEFT__CAS(&loop->spare_tokens, &spare, spare - 1)) return true;  // pairs with the add
  }
  return false;
}

static weft_status run_branch(weft_task *task, void *arg);

// Two siblings hold two tokens. The first to end gives one back, and the parent keeps the other.
static weft_status run_with_token(weft_task *task, void *arg) {
  struct branch *branch = arg;
  weft_status status = run_branch(task, branch);
  if (!WEFT__SWAP(branch->token_back, 1)) WEFT__ADD(&branch->loop->spare_tokens, 1);
  return status;
}

static weft_status run_both(weft_task *task, struct branch *left, struct branch *right) {
  if (!left->loop->options.max_concurrency) {
    return weft_fork_join(task, run_branch, left, run_branch, right);
  }
  if (take_token(left->loop)) {
    return weft_fork_join(task, run_with_token, left, run_with_token, right);
  }
  WEFT_TRY(run_branch(task, left));
  return run_branch(task, right);
}

static weft_status run_branch(weft_task *task, void *arg) {
  struct branch *branch = arg;
  struct loop *loop = branch->loop;
  if (!has_work(branch)) return WEFT_OK;
  if (branch->end - branch->first <= loop->piece) return run_leaf(task, branch);
  size_t middle = branch->first + (branch->end - branch->first) / 2;
  uint32_t token_back = 0;
  VALUE(value, loop);
  struct branch left = {loop, branch->first, middle, branch->value, 0, &token_back};
  struct branch right = {loop, middle, branch->end, value, 0, &token_back};
  WEFT_TRY(run_both(task, &left, &right));
  if (loop->reducer) loop->reducer->combine(loop->arg, left.value, right.value);
  branch->spent = left.spent + right.spent;
  return WEFT_OK;
}

static weft_status share(weft_task *task, struct branch *root, weft_duration cost,
                         size_t min_pieces, size_t workers) {
  struct loop *loop = root->loop;
  size_t pieces = clamp((size_t)(cost / MIN_PIECE), min_pieces, workers * PIECES_PER_WORKER);
  struct deal deal = {.begin = loop->probed, .size = divide_up(root->end, pieces)};
  loop->timed = true;
  loop->piece = deal.size;
  if (!loop->reducer) {
    deal.pieces = divide_up(loop->count - deal.begin, deal.size);
    loop->deal = &deal;
    loop->piece = 1;
    root->end = clamp(deal.pieces, 1, workers * RUNNERS_PER_WORKER);
  }
  weft_status status = run_branch(task, root);
  loop->deal = NULL;
  root->spent /= INFLATION;
  return status;
}

// The probe is the tree's leftmost subtree, so its value belongs in the root's.
static weft_status probe_and_run(weft_task *task, struct branch *root, weft_duration cost,
                                 size_t workers) {
  struct loop *loop = root->loop;
  int64_t began = weft__now();
  WEFT_TRY(run_piece(task, loop, 0, root->end / PROBE_PARTS, root->value));
  loop->probed = root->end / PROBE_PARTS;
  weft_duration probe = weft__now() - began;
  if (cost < (probe - PROBE_NOISE) * PROBE_PARTS) cost = (probe - PROBE_NOISE) * PROBE_PARTS;
  if (cost < WORTH_SHARING) {
    WEFT_TRY(run_piece(task, loop, 0, root->end, root->value));
    root->spent = weft__now() - began;
  } else {
    WEFT_TRY(share(task, root, cost, 1, workers));
    root->spent += probe;
  }
  return WEFT_OK;
}

// Sizes the pieces from what the body cost last time, runs them, and records what it cost now.
static weft_status run_timed(weft_task *task, struct branch *root, size_t workers) {
  const struct loop *loop = root->loop;
  weft_group *group = weft__worker_of(task)->group;
  uintptr_t body = loop->reducer ? (uintptr_t)loop->reducer->fold : (uintptr_t)loop->body;
  weft_duration cost = weft__loop_cost(group, body, loop->count);
  WEFT_TRY(cost < WORTH_PROBING
               ? probe_and_run(task, root, cost, workers)
               : share(task, root, cost, workers * MIN_PIECES_PER_WORKER, workers));
  weft__loop_cost_record(group, body, loop->count, root->spent);
  return WEFT_OK;
}

static size_t grain_of(const struct loop *loop) {
  if (loop->options.grain) return loop->options.grain;
  if (!loop->reducer) return 1;
  return divide_up(loop->count,
                   clamp(loop->count / REDUCE_GRAIN, MIN_REDUCE_CHUNKS, MAX_REDUCE_CHUNKS));
}

static weft_status run_loop(weft_task *task, void *arg) {
  struct loop *loop = arg;
  VALUE(value, loop);  // not `result`, which may be the identity
  size_t chunks = loop->grain == 1 ? loop->count : divide_up(loop->count, loop->grain);
  struct branch root = {loop, 0, chunks, value, 0, NULL};
  size_t workers = (size_t)weft__worker_of(task)->group->worker_count;
  // The debug scheduler has no workers, and its schedules must not depend on the clock.
  if (!loop->options.grain && chunks >= PROBE_PARTS && workers > 0) {
    WEFT_TRY(run_timed(task, &root, workers));
  } else {
    loop->piece = loop->options.grain ? 1 : divide_up(chunks, PIECES_PER_WORKER);
    WEFT_TRY(run_branch(task, &root));
  }
  if (loop->reducer) memcpy(loop->result, value, loop->reducer->size);
  return WEFT_OK;
}

static weft_status start(weft_task *task, struct loop *loop, const weft_loop_options *options) {
  if (options) loop->options = *options;
  weft_group *group = loop->options.group;
  if (!task && !group) {
    return WEFT__ERROR(WEFT_INVALID, "a loop that is given no task must name a group");
  }
  if (loop->options.max_concurrency < 0) {
    return weft_fail(WEFT_INVALID, 0, "a loop's max_concurrency cannot be negative, but is %d",
                     loop->options.max_concurrency);
  }
  if (loop->count == 0) {
    if (loop->reducer) memmove(loop->result, loop->reducer->identity, loop->reducer->size);
    return WEFT_OK;
  }
  loop->grain = grain_of(loop);
  loop->spare_tokens = loop->options.max_concurrency - 1;
  if (!task) return weft_run(group->runtime, run_loop, loop, &(weft_options){.group = group});
  const struct weft__forks *home = weft__forks_of(task);
  weft_status status = group ? weft_move(task, group) : WEFT_OK;
  return weft__come_home(task, home, status ? status : run_loop(task, loop));
}

weft_status weft_for(weft_task *task, size_t count, weft_range_fn body, void *arg,
                     const weft_loop_options *options) {
  if (!body) return WEFT__ERROR(WEFT_INVALID, "a loop's body is NULL");
  return start(task, &(struct loop){.body = body, .arg = arg, .count = count}, options);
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
  struct loop loop = {.reducer = reducer, .result = result, .arg = arg, .count = count};
  return start(task, &loop, options);
}
