// Replays the rounds of a repeat as a CUDA graph. The lane holds its stream from before the capture
// until after the last launch, and earlier rounds have loaded every kernel and made every buffer.
#include <weft/cuda_status.h>
#include <weft/group.h>
#include <weft/hooks.h>
#include <weft/task.h>

#include "cuda/flow/lane.h"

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

static weft_status run_rounds(struct weft__run *run, const weft_flow *body,
                              struct weft__place start, size_t rounds) {
  for (size_t i = 0; i < rounds; i++) {
    run->place = start;
    WEFT_TRY(weft__run_flow(run, body));
  }
  return WEFT_OK;
}

static weft_status capture(struct weft__run *run, const weft_flow *body, struct weft__place start,
                           size_t rounds, cudaGraphExec_t *executable) {
  cudaStream_t stream = ((struct weft__lane *)run->latest)->stream.cuda;
  WEFT_TRY(weft_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal)));
  run->recording = true;
  weft_task_forbid_waits(run->task, "a repeat is capturing its stream");
  weft_status status = run_rounds(run, body, start, rounds);
  weft_task_forbid_waits(run->task, NULL);
  run->recording = false;
  cudaGraph_t graph = NULL;
  status = weft__worse(status, weft_cuda(cudaStreamEndCapture(stream, &graph)));
  if (!status) status = weft_cuda(cudaGraphInstantiate(executable, graph, 0));
  return graph ? weft__worse(status, weft_cuda(cudaGraphDestroy(graph))) : status;
}

static weft_status launch(struct weft__run *run, cudaGraphExec_t executable, size_t launches,
                          size_t batch) {
  const weft_stream *stream = &((struct weft__lane *)run->latest)->stream;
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
    WEFT_TRY(weft_cuda(cudaGraphLaunch(executable, stream->cuda)));
  }
  return WEFT_OK;
}

weft_status weft__lane_replay(struct weft__run *run, const weft_flow *body, size_t steps,
                              size_t rounds) {
  const struct weft__place start = run->place;
  const size_t unrolled = (STEPS_PER_GRAPH + steps - 1) / steps;
  const size_t launches = rounds / unrolled;
  if (launches < MIN_LAUNCHES) return run_rounds(run, body, start, rounds);
  // The odd rounds go first, to keep the GPU busy while the graph is built.
  WEFT_TRY(run_rounds(run, body, start, rounds % unrolled));
  cudaGraphExec_t executable = NULL;
  weft_status status = capture(run, body, start, unrolled, &executable);
  if (!status) status = launch(run, executable, launches, STEPS_PER_BATCH / (unrolled * steps) + 1);
  // CUDA frees it when its launches have ended.
  return executable ? weft__worse(status, weft_cuda(cudaGraphExecDestroy(executable))) : status;
}
