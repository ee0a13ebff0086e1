
#include "cuda/completion/batch.h"

#include <weft/cuda_status.h>
#include <weft/internal/clock.h>

// Smaller batches cost more than the queries that they save.
enum { MIN_MARKERS = 4 };

// The longest that slow work delays news of the rest of its batch: a few launch latencies.
#define MAX_DELAY (50 * WEFT_MICROSECOND)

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

// Work that has been found unfinished once is likely to hold a batch up.
static bool is_new(const struct weft__marker *marker) {
  return !marker->batch && !marker->was_queried && marker->options.event == marker->event;
}

static bool has_enough_new(const struct weft__marker_queue *queue) {
  int count = 0;
  for (; queue && count < MIN_MARKERS; queue = queue->next) count += is_new(queue->oldest);
  return count == MIN_MARKERS;
}

static cudaError_t enqueue(struct weft__batches *batches, const struct weft__marker_queue *queue) {
  batches->newest++;
  for (; queue; queue = queue->next) {
    struct weft__marker *marker = queue->oldest;
    if (!is_new(marker)) continue;
    cudaError_t error = cudaStreamWaitEvent(batches->stream, marker->event, cudaEventWaitDefault);
    if (error != cudaSuccess) return error;
    marker->batch = batches->newest;
  }
  return cudaEventRecord(batches->event, batches->stream);
}

void weft__batch_start(struct weft__batches *batches, const struct weft__marker_queue *queues) {
  if (!batches->stream || batches->pending || !has_enough_new(queues)) return;
  batches->due = batches->pending = enqueue(batches, queues) == cudaSuccess;
  if (!batches->pending) cudaGetLastError();
  batches->due_until = weft__now() + MAX_DELAY;
}

bool weft__batch_check(struct weft__batches *batches) {
  if (!batches->pending) return false;
  cudaError_t error = cudaEventQuery(batches->event);
  batches->pending = error == cudaErrorNotReady;
  batches->due = batches->pending && weft__now() < batches->due_until;
  if (error == cudaSuccess)
    batches->ended = batches->newest;
  else if (!batches->pending)
    cudaGetLastError();  // a fault shows in the markers' own queries
  return batches->due;
}
