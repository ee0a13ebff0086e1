#include "runtime/algorithm/ranges.h"

#include <string.h>
#include <weft/fork.h>

#include "runtime/algorithm/piece_size.h"
#include "runtime/scheduler/forks.h"
#include "runtime/scheduler/invitation.h"
#include "runtime/scheduler/preempt.h"
#include "runtime/scheduler/sleep.h"
#include "runtime/task/join.h"

// Inviting workers and hearing from them takes about this long, so a shorter loop runs alone.
#define WORTH_SHARING (4 * WEFT_MICROSECOND)
// Until it is this old, a loop is left to its invited workers, and each of them to its own range.
// Stealing from a younger one moves more data between caches than it saves time.
#define YOUTH (12 * WEFT_MICROSECOND)
// How long the caller, done with its own range, waits for those before it takes from theirs.
#define GRACE (3 * WEFT_MICROSECOND)
// A piece says something about the loop if it is this long or this large.
#define TELLING_TIME (2 * WEFT_MICROSECOND / 5)
enum { TELLING_SIZE = 128 };
// How much the times of two equal pieces differ.
#define JITTER (WEFT_MICROSECOND / 20)

enum {
  MAX_RANGES = 256,
  // With an automatic grain, more than one, so that bodies which wait do not idle their workers.
  RUNNERS_PER_WORKER = 8,
  // Ranges that are long enough begin at a multiple of this, which suits vectors and cache lines.
  ALIGNMENT = 16,
};

struct range {
  alignas(WEFT__LINE) uint32_t lock;
  uint32_t use;  // by the thread that takes from its front
  size_t begin, end;
};

enum { UNUSED, HOME, ADOPTED };

// In the caller's frame. Helpers only read it.
struct team {
  struct weft__loop *loop;
  struct weft__slot *slot;
  struct range *ranges;
  size_t range_count;  // one until the caller cuts the loop
  size_t cut_count;    // what it is then
  int64_t ripe_at;
  struct weft__piece_size pieces;  // at the start
  size_t step;                     // the caller's when it cut the loop
  bool is_timed;
  bool is_complete;  // a worker is awake for every range
};

// One thread's way through the loop.
struct runner {
  struct team *team;
  struct weft__piece_size pieces;
  int64_t now;
  int64_t invited_until;  // zero unless it has invited
  bool is_caller;
  bool is_probing;
};

static size_t range_count_of(const struct team *team) {
  return WEFT__LOAD(&team->range_count, ACQUIRE);  // pairs with cut
}

static bool is_empty(const struct range *range) {
  // The second pairs with cut, so whoever finds the first range shortened finds the others.
  return WEFT__LOAD(&range->begin, RELAXED) >= WEFT__LOAD(&range->end, ACQUIRE);
}

static bool take_piece(struct range *range, bool from_front, size_t step, size_t *first,
                       size_t *end) {
  if (is_empty(range)) return false;
  weft__spin_lock(&range->lock);
  *first = range->begin;
  *end = range->end;
  if (from_front) {
    *end = *first + weft__smaller(step - (*first & (step - 1)), *end - *first);
    WEFT__STORE(&range->begin, *end, RELAXED);
  } else {
    *first = *end - weft__smaller(((*end - 1) & (step - 1)) + 1, *end - *first);
    WEFT__STORE(&range->end, *first, RELEASE);  // as in cut
  }
  weft__spin_unlock(&range->lock);
  return *first < *end;
}

static size_t start_of(const struct team *team, size_t index, size_t done) {
  const size_t units = team->loop->units, size = units / team->cut_count;
  if (index == team->cut_count) return units;
  const size_t mask = size >= (size_t)ALIGNMENT * ALIGNMENT ? ALIGNMENT - 1 : 0;
  const size_t start = index * size + weft__smaller(index, units % team->cut_count);
  return weft__larger(start & ~mask, done);
}

// If a thief came while the caller was in a long piece, the loop goes on as one range.
static void cut(struct runner *caller) {
  struct team *team = caller->team;
  struct range *first = team->ranges;
  weft__spin_lock(&first->lock);
  if (first->end == team->loop->units) {
    for (size_t i = 1, begin = start_of(team, 1, first->begin), end; i < team->cut_count; i++) {
      end = start_of(team, i + 1, first->begin);
      team->ranges[i].lock = 0;
      team->ranges[i].use = UNUSED;
      team->ranges[i].begin = begin;
      team->ranges[i].end = end;
      begin = end;
    }
    team->step = caller->pieces.step;
    WEFT__STORE(&team->range_count, team->cut_count, RELEASE);  // pairs with range_count_of
    WEFT__STORE(&first->end, start_of(team, 1, first->begin), RELEASE);  // pairs with is_empty
  }
  weft__spin_unlock(&first->lock);
}

// An invited runner is not counted, so a loop with a cap has none.
static void invite(struct runner *caller) {
  struct team *team = caller->team;
  caller->is_probing = false;
  if (team->cut_count == 1) return;
  cut(caller);
  if (team->loop->options.max_concurrency) return;
  const int awake = weft__count_awake(team->slot->stolen.group);
  WEFT__STORE(&team->is_complete, (size_t)awake >= team->cut_count, RELAXED);
  caller->invited_until = caller->now + YOUTH;
  weft__invite(team->slot, caller->invited_until);
}

// The piece before was much smaller, so its time stands for the overhead of one.
static bool is_worth_sharing(const struct runner *caller, size_t size, weft_duration time) {
  const struct team *team = caller->team;
  if (time < TELLING_TIME && size < TELLING_SIZE) return false;
  const weft_duration overhead = weft__min(caller->pieces.last_time, TELLING_TIME / 2) + JITTER;
  const size_t left = team->loop->units - WEFT__LOAD(&team->ranges->begin, RELAXED);
  return (double)(time - overhead) * (double)left > (double)WORTH_SHARING * (double)size;
}

static void time_piece(struct runner *runner, size_t size) {
  const int64_t began = runner->now;
  runner->now = weft__now();
  const weft_duration time = runner->now - began + 1;
  const bool invites = runner->is_probing && is_worth_sharing(runner, size, time);
  weft__piece_size_update(&runner->pieces, size, time);
  if (invites) invite(runner);
}

static bool is_young(struct runner *runner) {
  if (!runner->team->is_timed && runner->now < runner->team->ripe_at) runner->now = weft__now();
  return runner->now < runner->team->ripe_at;
}

// Returns whether the thread is to leave the loop to the others, for more urgent work. Only the
// caller has anything to publish. To answer would clear a sleeper's mark, which costs a heavy
// barrier to make again.
static bool makes_way(weft_task *task, struct runner *runner) {
  const struct team *team = runner->team;
  struct weft__fiber *fiber = weft__fiber_of(task);
  const uint32_t requests = WEFT__LOAD(&fiber->worker->requests, RELAXED);
  if (!(requests & WEFT__YIELD)) {
    if (requests & WEFT__ASKED && runner->is_caller && !is_young(runner)) weft__forks_give(task);
    return false;
  }
  if (!weft__forks_answer(task) || !weft__is_outranked(fiber->worker)) return false;
  // It can come back only if the loop is still open to thieves, and has room.
  if (!runner->is_caller && !fiber->joiner && !team->loop->options.max_concurrency &&
      !WEFT__LOAD(&team->slot->taken, RELAXED)) {
    return true;
  }
  weft__step_aside(fiber->worker);
  if (team->is_timed) runner->now = weft__now();
  return false;
}

enum outcome { RANGE_DONE, LOOP_FAILED, LEFT };

static enum outcome run_range(weft_task *task, struct runner *runner, struct range *range,
                              bool from_front) {
  struct weft__loop *loop = runner->team->loop;
  for (size_t first, end; take_piece(range, from_front, runner->pieces.step, &first, &end);) {
    loop->run_units(task, loop, first, end);
    if (weft__loop_error(loop)) return LOOP_FAILED;
    if (runner->is_probing && end == loop->units) break;
    if (runner->team->is_timed) time_piece(runner, end - first);
    if (makes_way(task, runner)) return LEFT;
  }
  return RANGE_DONE;
}

static uint32_t try_use(struct range *range, uint32_t use) {
  uint32_t before = WEFT__LOAD(&range->use, RELAXED);
  if (before == UNUSED) WEFT__CAS(&range->use, &before, use);
  return before;
}

// Goes round twice from `home`: for ranges to adopt, and then for far ends.
static enum outcome run_others(weft_task *task, struct runner *runner, size_t home) {
  const struct team *team = runner->team;
  enum outcome outcome = RANGE_DONE;
  for (size_t count = 0; outcome == RANGE_DONE && count != range_count_of(team);) {
    count = range_count_of(team);
    for (size_t i = 0; i < count; i++) __builtin_prefetch(&team->ranges[i]);
    for (size_t i = 0, index = home; i < 2 * count && outcome == RANGE_DONE; i++) {
      if (++index == count) index = 0;
      struct range *range = &team->ranges[index];
      const bool adopts = i < count;
      if (is_empty(range) || (adopts && try_use(range, ADOPTED) != UNUSED)) continue;
      outcome = run_range(task, runner, range, adopts);
    }
  }
  return outcome;
}

static void note_end(const struct team *team, enum outcome outcome) {
  if (outcome != LEFT) WEFT__STORE(&team->slot->exhausted, true, RELAXED);
}

// A worker whose home is another's too moves to a free one for good, so homes soon differ.
static weft_status help(weft_task *task, void *arg) {
  struct team *team = arg;
  struct weft__worker *worker = weft__worker_of(task);
  const bool was_invited = weft__fiber_of(task)->is_invited;
  // It took the invitation without looking at the queues.
  if (was_invited && makes_way(task, &(struct runner){.team = team})) return WEFT_OK;
  const size_t count = range_count_of(team);
  size_t home = (size_t)worker->home % count;
  weft__prefetch_to_write(&team->ranges[home]);
  __builtin_prefetch(team->loop);
  uint32_t use = try_use(&team->ranges[home], HOME);
  for (size_t i = 1; i < count && use == HOME; i++) {
    home = (home + 1) % count;
    use = try_use(&team->ranges[home], HOME);
    if (use != HOME && count == (size_t)worker->group->worker_count) worker->home = (int)home;
  }
  struct runner runner = {
      .team = team, .pieces = team->pieces, .now = team->ripe_at ? weft__now() : 0};
  if (count > 1) runner.pieces.step = team->step;
  enum outcome outcome =
      use == UNUSED ? run_range(task, &runner, &team->ranges[home], true) : RANGE_DONE;
  if (outcome == RANGE_DONE) {
    const bool is_done = was_invited && WEFT__LOAD(&team->is_complete, RELAXED) &&
                         is_young(&runner) && !WEFT__LOAD(&team->slot->taken, RELAXED);
    outcome = is_done ? LEFT : run_others(task, &runner, home);
  }
  note_end(team, outcome);
  return WEFT_OK;
}

static void lead(weft_task *task, struct runner *caller) {
  const struct team *team = caller->team;
  if (!team->is_timed) invite(caller);
  enum outcome outcome = run_range(task, caller, team->ranges, true);
  if (outcome == RANGE_DONE && team->is_complete && is_young(caller)) {
    weft__invitation_await(team->slot, caller->invited_until, caller->now + GRACE);
    if (team->is_timed) caller->now = weft__now();
  }
  note_end(team, outcome == RANGE_DONE ? run_others(task, caller, 0) : outcome);
  if (caller->invited_until) weft__invitation_close(team->slot, caller->now + YOUTH);
}

static size_t count_runners(const struct weft__loop *loop, size_t workers) {
  size_t runners = INT32_MAX / WEFT__RUNNER;
  if (loop->options.max_concurrency) {
    runners = weft__smaller((size_t)loop->options.max_concurrency, runners);
  } else if (!loop->options.grain) {
    runners = RUNNERS_PER_WORKER * (workers + 1);
  }
  return weft__smaller(runners, loop->units);
}

static size_t count_ranges(size_t threads) {
  if (threads >= MAX_RANGES) return MAX_RANGES;
  return threads ? threads : 1;
}

weft_status weft__ranges_run(weft_task *task, struct weft__loop *loop) {
  const size_t workers = (size_t)weft_task_group(task)->worker_count;
  const size_t runners = count_runners(loop, workers);
  const size_t count = count_ranges(weft__smaller(runners, workers));
  struct range ranges[count];
  ranges->lock = 0;
  ranges->use = HOME;
  ranges->begin = 0;
  ranges->end = loop->units;
  // The debug scheduler has no workers, and its schedules must not depend on the clock.
  const int64_t now = workers ? weft__now() : 0;
  struct team team = {.loop = loop,
                      .slot = weft__slot_of(task),
                      .ranges = ranges,
                      .range_count = 1,
                      .cut_count = count,
                      .ripe_at = workers ? now + YOUTH : 0,
                      .pieces = weft__piece_size_of(loop->units, count),
                      .is_timed = workers && !loop->options.grain};
  if (!workers && !loop->options.grain) team.pieces.step = team.pieces.max_step;
  struct runner caller = {.team = &team,
                          .pieces = team.pieces,
                          .now = now,
                          .is_caller = true,
                          .is_probing = team.is_timed};

  loop->modes = weft__modes();
  memcpy(task->weft__data, &(struct weft__args__plain){help, &team},
         sizeof(struct weft__args__plain));
  weft_task *child =
      weft__share(task, weft__job__plain, loop->modes, (uint32_t)runners, team.ripe_at);
  const struct weft__worker *worker = weft__worker_of(task);
  const uint32_t requests = WEFT__LOAD(&worker->requests, SEQ_CST);  // pairs with a sleeper's marks
  if (requests & (WEFT__YIELD | WEFT__FENCED) ||
      (requests & WEFT__ANNOUNCE && weft__would_wake(worker->group))) {
    weft__after_push(child);
    if (workers) caller.now = weft__now();
  }
  lead(child, &caller);

  weft_status hooks = weft__join_shared(task);
  return weft__loop_error(loop) ? weft__loop_error(loop) : hooks;
}
