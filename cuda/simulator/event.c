#include "cuda/simulator/call.h"
#include "cuda/simulator/capture.h"
#include "cuda/simulator/memory_pool.h"

// An event stands for the operation or the capture point where it was last recorded, if any.
struct CUevent_st {
  struct sim_object object;
  unsigned flags;
  struct sim_operation *recorded;
  struct sim_capture_point captured;
};

static void finalize(void *event) {
  weft__sim_assign(&((cudaEvent_t)event)->recorded, NULL);
}

static cudaError_t create(cudaEvent_t *out, unsigned flags) {
  const unsigned known = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
  SIM_REQUIRE(out && !(flags & ~known), cudaErrorInvalidValue);
  SIM_REQUIRE(!(flags & cudaEventInterprocess) || (flags & cudaEventDisableTiming),
              cudaErrorInvalidValue);
  int device = weft__sim_thread()->device;
  cudaEvent_t event = weft__sim_create_object(
      sizeof *event, (struct sim_object){.kind = SIM_EVENT,
                                         .device = device,
                                         .counter = &weft__sim_device(device)->usage.events,
                                         .finalize = finalize});
  SIM_REQUIRE(event, cudaErrorMemoryAllocation);
  event->flags = flags;
  *out = event;
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
  SIM_ENTER(SIM_HEALTHY);
  return create(event, cudaEventDefault);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  SIM_ENTER(SIM_HEALTHY);
  return create(event, flags);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  SIM_ENTER(SIM_CONTEXT | SIM_RELEASES);
  return weft__sim_destroy_handle(event, SIM_EVENT);
}

static cudaError_t check(cudaEvent_t event) {
  SIM_REQUIRE(weft__sim_is_object(event, SIM_EVENT), cudaErrorInvalidResourceHandle);
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  SIM_ENTER(SIM_CONTEXT);
  SIM_TRY(check(event));
  SIM_TRY(weft__sim_find_stream(&stream));
  SIM_REQUIRE(event->object.device == stream->object.device, cudaErrorInvalidResourceHandle);
  if (weft__sim_is_capturing(stream->captured)) {
    SIM_TRY(weft__sim_capture_work(stream, NULL));
    event->captured = stream->captured;
    weft__sim_assign(&event->recorded, NULL);
  } else {
    SIM_TRY(weft__sim_append(stream, NULL, NULL));
    event->captured = (struct sim_capture_point){0};
    weft__sim_assign(&event->recorded, stream->last);
  }
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  SIM_ENTER(SIM_CONTEXT);
  SIM_TRY(check(event));
  SIM_TRY(weft__sim_find_stream(&stream));
  SIM_REQUIRE(flags <= cudaEventWaitExternal, cudaErrorInvalidValue);
  if (event->captured.capture) return weft__sim_capture_wait(stream, event->captured);
  if (!event->recorded) return cudaSuccess;
  SIM_TRY(weft__sim_forbid_capture(stream->captured, cudaErrorStreamCaptureIsolation));
  return weft__sim_append(stream, NULL, event->recorded);
}

static cudaError_t check_observable(cudaEvent_t event) {
  SIM_TRY(check(event));
  SIM_TRY(weft__sim_forbid_capture(event->captured, cudaErrorCapturedEvent));
  SIM_REQUIRE(!event->captured.capture, cudaErrorInvalidValue);
  return weft__sim_report(weft__sim_check_unsafe_call());
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  SIM_ENTER(SIM_PLAIN);
  SIM_TRY(check_observable(event));
  return weft__sim_report(weft__sim_query(event->recorded, event->object.device));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  SIM_ENTER(SIM_PLAIN);
  SIM_TRY(check_observable(event));
  weft__sim_observe_frees();
  return weft__sim_report(weft__sim_wait(event->recorded, event->object.device));
}

static cudaError_t finish_time(cudaEvent_t event, double *ms) {
  SIM_TRY(check_observable(event));
  SIM_REQUIRE(event->recorded && !(event->flags & cudaEventDisableTiming),
              cudaErrorInvalidResourceHandle);
  SIM_TRY(weft__sim_device(event->object.device)->fault);
  SIM_REQUIRE(event->recorded->finished, cudaErrorNotReady);
  const struct timespec *time = &event->recorded->finish_time;
  *ms = (double)time->tv_sec * 1e3 + (double)time->tv_nsec / 1e6;
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
  SIM_ENTER(SIM_CONTEXT);
  double from = 0;
  double to = 0;
  SIM_TRY(finish_time(start, &from));
  SIM_TRY(finish_time(end, &to));
  SIM_REQUIRE(start->object.device == end->object.device, cudaErrorInvalidResourceHandle);
  return SIM_ANSWER(ms, (float)(to - from));
}
