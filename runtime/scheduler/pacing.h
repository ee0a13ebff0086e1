// Serving a stream of short submissions. One worker that has the queue's lines to itself drains it
// many times as fast as several that pass them around, and slows the submitter less. So a worker
// that has taken fresh work lingers for more, and the others stand aside while it keeps up.
//
// All of this is advice. A worker that stands aside looks again within microseconds, and the last
// one to sleep still checks every queue.
#ifndef WEFT_RUNTIME_SCHEDULER_PACING_H_
#define WEFT_RUNTIME_SCHEDULER_PACING_H_

#include <weft/types.h>

struct weft__work;
struct weft__worker;

// A worker's view of its group's fresh queues.
struct weft__pacing {
  uint32_t served;          // the group's, when this worker last wrote or read it
  unsigned streak;          // its takes since it last ran out of work
  bool timing;              // the next task that it starts
  weft_duration task_time;  // a moving mean of those that it has timed
  int64_t looked_at;        // in this search; zero before the first look
  weft_duration gap;        // how long it stands aside from then
};

// After a take from a fresh queue.
void weft__pacing_count(struct weft__worker *worker, const struct weft__work *work, bool backlog);

// After a task that was started while `timing`.
void weft__pacing_note_time(struct weft__pacing *pacing, weft_duration duration);

// weft__pick for a busy worker whose `streak` is not zero. NULL if it should search.
struct weft__work *weft__pacing_pick(struct weft__worker *worker);

static inline void weft__pacing_forget_looks(struct weft__pacing *pacing) {
  pacing->looked_at = pacing->gap = 0;
}

// For a searcher: whether to leave the group's queues alone for now.
bool weft__pacing_stands_aside(struct weft__worker *worker, int64_t now);

#endif
