// Replays the rounds of a repeat as a CUDA graph. The segment holds its stream from before the
// graph is made until after the last launch, and earlier rounds have loaded every kernel and made
// every buffer. A graph only saves time: rounds for which none can be made run plainly.
#include <weft/cuda_status.h>
#include <weft/group.h>
#include <weft/hooks.h>
#include <weft/internal/atomic.h>
#include <weft/task.h>

#include "cuda/base/capture.h"
#include "cuda/flow/segment.h"
#include "cuda/flow/state.h"

enum {
  // Each step in a graph costs a few launches' time to build, and each launch of the graph leaves a
  // gap on the GPU. The sum is least about here.
  STEPS_PER_GRAPH = 32,
  // With fewer launches, a graph does not repay its building.
  MIN_LAUNCHES = 4,
  // With small kernels, a batch ends before the polling worker gives up and sleeps.
  STEPS_PER_BATCH = 256,
  // Enough to keep the GPU busy while the task resumes, and few enough that a request to stop takes
  // effect and CUDA's queue does not block the worker.
  BATCHES_IN_FLIGHT = 4,
};

struct replay {
  struct weft__run *run;
  struct weft__segment *segment;
  const weft_flow *body;
  struct weft__place start;
  size_t unrolled;  // the rounds in one launch
};

static weft_status run_rounds(const struct replay *replay, size_t rounds) {
  for (size_t i = 0; i < rounds; i++) {
    replay->run->place = replay->start;
    WEFT_TRY(weft__run_flow(replay->run, replay->body));
  }
  return WEFT_OK;
}

static weft_status record(const struct replay *replay) {
  struct weft__run *run = replay->run;
  run->recording = true;
  weft_task_forbid_waits(run->task, "a repeat is capturing its stream");
  const weft_status status = run_rounds(replay, replay->unrolled);
  weft_task_forbid_waits(run->task, NULL);
  run->recording = false;
  return status;
}

// Consumes the graph, and gives NULL if it is not `complete` or CUDA refuses it.
static cudaGraphExec_t instantiate(cudaGraph_t graph, bool complete) {
  WEFT__RELAX_CAPTURE_MODE();
  cudaGraphExec_t executable = NULL;
  if (complete && weft_cuda(cudaGraphInstantiate(&executable, graph, 0))) executable = NULL;
  if (graph && cudaGraphDestroy(graph)) cudaGetLastError();
  return executable;
}

// Another thread's cudaDeviceSynchronize breaks any capture. It also fails itself, and can crash in
// the driver, so a device where that has happened gets no more captures.
static weft_status capture(const struct replay *replay, cudaGraphExec_t *executable) {
  const weft_stream *stream = &replay->segment->stream;
  struct weft__flow_state *state = weft__flow_state_of(replay->run->task, stream->device);
  if (!state || WEFT__LOAD(&state->capture_broke, RELAXED) ||
      weft_cuda(cudaStreamBeginCapture(stream->cuda, cudaStreamCaptureModeThreadLocal)))
    return WEFT_OK;
  const weft_status status = record(replay);
  cudaGraph_t graph = NULL;
  const weft_status ended = weft_cuda(cudaStreamEndCapture(stream->cuda, &graph));
  *executable = instantiate(graph, !status && !ended);
  // Such an error is the step's own: it failed in a sound capture, or did more than enqueue.
  if (!ended || (status && status->native == cudaErrorStreamCaptureUnsupported)) return status;
  if (ended->native == cudaErrorStreamCaptureInvalidated)
    WEFT__STORE(&state->capture_broke, true, RELAXED);
  return WEFT_OK;
}

static weft_status build(const struct replay *replay, cudaGraphExec_t *executable) {
  struct weft__graph graph = {0};
  if (weft_cuda(cudaGraphCreate(&graph.cuda, 0))) return WEFT_OK;
  replay->segment->graph = &graph;
  const weft_status status = record(replay);
  replay->segment->graph = NULL;
  *executable = instantiate(graph.cuda, !status);
  return status == &weft__needs_capture ? capture(replay, executable) : WEFT_OK;
}

static weft_status launch(const struct replay *replay, cudaGraphExec_t executable, size_t launches,
                          size_t batch) {
  struct weft__run *run = replay->run;
  const weft_stream *stream = &replay->segment->stream;
  const weft_group *group = weft_task_group(run->task);
  weft_completion ends[BATCHES_IN_FLIGHT] = {0};
  for (size_t i = 0; i < launches; i++) {
    if (i > 0 && i % batch == 0) {
      WEFT_TRY(weft_completion_record(stream, &ends[i / batch % BATCHES_IN_FLIGHT]));
      WEFT_TRY(weft_completion_wait(run->task, ends[(i / batch + 1) % BATCHES_IN_FLIGHT]));
      // A device that keeps up would never let this task park.
      if (!weft_group_workers(group) || weft_group_has_work(group)) WEFT_TRY(weft_yield(run->task));
    }
    WEFT_TRY(weft__run_check_stop(run));
    WEFT_TRY(executable ? weft_cuda(cudaGraphLaunch(executable, stream->cuda))
                        : run_rounds(replay, replay->unrolled));
  }
  return WEFT_OK;
}

// CUDA frees it when its launches have ended.
static weft_status destroy(cudaGraphExec_t executable) {
  WEFT__RELAX_CAPTURE_MODE();
  return weft_cuda(cudaGraphExecDestroy(executable));
}

weft_status weft__segment_replay(struct weft__run *run, const weft_flow *body, size_t steps,
                                 size_t rounds) {
  const size_t unrolled = (STEPS_PER_GRAPH + steps - 1) / steps;
  const struct replay replay = {run, (struct weft__segment *)run->latest, body, run->place,
                                unrolled};
  const size_t launches = rounds / unrolled;
  if (launches < MIN_LAUNCHES) return run_rounds(&replay, rounds);
  // The odd rounds go first, to keep the GPU busy while the graph is built.
  WEFT_TRY(run_rounds(&replay, rounds % unrolled));
  cudaGraphExec_t executable = NULL;
  WEFT_TRY(build(&replay, &executable));
  const weft_status status =
      launch(&replay, executable, launches, STEPS_PER_BATCH / (unrolled * steps) + 1);
  return executable ? weft__worse(status, destroy(executable)) : status;
}
