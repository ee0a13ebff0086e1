#include <weft/task.h>

#include "runtime/flow/run.h"

// A pause this often bounds the work in flight, and lets a branch that would stop the flow run even
// on one worker. It costs about as much as five device steps.
enum { ROUNDS_BETWEEN_PAUSES = 256 };

struct repeat {
  struct weft__step step;
  weft_flow *body;
  size_t count;
};

static weft_status run_rounds(struct weft__run *run, const struct repeat *repeat) {
  const struct weft__place start = run->place;
  for (size_t done = 0; done < repeat->count;) {
    WEFT_TRY(weft__run_check_stop(run));
    const size_t enqueued = run->enqueued;
    run->place = start;
    run->steady = run->open;
    WEFT_TRY(weft__run_flow(run, repeat->body));
    if (++done == repeat->count) break;
    // The round did nothing but add fixed steps to work that was open before it. A flow never
    // changes, so every later round would do just the same.
    if (run->steady && run->enqueued > enqueued) {
      run->place = start;
      return run->latest->kind->replay(run, repeat->body, run->enqueued - enqueued,
                                       repeat->count - done);
    }
    if (done % ROUNDS_BETWEEN_PAUSES == 0) {
      WEFT_TRY(weft__run_settle(run));
      WEFT_TRY(weft_yield(run->task));
    }
  }
  return WEFT_OK;
}

static weft_status run_repeat(struct weft__run *run, const struct weft__step *step) {
  const weft_status outcome = run_rounds(run, (const struct repeat *)step);
  run->steady = false;  // a replay cannot be part of another
  return outcome;
}

static void destroy(struct weft__step *step) {
  weft_flow_drop(((struct repeat *)step)->body);
}

weft_flow *weft_flow_repeat_n(weft_flow *body, size_t count) {
  if (weft__flow_error(body)) return weft__flow_spoil(body, weft__flow_error(body));
  const int depth = body->depth;
  weft_flow *flow = weft__flow_create();
  if (count && !weft__flow_error(flow)) flow->opening = body->opening;
  struct repeat repeat = {{.run = run_repeat, .destroy = destroy}, body, count};
  return weft__flow_deepen(weft__flow_add(flow, &repeat.step, sizeof repeat), depth);
}
