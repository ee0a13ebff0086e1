#include "runtime/inspect/debug.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/internal/schedule_setting.h>

#include "runtime/inspect/deadlock.h"
#include "runtime/scheduler/forks.h"
#include "runtime/scheduler/guest.h"
#include "runtime/scheduler/poller.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/task/task.h"
#include "runtime/wait/timers.h"

// What one activation takes on the clock, so that busy tasks do not keep a timer from ringing.
#define TICK (10 * WEFT_MICROSECOND)
#define MAX_NAP WEFT_MILLISECOND

enum {
  // A random choice is among this many at either end of a list, which bounds its cost.
  WINDOW = 64,
  // A job that runs before its forker goes on takes a stack, so this deep none does.
  MAX_DEPTH = 16,
  // A simulated device advances only when it is polled, so the first fruitless polls cost no nap.
  EAGER_POLLS = 256,
};

struct ready_list {
  struct weft__work ends;  // a ring: `next` is the oldest and `last` the newest
  size_t count;
};

struct weft__debug {
  struct weft__schedule_driver driver;
  weft_runtime *runtime;
  weft_schedule schedule;

  // Under `listed.lock`.
  struct weft__debug *next;
  uint64_t id;

  uint32_t lock;
  struct ready_list ready[WEFT__PRIORITIES];

  // The rest is written by the thread that set `driven`.
  uint32_t driven;
  uint64_t random;
  uint8_t priority_choices;
  int idle_polls;
  weft_duration nap;  // the latest since anything happened
  int64_t nap_ends;   // in real time; zero if it is not napping
};

// The process's debug runtimes, oldest first.
static struct listed {
  uint32_t lock;
  uint64_t last_id;
  struct weft__debug *first;
} listed;

static struct weft__debug *debug_of(struct weft__schedule_driver *driver) {
  return WEFT__CONTAINER(driver, struct weft__debug, driver);
}

// SplitMix64.
static uint64_t draw(struct weft__debug *debug) {
  uint64_t bits = debug->random += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

static weft_status read_environment(weft_schedule *schedule, uint64_t *seed) {
  const char *text = getenv("WEFT_SCHEDULE");
  struct weft__schedule_setting setting;
  if (!weft__parse_schedule(text, &setting)) {
    return weft_fail(WEFT_INVALID, 0,
                     "WEFT_SCHEDULE is \"%.64s\", but must be fifo, lifo, random or random:SEED, "
                     "with a decimal SEED below 2^64",
                     text);
  }
  *schedule = (weft_schedule)setting.order;
  *seed = setting.seed;
  // Now, since a crash or a hang leaves no later chance.
  if (*schedule == WEFT_SCHEDULE_RANDOM && !setting.has_seed) {
    fprintf(stderr, "weft: to repeat this run, set WEFT_SCHEDULE=random:%" PRIu64 "\n", *seed);
  }
  return WEFT_OK;
}

// The child of a fork() must not run its parent's tasks a second time.
static void forget_all(void) {
  listed = (struct listed){0};
}

static void forget_all_at_fork(void) {
  pthread_atfork(NULL, NULL, forget_all);
}

// The link that points to `debug`, or the last one.
static struct weft__debug **link_to(const struct weft__debug *debug) {
  struct weft__debug **link = &listed.first;
  while (*link && *link != debug) link = &(*link)->next;
  return link;
}

void weft__debug_stop(struct weft__schedule_driver *driver) {
  struct weft__debug *debug = debug_of(driver);
  weft__spin_lock(&listed.lock);
  struct weft__debug **link = link_to(debug);
  if (*link) WEFT__STORE(link, debug->next, RELAXED);
  weft__spin_unlock(&listed.lock);
  // Pairs with the end of a driver's step.
  for (unsigned spins = 0; WEFT__LOAD(&debug->driven, ACQUIRE);) weft__relax(&spins);
}

void weft__debug_destroy(struct weft__schedule_driver *driver) {
  free(debug_of(driver));
}

static void push(struct weft__schedule_driver *driver, struct weft__work *work,
                 enum weft__queue_kind queue_kind) {
  struct weft__debug *debug = debug_of(driver);
  struct ready_list *list = &debug->ready[work->priority];
  bool yielded = work->kind == WEFT__RESUMED && queue_kind == WEFT__FRESH;
  weft__spin_lock(&debug->lock);
  work->last = yielded && debug->schedule == WEFT_SCHEDULE_LIFO ? &list->ends : list->ends.last;
  work->next = work->last->next;
  work->last->next = work->next->last = work;
  list->count++;
  weft__spin_unlock(&debug->lock);
}

static struct weft__work *unlink_work(struct weft__debug *debug, struct weft__work *work) {
  work->last->next = work->next;
  work->next->last = work->last;
  work->next = work->last = NULL;
  debug->ready[work->priority].count--;
  return work;
}

static bool take_back(struct weft__schedule_driver *driver, struct weft__work *work) {
  struct weft__debug *debug = debug_of(driver);
  weft__spin_lock(&debug->lock);
  bool ready = work->next && unlink_work(debug, work);
  weft__spin_unlock(&debug->lock);
  return ready;
}

static size_t count_ready(struct weft__debug *debug) {
  size_t count = 0;
  weft__spin_lock(&debug->lock);
  for (int priority = 0; priority < WEFT__PRIORITIES; priority++)
    count += debug->ready[priority].count;
  weft__spin_unlock(&debug->lock);
  return count;
}

size_t weft__debug_count_ready_in(struct weft__schedule_driver *driver, const weft_group *group) {
  struct weft__debug *debug = debug_of(driver);
  size_t count = 0;
  weft__spin_lock(&debug->lock);
  for (int priority = 0; priority < WEFT__PRIORITIES; priority++) {
    const struct weft__work *ends = &debug->ready[priority].ends;
    for (const struct weft__work *work = ends->next; work != ends; work = work->next) {
      count += work->group == group;
    }
  }
  weft__spin_unlock(&debug->lock);
  return count;
}

static void after_fork(struct weft__schedule_driver *driver, weft_task *child) {
  struct weft__fiber *fiber = weft__fiber_of(child);
  struct weft__debug *debug = debug_of(driver);
  if (debug->schedule != WEFT_SCHEDULE_RANDOM || fiber->cannot_wait || draw(debug) % 2 ||
      fiber->depth >= MAX_DEPTH || !weft__fiber_reserve(fiber->worker, 1)) {
    return;
  }
  struct weft__work *job =
      weft__job_take_newest(weft__slot_at(fiber, weft__slot_of(child)->level - 1));
  if (job) weft__help_with(child, job);
}

static struct weft__work *choose(struct weft__debug *debug, const struct ready_list *list) {
  if (debug->schedule == WEFT_SCHEDULE_FIFO) return list->ends.next;
  if (debug->schedule == WEFT_SCHEDULE_LIFO) return list->ends.last;
  bool forward = draw(debug) % 2;
  struct weft__work *work = forward ? list->ends.next : list->ends.last;
  for (uint64_t skip = draw(debug) % (list->count < WINDOW ? list->count : WINDOW); skip; skip--) {
    work = forward ? work->next : work->last;
  }
  return work;
}

static struct weft__work *take_next(struct weft__debug *debug) {
  struct weft__work *work = NULL;
  unsigned priorities = 0;
  weft__spin_lock(&debug->lock);
  for (int priority = 0; priority < WEFT__PRIORITIES; priority++)
    priorities |= debug->ready[priority].count ? 1U << priority : 0;
  if (priorities && !weft__is_paused(debug->runtime)) {
    work = unlink_work(
        debug, choose(debug, &debug->ready[weft__choose(priorities, &debug->priority_choices)]));
  }
  weft__spin_unlock(&debug->lock);
  return work;
}

static struct weft__work *take_resumed(struct weft__debug *debug) {
  struct weft__work *found = NULL;
  weft__spin_lock(&debug->lock);
  for (int priority = 0; priority < WEFT__PRIORITIES && !found; priority++) {
    struct weft__work *ends = &debug->ready[priority].ends, *work = ends->next;
    while (work != ends && work->kind != WEFT__RESUMED) work = work->next;
    if (work != ends) found = unlink_work(debug, work);
  }
  weft__spin_unlock(&debug->lock);
  return found;
}

static bool run_as_guest(struct weft__work *work) {
  return weft__run_as_guest(weft__first_guest(work->group), work);
}

// With no stack for new work, a task that has one goes first, since it may end and free it.
static void run(struct weft__debug *debug, struct weft__work *work) {
  if (run_as_guest(work)) return;
  struct weft__work *resumed = take_resumed(debug);
  if (resumed) {
    push(&debug->driver, work, WEFT__FRESH);
    run_as_guest(resumed);
  } else {
    weft__scheduler_of(debug->runtime)->calls.abandon(work);
  }
}

static void advance(struct weft__debug *debug, weft_duration duration) {
  WEFT__STORE(&debug->driver.clock, debug->driver.clock + duration, RELAXED);
}

// Returns the real time at which the next step is due, or zero for at once. The clock moves by
// what a nap was meant to last, so how long anything really takes never changes the schedule.
static int64_t step(struct weft__debug *debug) {
  weft_runtime *runtime = debug->runtime;
  if (debug->nap_ends) {
    if (weft__now() >= debug->nap_ends) {
      advance(debug, debug->nap);
    } else if (weft__is_paused(runtime) || !count_ready(debug)) {
      return debug->nap_ends;
    }
    debug->nap_ends = 0;
  }
  int64_t due = weft__timers_ring(weft__scheduler_of(runtime)->timers, debug->driver.clock);
  bool pending;
  bool progress = weft__poll_all(runtime, &pending);
  struct weft__work *work = take_next(debug);
  if (work || progress) {
    if (due != WEFT__NEVER) advance(debug, TICK);
    debug->nap = debug->idle_polls = 0;
    if (work) run(debug, work);
    return 0;
  }
  if (pending && debug->idle_polls < EAGER_POLLS) {
    debug->idle_polls++;
    return 0;
  }
  weft__detector_tick(runtime, weft__now());
  debug->nap = weft__min(weft__min(2 * debug->nap + TICK, MAX_NAP), due - debug->driver.clock);
  return debug->nap_ends = weft__now() + debug->nap;
}

// The oldest runtime newer than `id` that has no driver, which the caller then is.
static struct weft__debug *claim_after(uint64_t id) {
  weft__spin_lock(&listed.lock);
  struct weft__debug *debug = listed.first;
  while (debug && (debug->id <= id || WEFT__SWAP(&debug->driven, 1))) debug = debug->next;
  weft__spin_unlock(&listed.lock);
  return debug;
}

static int64_t step_each(void) {
  int64_t next = weft__now() + MAX_NAP;
  struct weft__debug *debug;
  for (uint64_t id = 0; (debug = claim_after(id));) {
    id = debug->id;
    next = weft__min(next, step(debug));
    WEFT__STORE(&debug->driven, 0, RELEASE);  // pairs with the next claim, and weft__debug_stop
  }
  return next;
}

static bool drive(struct weft__waiter *waiter, uint32_t seen, int64_t deadline) {
  if (!WEFT__LOAD(&listed.first, RELAXED)) return false;
  int saved = errno;
  do {
    int64_t next = step_each();
    if (next) weft__waiter_block(waiter, seen, weft__min(next, deadline));
  } while (weft__waiter_signals(waiter) == seen && weft__now() < deadline &&
           WEFT__LOAD(&listed.first, RELAXED));
  errno = saved;
  return true;
}

weft_status weft__debug_create(weft_runtime *runtime, const weft_runtime_options *options) {
  weft_schedule schedule = options->schedule;
  uint64_t seed = options->seed;
  if (schedule == WEFT_SCHEDULE_PARALLEL) WEFT_TRY(read_environment(&schedule, &seed));
  if (schedule == WEFT_SCHEDULE_PARALLEL) return WEFT_OK;

  struct weft__debug *debug = malloc(sizeof *debug);
  if (!debug) return &weft__no_memory;
  *debug = (struct weft__debug){.driver = {push, take_back, after_fork, 0},
                                .runtime = runtime,
                                .schedule = schedule,
                                .random = seed};
  for (int priority = 0; priority < WEFT__PRIORITIES; priority++) {
    struct weft__work *ends = &debug->ready[priority].ends;
    ends->next = ends->last = ends;
  }
  weft__scheduler_of(runtime)->driver = &debug->driver;
  WEFT__STORE(&weft__drive, drive, RELAXED);

  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, forget_all_at_fork);
  weft__spin_lock(&listed.lock);
  debug->id = ++listed.last_id;
  WEFT__STORE(link_to(debug), debug, RELAXED);
  weft__spin_unlock(&listed.lock);
  return WEFT_OK;
}
