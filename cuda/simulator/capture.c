#include "cuda/simulator/capture.h"

#include "cuda/simulator/call.h"
#include "cuda/simulator/graph.h"

struct capture {
  struct sim_object object;
  uint64_t number;
  cudaStream_t origin;
  const struct sim_thread *thread;
  enum cudaStreamCaptureMode mode;
  bool invalidated;
  struct sim_nodes nodes;
};

static struct capture *find(struct sim_capture_point point) {
  SIM_FOR_EACH(struct capture *, capture, SIM_CAPTURE) {
    if (capture->number == point.capture) return capture;
  }
  return NULL;
}

bool weft__sim_is_capturing(struct sim_capture_point point) {
  return find(point) != NULL;
}

cudaError_t weft__sim_forbid_capture(struct sim_capture_point point, cudaError_t error) {
  struct capture *capture = find(point);
  if (!capture) return cudaSuccess;
  capture->invalidated = true;
  return weft__sim_report(error);
}

cudaError_t weft__sim_check_unsafe_call(void) {
  const struct sim_thread *thread = weft__sim_thread();
  cudaError_t error = cudaSuccess;
  if (thread->capture_mode == cudaStreamCaptureModeRelaxed) return error;
  SIM_FOR_EACH(struct capture *, capture, SIM_CAPTURE) {
    bool objects = capture->thread == thread
                       ? capture->mode != cudaStreamCaptureModeRelaxed
                       : capture->mode == cudaStreamCaptureModeGlobal &&
                             thread->capture_mode == cudaStreamCaptureModeGlobal;
    if (!objects) continue;
    capture->invalidated = true;
    error = cudaErrorStreamCaptureUnsupported;
  }
  return error;
}

static cudaError_t extend(cudaStream_t stream, struct sim_work *work, size_t also_after) {
  struct capture *capture = find(stream->captured);
  SIM_REQUIRE(!capture->invalidated, cudaErrorStreamCaptureInvalidated);
  const struct sim_node node = {
      .work = work, .device = stream->object.device, .after = {stream->captured.node, also_after}};
  SIM_TRY(weft__sim_add_node(&capture->nodes, node));
  stream->captured.node = capture->nodes.count;
  return cudaSuccess;
}

cudaError_t weft__sim_capture_work(cudaStream_t stream, struct sim_work *work) {
  return extend(stream, work, 0);
}

cudaError_t weft__sim_capture_wait(cudaStream_t stream, struct sim_capture_point point) {
  SIM_REQUIRE(find(point), cudaErrorInvalidValue);
  if (stream == weft__sim_device(stream->object.device)->legacy_stream)
    return weft__sim_forbid_capture(point, cudaErrorStreamCaptureImplicit);
  if (stream->captured.capture != point.capture) {
    if (weft__sim_forbid_capture(stream->captured, cudaErrorStreamCaptureMerge))
      return weft__sim_forbid_capture(point, cudaErrorStreamCaptureMerge);
    stream->captured = point;
  }
  return extend(stream, NULL, point.node);
}

static void finalize(void *capture) {
  weft__sim_clear_nodes(&((struct capture *)capture)->nodes);
}

static bool is_mode(enum cudaStreamCaptureMode mode) {
  return (unsigned)mode <= cudaStreamCaptureModeRelaxed;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
  static uint64_t last_number;
  SIM_ENTER(SIM_CONTEXT);
  SIM_REQUIRE(is_mode(mode), cudaErrorInvalidValue);
  SIM_REQUIRE(stream && stream != cudaStreamLegacy, cudaErrorStreamCaptureUnsupported);
  SIM_TRY(weft__sim_find_stream(&stream));
  SIM_TRY(weft__sim_device(stream->object.device)->fault);
  SIM_REQUIRE(!find(stream->captured), cudaErrorIllegalState);
  struct capture *capture =
      weft__sim_create_object(sizeof *capture, (struct sim_object){.kind = SIM_CAPTURE,
                                                                   .device = stream->object.device,
                                                                   .finalize = finalize});
  SIM_REQUIRE(capture, cudaErrorMemoryAllocation);
  capture->number = ++last_number;
  capture->origin = stream;
  capture->thread = weft__sim_thread();
  capture->mode = mode;
  stream->captured = (struct sim_capture_point){.capture = capture->number};
  return cudaSuccess;
}

// Says whether the last node follows every node that has work.
static bool all_joined(struct sim_nodes *nodes) {
  nodes->at[nodes->count - 1].joined = true;
  for (size_t i = nodes->count; i-- > 0;) {
    const struct sim_node *node = &nodes->at[i];
    if (!node->joined && node->work) return false;
    for (int j = 0; j < 2; j++)
      if (node->joined && node->after[j]) nodes->at[node->after[j] - 1].joined = true;
  }
  return true;
}

static cudaError_t make_graph(struct capture *capture, cudaGraph_t *graph) {
  SIM_REQUIRE(
      capture->mode == cudaStreamCaptureModeRelaxed || capture->thread == weft__sim_thread(),
      cudaErrorStreamCaptureWrongThread);
  SIM_TRY(extend(capture->origin, NULL, 0));
  SIM_REQUIRE(all_joined(&capture->nodes), cudaErrorStreamCaptureUnjoined);
  return graph ? weft__sim_create_graph(&capture->nodes, capture->object.device, graph)
               : cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
  SIM_ENTER(SIM_CONTEXT | SIM_RELEASES);
  SIM_TRY(weft__sim_find_stream(&stream));
  if (pGraph) *pGraph = NULL;
  struct capture *capture = find(stream->captured);
  SIM_REQUIRE(capture, cudaErrorIllegalState);
  if (capture->origin != stream)
    return weft__sim_forbid_capture(stream->captured, cudaErrorStreamCaptureUnmatched);
  cudaError_t error = make_graph(capture, pGraph);
  weft__sim_destroy_object(capture);
  return error;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream,
                                  enum cudaStreamCaptureStatus *pCaptureStatus) {
  SIM_ENTER(SIM_CONTEXT);
  SIM_TRY(weft__sim_find_stream(&stream));
  const struct capture *capture = find(stream->captured);
  if (!capture) return SIM_ANSWER(pCaptureStatus, cudaStreamCaptureStatusNone);
  return SIM_ANSWER(pCaptureStatus, capture->invalidated ? cudaStreamCaptureStatusInvalidated
                                                         : cudaStreamCaptureStatusActive);
}

cudaError_t weft__sim_swap_capture_mode(enum cudaStreamCaptureMode *mode) {
  SIM_REQUIRE(mode && is_mode(*mode), cudaErrorInvalidValue);
  struct sim_thread *thread = weft__sim_thread();
  enum cudaStreamCaptureMode previous = thread->capture_mode;
  thread->capture_mode = *mode;
  *mode = previous;
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
  SIM_ENTER(SIM_LOCAL | SIM_CONTEXT);
  return weft__sim_swap_capture_mode(mode);
}
