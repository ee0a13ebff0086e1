#include "cuda/simulator/stream.h"

#include "cuda/simulator/call.h"
#include "cuda/simulator/capture.h"
#include "cuda/simulator/memory_pool.h"

enum { LEAST_PRIORITY = 0, GREATEST_PRIORITY = -5 };

static void finalize(void *stream) {
  weft__sim_assign(&((cudaStream_t)stream)->last, NULL);
}

static cudaStream_t create(int device, size_t *counter) {
  static unsigned long long last_id;
  cudaStream_t stream = weft__sim_create_object(
      sizeof *stream,
      (struct sim_object){
          .kind = SIM_STREAM, .device = device, .counter = counter, .finalize = finalize});
  if (stream) stream->id = ++last_id;
  return stream;
}

static cudaStream_t legacy_stream(int device) {
  cudaStream_t *stream = &weft__sim_device(device)->legacy_stream;
  if (!*stream) *stream = create(device, NULL);
  return *stream;
}

static cudaStream_t per_thread_stream(const struct sim_thread *thread) {
  SIM_FOR_EACH(cudaStream_t, stream, SIM_STREAM) {
    if (stream->thread == thread && stream->object.device == thread->device) return stream;
  }
  cudaStream_t stream = create(thread->device, NULL);
  if (stream) stream->thread = thread;
  return stream;
}

cudaError_t weft__sim_find_stream(cudaStream_t *stream) {
  if (*stream && *stream != cudaStreamLegacy && *stream != cudaStreamPerThread) {
    SIM_REQUIRE(weft__sim_is_object(*stream, SIM_STREAM), cudaErrorInvalidResourceHandle);
    return cudaSuccess;
  }
  const struct sim_thread *thread = weft__sim_thread();
  weft__sim_select(thread->device < 0 ? 0 : thread->device);
  *stream =
      *stream == cudaStreamPerThread ? per_thread_stream(thread) : legacy_stream(thread->device);
  SIM_REQUIRE(*stream, cudaErrorMemoryAllocation);
  return cudaSuccess;
}

static bool is_legacy(cudaStream_t stream) {
  return stream == weft__sim_device(stream->object.device)->legacy_stream;
}

static cudaError_t push(cudaStream_t stream, struct sim_work *work, struct sim_operation *after) {
  struct sim_operation *const blockers[] = {stream->last, after};
  struct sim_operation *operation =
      weft__sim_submit(work, stream->object.device, stream->priority, blockers, 2);
  SIM_REQUIRE(operation, cudaErrorMemoryAllocation);
  weft__sim_assign(&stream->last, NULL);
  stream->last = operation;
  return cudaSuccess;
}

static cudaError_t follow(cudaStream_t stream, cudaStream_t leader) {
  bool leader_busy = leader && leader != stream && leader->last && !leader->last->finished;
  return leader_busy ? push(stream, NULL, leader->last) : cudaSuccess;
}

// The legacy stream and its device's blocking streams each wait for the other's earlier work.
static cudaError_t order_implicitly(cudaStream_t stream) {
  if (stream->flags & cudaStreamNonBlocking) return cudaSuccess;
  if (!is_legacy(stream))
    return follow(stream, weft__sim_device(stream->object.device)->legacy_stream);
  SIM_FOR_EACH(cudaStream_t, other, SIM_STREAM) {
    if (other->object.device != stream->object.device || (other->flags & cudaStreamNonBlocking))
      continue;
    SIM_TRY(weft__sim_forbid_capture(other->captured, cudaErrorStreamCaptureImplicit));
    SIM_TRY(follow(stream, other));
  }
  return cudaSuccess;
}

cudaError_t weft__sim_append(cudaStream_t stream, struct sim_work *work,
                             struct sim_operation *after) {
  SIM_TRY(weft__sim_device(stream->object.device)->fault);
  SIM_TRY(order_implicitly(stream));
  return push(stream, work, after);
}

cudaError_t weft__sim_enqueue(cudaStream_t stream, struct sim_work *work) {
  SIM_REQUIRE(work, cudaErrorMemoryAllocation);
  cudaError_t error = weft__sim_is_capturing(stream->captured)
                          ? weft__sim_capture_work(stream, work)
                          : weft__sim_append(stream, work, NULL);
  weft__sim_work_release(work);
  return error;
}

cudaError_t weft__sim_launch(cudaStream_t stream, struct sim_work *work) {
  if (stream->object.device != weft__sim_thread()->device) {
    weft__sim_work_release(work);
    return weft__sim_report(cudaErrorInvalidResourceHandle);
  }
  if (work) work->is_kernel = true;
  return weft__sim_enqueue(stream, work);
}

cudaError_t weft__sim_synchronize(cudaStream_t stream, bool block) {
  SIM_TRY(weft__sim_find_stream(&stream));
  SIM_TRY(weft__sim_forbid_capture(stream->captured, cudaErrorStreamCaptureUnsupported));
  if (is_legacy(stream)) SIM_TRY(order_implicitly(stream));
  if (block) weft__sim_observe_frees();
  return weft__sim_report(
      (block ? weft__sim_wait : weft__sim_query)(stream->last, stream->object.device));
}

static cudaError_t create_for_user(cudaStream_t *out, unsigned flags, int priority) {
  SIM_REQUIRE(out && flags <= cudaStreamNonBlocking, cudaErrorInvalidValue);
  int device = weft__sim_thread()->device;
  cudaStream_t stream = create(device, &weft__sim_device(device)->usage.streams);
  SIM_REQUIRE(stream, cudaErrorMemoryAllocation);
  stream->flags = flags;
  stream->priority = priority < GREATEST_PRIORITY ? GREATEST_PRIORITY : priority;
  if (priority > LEAST_PRIORITY) stream->priority = LEAST_PRIORITY;
  *out = stream;
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream) {
  SIM_ENTER(SIM_HEALTHY);
  return create_for_user(pStream, cudaStreamDefault, 0);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
  SIM_ENTER(SIM_HEALTHY);
  return create_for_user(pStream, flags, 0);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority) {
  SIM_ENTER(SIM_HEALTHY);
  return create_for_user(pStream, flags, priority);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  SIM_ENTER(SIM_CONTEXT | SIM_RELEASES);
  return weft__sim_destroy_handle(stream, SIM_STREAM);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
  SIM_ENTER(SIM_CONTEXT);
  if (leastPriority) *leastPriority = LEAST_PRIORITY;
  if (greatestPriority) *greatestPriority = GREATEST_PRIORITY;
  return cudaSuccess;
}

#define STREAM_GETTER(function, traits, in_capture, pointer, out, field)                       \
  cudaError_t function(cudaStream_t hStream, pointer out) {                                    \
    SIM_ENTER(traits);                                                                         \
    SIM_TRY(weft__sim_find_stream(&hStream));                                                  \
    if (!(in_capture))                                                                         \
      SIM_TRY(weft__sim_forbid_capture(hStream->captured, cudaErrorStreamCaptureUnsupported)); \
    return SIM_ANSWER(out, hStream->field);                                                    \
  }

STREAM_GETTER(cudaStreamGetPriority, SIM_CONTEXT, true, int *, priority, priority)
STREAM_GETTER(cudaStreamGetFlags, SIM_CONTEXT, true, unsigned *, flags, flags)
STREAM_GETTER(cudaStreamGetDevice, SIM_PLAIN, false, int *, device, object.device)
STREAM_GETTER(cudaStreamGetId, SIM_CONTEXT, false, unsigned long long *, streamId, id)

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  SIM_ENTER(SIM_CONTEXT | SIM_UNSAFE);
  return weft__sim_synchronize(stream, false);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  SIM_ENTER(SIM_CONTEXT | SIM_UNSAFE);
  return weft__sim_synchronize(stream, true);
}

struct host_call {
  cudaHostFn_t function;
  void *data;
};

static cudaError_t call_host(void *payload) {
  const struct host_call *call = payload;
  call->function(call->data);
  return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData) {
  SIM_ENTER(SIM_CONTEXT);
  SIM_REQUIRE(fn, cudaErrorInvalidValue);
  SIM_TRY(weft__sim_find_stream(&stream));
  const struct host_call call = {fn, userData};
  return weft__sim_enqueue(stream, weft__sim_work_create(call_host, &call, sizeof call));
}
