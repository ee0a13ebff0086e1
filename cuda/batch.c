#include "cuda/batch.h"

#include <weft/cuda_status.h>

#include "cuda/clock.h"

// Smaller batches cost more than the queries that they save.
enum { MIN_OTHERS = 4 };

// The longest that slow work delays news of the rest of its batch: a few launch latencies.
#define PATIENCE (50 * WEFT_MICROSECOND)

weft_status weft__batches_create(struct weft__batches *batches) {
  WEFT_TRY(weft_cuda(cudaEventCreateWithFlags(&batches->event, cudaEventDisableTiming)));
  return weft_cuda(cudaStreamCreateWithFlags(&batches->stream, cudaStreamNonBlocking));
}

void weft__batches_destroy(struct weft__batches *batches) {
  if (batches->stream) {
    cudaStreamSynchronize(batches->stream);
    cudaStreamDestroy(batches->stream);
  }
  if (batches->event) cudaEventDestroy(batches->event);
}

void weft__batch_join(struct weft__batches *batches, struct weft__marker *marker, size_t others) {
  marker->joined = false;
  if (!batches->stream || others < MIN_OTHERS || marker->watch.event != marker->event ||
      atomic_load_explicit(&batches->stalled, memory_order_relaxed))
    return;
  marker->joined =
      cudaStreamWaitEvent(batches->stream, marker->event, cudaEventWaitDefault) == cudaSuccess;
  if (!marker->joined) cudaGetLastError();
}

void weft__batch_admit(struct weft__batches *batches, struct weft__marker *marker) {
  marker->batch = marker->joined ? batches->newest + 1 : 0;
  batches->wanted |= marker->joined;
}

void weft__batch_start(struct weft__batches *batches) {
  if (!batches->wanted || batches->pending) return;
  if (cudaEventRecord(batches->event, batches->stream) != cudaSuccess) {
    cudaGetLastError();
    return;
  }
  batches->newest++;
  batches->wanted = false;
  batches->due = batches->pending = true;
  batches->patient_until = weft__cuda_now() + PATIENCE;
}

bool weft__batch_check(struct weft__batches *batches) {
  if (!batches->pending) return false;
  cudaError_t error = cudaEventQuery(batches->event);
  batches->pending = error == cudaErrorNotReady;
  batches->due = batches->pending && weft__cuda_now() < batches->patient_until;
  atomic_store_explicit(&batches->stalled, batches->pending && !batches->due, memory_order_relaxed);
  if (error == cudaSuccess)
    batches->ended = batches->newest;
  else if (!batches->pending)
    cudaGetLastError();  // a fault shows in the markers' own queries
  return batches->due;
}
