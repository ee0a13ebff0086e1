#include "runtime/scheduler/pacing.h"

#include "runtime/scheduler/pick.h"
#include "runtime/scheduler/poller.h"
#include "runtime/scheduler/ready.h"

// Workers that contend for a queue get about one item in this long, between them all.
#define SHORT_TASK WEFT_MICROSECOND
// Times are cut to this, so that one interruption is soon forgotten.
#define LONG_TASK (50 * WEFT_MICROSECOND)
// Longer than a submitter takes to see one result and send the next task.
#define LINGER WEFT_MICROSECOND
// After a run of submissions, time for the next batch to gather undisturbed.
#define GATHER (2 * WEFT_MICROSECOND)
// Each look takes a line from the worker that serves, so looks grow from one gap to the other.
#define MIN_GAP WEFT_MICROSECOND
#define MAX_GAP (8 * WEFT_MICROSECOND)

enum {
  RUN = 4,  // fewer takes than this in a row are a coincidence
  TAKES_PER_TIMING = 32,
  MEAN_OF = 8,
};

// The group's `served` counts takes, roughly, and says whether the last taker could use help.
enum { HELP_WANTED = 1, TAKE = 2 };

static uint32_t load_served(const struct weft__worker *worker) {
  return WEFT__LOAD(&worker->group->served, RELAXED);
}

static bool has_short_tasks(const struct weft__pacing *pacing) {
  return pacing->task_time < SHORT_TASK;
}

void weft__pacing_note_time(struct weft__pacing *pacing, weft_duration duration) {
  pacing->task_time += (weft__min(duration, LONG_TASK) - pacing->task_time) / MEAN_OF;
}

void weft__pacing_count(struct weft__worker *worker, const struct weft__work *work, bool backlog) {
  struct weft__pacing *pacing = &worker->pacing;
  // Other work, such as a task that yielded, is not timed and so must not pass for short.
  if (work->kind != WEFT__SPAWNED) pacing->task_time = SHORT_TASK;
  uint32_t served = load_served(worker);
  bool shared = served != pacing->served, help = backlog && !has_short_tasks(pacing);
  pacing->served = (served & ~(uint32_t)HELP_WANTED) + TAKE + help;
  WEFT__STORE(&worker->group->served, pacing->served, RELAXED);
  pacing->timing = ++pacing->streak % TAKES_PER_TIMING == 0 || shared || help;
}

static void note_look(struct weft__pacing *pacing, uint32_t served, int64_t now,
                      weft_duration gap) {
  pacing->served = served;
  pacing->looked_at = now;
  pacing->gap = gap;
}

static struct weft__work *linger(struct weft__worker *worker, weft_duration delay) {
  int64_t now = weft__now();
  for (int64_t look_at = now + delay; now < look_at + LINGER; now = weft__now()) {
    struct weft__work *work = now >= look_at ? weft__pick(worker) : NULL;
    if (work) return work;
    weft__pause();
  }
  return NULL;
}

struct weft__work *weft__pacing_pick(struct weft__worker *worker) {
  struct weft__pacing *pacing = &worker->pacing;
  if (weft__has_own_work(worker)) {
    pacing->streak = 0;
    return weft__pick(worker);
  }
  uint32_t served = load_served(worker);
  if (served != pacing->served && has_short_tasks(pacing)) {
    pacing->streak = 0;
    note_look(pacing, served, weft__now(), MAX_GAP);
    return NULL;
  }
  struct weft__work *work = weft__pick(worker);
  if (work) return work;
  weft_duration delay = pacing->streak < RUN ? 0 : GATHER;
  pacing->streak = 0;
  return weft__has_pending_polls(worker->group) ? NULL : linger(worker, delay);
}

bool weft__pacing_stands_aside(struct weft__worker *worker, int64_t now) {
  struct weft__pacing *pacing = &worker->pacing;
  if (weft__has_own_work(worker)) return false;
  if (now - pacing->looked_at < pacing->gap) return true;
  uint32_t served = load_served(worker);
  weft_duration gap = 0;
  if (pacing->looked_at && served != pacing->served && !(served & HELP_WANTED)) {
    gap = weft__min(pacing->gap ? 2 * pacing->gap : MIN_GAP, MAX_GAP);
  }
  note_look(pacing, served, now, gap);
  return gap;
}
