#include "runtime/stream.h"

#include "runtime/poller.h"
#include "runtime/ready.h"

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

static bool has_short_tasks(const struct weft__stream *stream) {
  return stream->task_time < SHORT_TASK;
}

void weft__stream_note_time(struct weft__stream *stream, weft_duration duration) {
  stream->task_time += (weft__min(duration, LONG_TASK) - stream->task_time) / MEAN_OF;
}

void weft__stream_count(struct weft__worker *worker, const struct weft__work *work, bool backlog) {
  struct weft__stream *stream = &worker->stream;
  // Other work, such as a task that yielded, is not timed and so must not pass for short.
  if (work->kind != WEFT__SPAWNED) stream->task_time = SHORT_TASK;
  uint32_t served = load_served(worker);
  bool shared = served != stream->served, help = backlog && !has_short_tasks(stream);
  stream->served = (served & ~(uint32_t)HELP_WANTED) + TAKE + help;
  WEFT__STORE(&worker->group->served, stream->served, RELAXED);
  stream->timing = ++stream->streak % TAKES_PER_TIMING == 0 || shared || help;
}

static void note_look(struct weft__stream *stream, uint32_t served, int64_t now,
                      weft_duration gap) {
  stream->served = served;
  stream->looked_at = now;
  stream->gap = gap;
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

struct weft__work *weft__stream_pick(struct weft__worker *worker) {
  struct weft__stream *stream = &worker->stream;
  if (weft__has_own_work(worker)) {
    stream->streak = 0;
    return weft__pick(worker);
  }
  uint32_t served = load_served(worker);
  if (served != stream->served && has_short_tasks(stream)) {
    stream->streak = 0;
    note_look(stream, served, weft__now(), MAX_GAP);
    return NULL;
  }
  struct weft__work *work = weft__pick(worker);
  if (work) return work;
  weft_duration delay = stream->streak < RUN ? 0 : GATHER;
  stream->streak = 0;
  return weft__has_pending_polls(worker->group) ? NULL : linger(worker, delay);
}

bool weft__stream_stands_aside(struct weft__worker *worker, int64_t now) {
  struct weft__stream *stream = &worker->stream;
  if (weft__has_own_work(worker)) return false;
  if (now - stream->looked_at < stream->gap) return true;
  uint32_t served = load_served(worker);
  weft_duration gap = 0;
  if (stream->looked_at && served != stream->served && !(served & HELP_WANTED)) {
    gap = weft__min(stream->gap ? 2 * stream->gap : MIN_GAP, MAX_GAP);
  }
  note_look(stream, served, now, gap);
  return gap;
}
