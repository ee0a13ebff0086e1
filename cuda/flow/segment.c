#include "cuda/flow/segment.h"

#include <stdlib.h>
#include <weft/group.h>
#include <weft/handle.h>
#include <weft/task.h>

#include "cuda/device/list.h"

static weft_status close_segment(struct weft__async *work) {
  struct weft__segment *segment = (struct weft__segment *)work;
  const weft_status freed = weft__scratch_close(&segment->stream, &segment->scratch);
  return weft__worse(freed, weft_stream_leave(&segment->stream, &segment->done));
}

static weft_status finish(weft_task *task, struct weft__async *work) {
  const struct weft__segment *segment = (struct weft__segment *)work;
  const weft_status freed = weft__scratch_close(&segment->stream, &segment->scratch);
  return weft__worse(freed, weft_stream_finish(task, &segment->stream));
}

static weft_status wait_for(weft_task *task, const struct weft__async *work) {
  return weft_completion_wait(task, ((const struct weft__segment *)work)->done);
}

static struct weft__async *stand_in(const struct weft__async *work) {
  struct weft__segment *copy = malloc(sizeof *copy);
  if (!copy) return NULL;
  const struct weft__segment *segment = (const struct weft__segment *)work;
  *copy = (struct weft__segment){
      .async.kind = work->kind, .stream.device = segment->stream.device, .done = segment->done};
  return &copy->async;
}

static void destroy(struct weft__async *work) {
  struct weft__segment *segment = (struct weft__segment *)work;
  weft__scratch_destroy(segment->stream.device, &segment->scratch);
  free(segment);
}

static void merge(struct weft__run *run, const struct weft__async *work);

static const struct weft__async_kind segment_kind = {.close = close_segment,
                                                     .finish = finish,
                                                     .wait = wait_for,
                                                     .copy = stand_in,
                                                     .merge = merge,
                                                     .destroy = destroy,
                                                     .replay = weft__segment_replay};

static weft_status follow(const weft_stream *stream, const struct weft__run *run) {
  for (; run; run = run->parent)
    for (const struct weft__async *work = run->latest; work; work = work->next)
      WEFT_TRY(weft_stream_after(stream, ((const struct weft__segment *)work)->done));
  return WEFT_OK;
}

// Makes a segment of `stream` the run's open work, or else gives the stream up.
static weft_status open_on(struct weft__run *run, const weft_stream *stream) {
  struct weft__segment *segment = malloc(sizeof *segment);
  const weft_status status = segment ? follow(stream, run) : &weft__flow_no_memory;
  if (status) {
    free(segment);
    weft_completion unused;
    return weft__worse(status, weft_stream_leave(stream, &unused));
  }
  *segment =
      (struct weft__segment){.async.kind = &segment_kind, .place = run->place, .stream = *stream};
  weft__run_supersede(run);
  run->latest = &segment->async;
  run->open = true;
  return WEFT_OK;
}

weft_status weft__segment_open(struct weft__run *run, weft_duration timeout,
                               struct weft__segment **segment) {
  weft_stream stream;
  WEFT_TRY(weft_stream_acquire(run->task, run->place.priority, timeout, &stream));
  WEFT_TRY(open_on(run, &stream));
  *segment = (struct weft__segment *)run->latest;
  return WEFT_OK;
}

static weft_status create_no_handle(void *arg, void **handle) {
  (void)arg;
  *handle = NULL;
  return WEFT_OK;
}

// An empty segment. Its stream is from a pool of its own: the program may hold every other stream
// until a host step that comes next has run.
static void merge(struct weft__run *run, const struct weft__async *work) {
  static const weft_handle_type streams = {
      .name = "merging streams", .count = 64, .create = create_no_handle};
  if (weft_device_push(((const struct weft__segment *)work)->stream.device)) return;
  weft_handle_lease lease;
  if (!weft_handle_acquire(run->task, &streams, WEFT_UNINTERRUPTIBLE, &lease) &&
      !open_on(run, &lease.stream))
    weft__run_close(run);
  weft_device_pop();
}

weft_status weft__segment_enter(struct weft__run *run, weft_duration timeout,
                                struct weft__segment **segment) {
  const struct weft__place place = run->place;
  run->enqueued++;
  *segment = (struct weft__segment *)run->latest;
  if (run->open && (*segment)->place.group == place.group &&
      (*segment)->place.priority == place.priority)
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
  return weft__segment_open(run, timeout, segment);
}

weft_status weft__segment_promise(struct weft__run *run, struct weft__segment *segment) {
  WEFT_TRY(weft__scratch_need_result(run->task, &segment->stream, &segment->scratch));
  weft__run_set(run, NULL);
  run->values.count = 1;
  run->promised[0] = segment->scratch.result;
  return WEFT_OK;
}
