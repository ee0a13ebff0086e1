// A loop's chunks are cut into a range for each worker. A thread takes pieces from the front of its
// home range, which is the same every time, so its data stays in its cache. Then it takes the
// ranges that nobody has come for, and last the far ends of the others.
//
// With an automatic grain a chunk is one index, and each thread sizes its pieces by timing them.
// Nothing is remembered from one loop to the next.
#include "runtime/forks.h"
#include "runtime/group.h"
#include "runtime/loop.h"
#include "runtime/preempt.h"

// Long enough to hide the cost of taking and timing it, and short enough for urgent work to wait.
#define PIECE_TIME (16 * WEFT_MICROSECOND)
// A piece that is shorter than this is mostly overhead.
#define SHORT_PIECE WEFT_MICROSECOND
#define MAX_GROWTH 16.0

enum {
  MAX_RANGES = 256,
  // Threads end within a piece of each other, which this makes a few percent of an uneven loop.
  PIECES_PER_RANGE = 32,
  // Even short pieces are no larger than this share of the loop, since later indices may cost more.
  MIN_PIECES = 8,
  // With an automatic grain, more than one, so that bodies which wait do not idle their workers.
  RUNNERS_PER_WORKER = 8,
  // Ranges that are long enough begin at a multiple of this, which suits vectors and cache lines.
  ALIGNMENT = 16,
};

struct range {
  alignas(WEFT__LINE / 2) uint32_t lock;
  uint32_t use;  // by the thread that takes from its front
  size_t begin, end;
};

enum { UNUSED, HOME, ADOPTED };

struct loop {
  struct weft__loop base;
  weft_range_fn body;
  size_t grain;
  struct weft__slot *slot;
  struct range *ranges;
  size_t range_count;
  size_t first_step;
  size_t max_step;        // zero if pieces are not timed
  size_t max_short_step;  // for pieces shorter than SHORT_PIECE
};

// One thread's way through the loop. A piece ends at a multiple of `step`, a power of two.
struct runner {
  struct loop *loop;
  size_t step;
  int64_t timed_at;
  size_t last_size;
  weft_duration last_time;
};

static size_t min(size_t a, size_t b) {
  return a < b ? a : b;
}

static size_t max(size_t a, size_t b) {
  return a < b ? b : a;
}

// The largest power of two that is no larger, or one.
static size_t power_below(size_t value) {
  return (size_t)1 << (63 - __builtin_clzl(value | 1));
}

// Whether the larger of the last two pieces cost clearly less for each index: each call of the body
// then has a cost of its own, which only larger pieces can hide.
static bool amortizes(const struct runner *runner, size_t size, weft_duration time) {
  const double now = (double)time * (double)runner->last_size;
  const double before = (double)runner->last_time * (double)size;
  const double margin = 1.125;
  if (size == runner->last_size) return false;
  return size > runner->last_size ? before > margin * now : now > margin * before;
}

// The step that would take about `target`, going by a piece of `size` that took `time`.
static size_t fit(size_t size, weft_duration time, weft_duration target) {
  const double growth = (double)target / (double)time;
  const double step = (double)size * (growth < MAX_GROWTH ? growth : MAX_GROWTH);
  return power_below(step < (double)(SIZE_MAX / 2) ? (size_t)step : SIZE_MAX / 2);
}

static void resize(struct runner *runner, size_t size) {
  const struct loop *loop = runner->loop;
  const int64_t now = weft__now();
  const weft_duration time = now - runner->timed_at + 1;
  const size_t rounded = power_below(size + size / 2);
  size_t step = max(runner->step, fit(rounded, time, 2 * PIECE_TIME));
  if (time >= PIECE_TIME) {
    step = size == 1 || amortizes(runner, size, time) ? 2 * rounded : rounded / 2;
  }
  const size_t short_step = min(fit(rounded, time, SHORT_PIECE), loop->max_short_step);
  *runner =
      (struct runner){runner->loop, min(step, max(loop->max_step, short_step)), now, size, time};
}

static bool is_empty(const struct range *range) {
  return WEFT__LOAD(&range->begin, RELAXED) >= WEFT__LOAD(&range->end, RELAXED);
}

static bool take_piece(struct range *range, bool from_front, size_t step, size_t *first,
                       size_t *end) {
  if (is_empty(range)) return false;
  weft__spin_lock(&range->lock);
  *first = range->begin;
  *end = range->end;
  if (from_front) {
    *end = *first + min(step - (*first & (step - 1)), *end - *first);
    WEFT__STORE(&range->begin, *end, RELAXED);
  } else {
    *first = *end - min(((*end - 1) & (step - 1)) + 1, *end - *first);
    WEFT__STORE(&range->end, *first, RELAXED);
  }
  weft__spin_unlock(&range->lock);
  return *first < *end;
}

// Returns whether the thread is to leave the loop to the others, for more urgent work.
static bool makes_way(weft_task *task, const struct loop *loop) {
  struct weft__fiber *fiber = weft__fiber_of(task);
  if (!weft__forks_answer(task) || !weft__is_outranked(fiber->worker)) return false;
  // It can come back only if the loop is still open to thieves, and has room.
  if (fiber->parent == loop->slot && !fiber->joiner && !loop->base.options.max_concurrency &&
      !WEFT__LOAD(&loop->slot->taken, RELAXED)) {
    return true;
  }
  weft__step_aside(fiber->worker);
  return false;
}

enum outcome { RANGE_DONE, LOOP_FAILED, LEFT };

static enum outcome run_range(weft_task *task, struct runner *runner, struct range *range,
                              bool from_front) {
  struct loop *loop = runner->loop;
  for (size_t first, end; take_piece(range, from_front, runner->step, &first, &end);) {
    if (!weft__loop_call(task, &loop->base, loop->body, loop->base.arg, loop->grain, first, end)) {
      return LOOP_FAILED;
    }
    if (loop->max_step) resize(runner, end - first);
    if (WEFT__RARELY(WEFT__LOAD(&weft__fiber_of(task)->signal, RELAXED)) && makes_way(task, loop)) {
      return LEFT;
    }
  }
  return RANGE_DONE;
}

static uint32_t try_use(struct range *range, uint32_t use) {
  uint32_t before = WEFT__LOAD(&range->use, RELAXED);
  if (before == UNUSED) WEFT__CAS(&range->use, &before, use);
  return before;
}

static void run_from(weft_task *task, struct loop *loop, size_t home, bool has_home) {
  struct runner runner = {loop, loop->first_step, loop->max_step ? weft__now() : 0, 0, 0};
  enum outcome outcome =
      has_home ? run_range(task, &runner, &loop->ranges[home], true) : RANGE_DONE;
  for (size_t i = 0, index = home; i < 2 * loop->range_count && outcome == RANGE_DONE; i++) {
    if (++index == loop->range_count) index = 0;
    struct range *range = &loop->ranges[index];
    const bool adopts = i < loop->range_count;
    if (adopts && try_use(range, ADOPTED) != UNUSED) continue;
    outcome = run_range(task, &runner, range, adopts);
  }
  if (outcome != LEFT) WEFT__STORE(&loop->slot->exhausted, true, RELAXED);
}

// A worker whose home is another's too moves to a free one for good, so homes soon differ.
static weft_status help(weft_task *task, void *arg) {
  struct loop *loop = arg;
  struct weft__worker *worker = weft__worker_of(task);
  const size_t count = loop->range_count;
  size_t home = (size_t)worker->home % count;
  uint32_t use = try_use(&loop->ranges[home], HOME);
  for (size_t i = 1; i < count && use == HOME; i++) {
    home = (home + 1) % count;
    use = try_use(&loop->ranges[home], HOME);
    if (use != HOME && count == (size_t)worker->group->worker_count) worker->home = (int)home;
  }
  run_from(task, loop, home, use == UNUSED);
  return WEFT_OK;
}

static void cut(struct loop *loop, size_t chunks) {
  const size_t count = loop->range_count, size = chunks / count, longer = chunks % count;
  const size_t mask = size >= (size_t)ALIGNMENT * ALIGNMENT ? ALIGNMENT - 1 : 0;
  for (size_t i = 0, begin = 0; i < count; i++) {
    const size_t end = i + 1 == count ? chunks : ((i + 1) * size + min(i + 1, longer)) & ~mask;
    loop->ranges[i] = (struct range){.use = i ? UNUSED : HOME, .begin = begin, .end = end};
    begin = end;
  }
}

static weft_status run(weft_task *task, void *arg) {
  struct loop *loop = arg;
  const weft_loop_options *options = &loop->base.options;
  const size_t workers = (size_t)weft_task_group(task)->worker_count;
  const size_t chunks =
      options->grain ? weft__divide_up(loop->base.count, options->grain) : loop->base.count;
  size_t runners = options->grain ? INT32_MAX / WEFT__RUNNER : RUNNERS_PER_WORKER * (workers + 1);
  if (options->max_concurrency) runners = min((size_t)options->max_concurrency, runners);
  runners = min(runners, chunks);

  loop->grain = options->grain ? options->grain : 1;
  loop->slot = weft__slot_of(task);
  loop->range_count = min(min(runners, max(workers, 1)), MAX_RANGES);
  loop->first_step = 1;
  const size_t fine_step = power_below(chunks / loop->range_count / PIECES_PER_RANGE);
  // The debug scheduler has no workers, and its schedules must not depend on the clock.
  if (!options->grain && !workers) loop->first_step = fine_step;
  if (!options->grain && workers) loop->max_step = fine_step;
  loop->max_short_step = power_below(chunks / MIN_PIECES);

  struct range ranges[loop->range_count];
  loop->ranges = ranges;
  cut(loop, chunks);
  run_from(weft__loop_open(task, &loop->base, help, (uint32_t)runners), loop, 0, true);
  weft_status status = weft__loop_join(task, &loop->base);
  loop->ranges = NULL;
  return status;
}

weft_status weft_for(weft_task *task, size_t count, weft_range_fn body, void *arg,
                     const weft_loop_options *options) {
  if (!body) return WEFT__ERROR(WEFT_INVALID, "a loop's body is NULL");
  struct loop loop = {.base = {.count = count, .arg = arg}, .body = body};
  return weft__loop_start(task, &loop.base, options, run);
}
