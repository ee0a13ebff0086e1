#include "cuda/flow/lane.h"

#include <stdlib.h>
#include <weft/group.h>
#include <weft/task.h>

#include "cuda/device.h"

static weft_status close_lane(struct weft__async *work) {
  struct weft__lane *lane = (struct weft__lane *)work;
  const weft_status freed = weft__scratch_close(&lane->stream, &lane->scratch);
  return weft__worse(freed, weft_stream_leave(&lane->stream, &lane->done));
}

static weft_status finish(weft_task *task, struct weft__async *work) {
  const struct weft__lane *lane = (struct weft__lane *)work;
  const weft_status freed = weft__scratch_close(&lane->stream, &lane->scratch);
  return weft__worse(freed, weft_stream_finish(task, &lane->stream));
}

static weft_status wait_for(weft_task *task, const struct weft__async *work) {
  return weft_completion_wait(task, ((const struct weft__lane *)work)->done);
}

static struct weft__async *stand_in(const struct weft__async *work) {
  struct weft__lane *copy = malloc(sizeof *copy);
  if (!copy) return NULL;
  *copy = (struct weft__lane){.async.kind = work->kind,
                              .done = ((const struct weft__lane *)work)->done};
  return &copy->async;
}

static void destroy(struct weft__async *work) {
  struct weft__lane *lane = (struct weft__lane *)work;
  weft__scratch_destroy(lane->stream.device, &lane->scratch);
  free(lane);
}

static const struct weft__async_kind lane_kind = {close_lane, finish,  wait_for,
                                                  stand_in,   destroy, weft__lane_replay};

// From about here, one more event costs less than what it saves a single other branch.
enum { MIN_JOINED = 8 };

static weft_status publish_join(const weft_stream *stream, struct weft__lane *first,
                                const struct weft__async *last) {
  if (atomic_exchange_explicit(&first->join_claimed, true, memory_order_relaxed)) return WEFT_OK;
  WEFT_TRY(weft_completion_record(stream, &first->joined));
  atomic_store_explicit(&first->joined_through, last, memory_order_release);  // to follow_list
  return WEFT_OK;
}

// `is_shared` says that other branches have the same list to follow.
static weft_status follow_list(const weft_stream *stream, struct weft__async *list,
                               bool is_shared) {
  size_t waits = 0;
  const struct weft__async *last = NULL;
  for (const struct weft__async *work = list; work; work = last->next, waits++) {
    const struct weft__lane *lane = (const struct weft__lane *)work;
    last = atomic_load_explicit(&lane->joined_through, memory_order_acquire);  // from publish_join
    WEFT_TRY(weft_stream_after(stream, last ? lane->joined : lane->done));
    if (!last) last = work;
  }
  if (!is_shared || waits < MIN_JOINED) return WEFT_OK;
  return publish_join(stream, (struct weft__lane *)list, last);
}

// Outermost first, so that a join covers nothing that only this branch follows.
static weft_status follow(const weft_stream *stream, const struct weft__run *run, bool is_shared) {
  if (run->parent) WEFT_TRY(follow(stream, run->parent, true));
  return follow_list(stream, run->latest, is_shared);
}

weft_status weft__lane_open(struct weft__run *run, weft_duration timeout,
                            struct weft__lane **lane) {
  struct weft__lane *fresh = malloc(sizeof *fresh);
  if (!fresh) return &weft__flow_no_memory;
  *fresh = (struct weft__lane){.async.kind = &lane_kind, .place = run->place};
  weft_status status = weft_stream_acquire(run->task, run->place.priority, timeout, &fresh->stream);
  if (!status) {
    status = follow(&fresh->stream, run, false);
    if (status) close_lane(&fresh->async);
  }
  if (status) {
    free(fresh);
    return status;
  }
  weft__run_supersede(run);
  run->latest = &fresh->async;
  run->open = true;
  *lane = fresh;
  return WEFT_OK;
}

weft_status weft__lane_enter(struct weft__run *run, weft_duration timeout,
                             struct weft__lane **lane) {
  const struct weft__place place = run->place;
  run->enqueued++;
  *lane = (struct weft__lane *)run->latest;
  if (run->open && (*lane)->place.group == place.group && (*lane)->place.priority == place.priority)
    return WEFT_OK;
  WEFT_TRY(weft__run_close(run));
  if (!weft__device_of_group(place.group))
    return weft_fail(WEFT_INVALID, 0,
                     "a device step was reached in group '%s', which has no device: see "
                     "weft_flow_starts_on",
                     weft_group_name(place.group));
  WEFT_TRY(weft_move(run->task, place.group));
  if (weft_device_current() != weft_task_device(run->task))
    return weft_fail(WEFT_INVALID, 0, "a device step was reached with another device pushed");
  return weft__lane_open(run, timeout, lane);
}

weft_status weft__lane_promise(struct weft__run *run, struct weft__lane *lane) {
  WEFT_TRY(weft__scratch_need_result(run->task, &lane->stream, &lane->scratch));
  weft__run_set(run, NULL);
  run->values.count = 1;
  run->promised[0] = lane->scratch.result;
  return WEFT_OK;
}
