#include "blas/gemm/launchers.h"

#include <pthread.h>
#include <stdlib.h>
#include <weft/internal/atomic.h>

#include "blas/planner/product.h"

typedef struct launcher {
  unsigned users;        // atomic; only steers the choice of a launcher
  pthread_mutex_t lock;  // guards the rest
  cudaStream_t cuda;     // made on first use
  void *scratch;         // the runtime frees it when it is destroyed
  size_t scratch_bytes;
} launcher;

struct weft__launchers {
  size_t count;
  launcher at[];
};

weft__launchers *weft__launchers_create(size_t count) {
  weft__launchers *launchers = calloc(1, sizeof *launchers + count * sizeof(launcher));
  if (!launchers) return NULL;
  launchers->count = count;
  for (size_t i = 0; i < count; i++) pthread_mutex_init(&launchers->at[i].lock, NULL);
  return launchers;
}

void weft__launchers_destroy(weft__launchers *launchers) {
  for (size_t i = 0; launchers && i < launchers->count; i++) {
    if (launchers->at[i].cuda) cudaStreamDestroy(launchers->at[i].cuda);
    pthread_mutex_destroy(&launchers->at[i].lock);
  }
  free(launchers);
}

weft_status weft__launch_quota_create(weft__launchers *launchers, weft__launch_quota *quota) {
  *quota = (weft__launch_quota){.launchers = launchers};
  return weft_semaphore_create(launchers->count, &quota->permits);
}

void weft__launch_quota_destroy(const weft__launch_quota *quota) {
  weft_semaphore_destroy(quota->permits);
}

static launcher *join_least_busy(weft__launchers *launchers) {
  for (;;) {
    launcher *best = launchers->at;
    unsigned fewest = WEFT__LOAD(&best->users, RELAXED);
    for (size_t i = 1; i < launchers->count && fewest > 0; i++) {
      const unsigned users = WEFT__LOAD(&launchers->at[i].users, RELAXED);
      if (users >= fewest) continue;
      fewest = users;
      best = &launchers->at[i];
    }
    if (WEFT__CAS(&best->users, &fewest, fewest + 1)) return best;
  }
}

// A new stream gets the priority of a leased handle's, which is midway.
static weft_status borrow_stream(weft_task *task, launcher *self, weft_stream *stream) {
  if (!self->cuda) {
    int least = 0;
    int greatest = 0;
    cudaStream_t made = NULL;
    WEFT_TRY(weft_cuda(cudaDeviceGetStreamPriorityRange(&least, &greatest)));
    WEFT_TRY(weft_cuda(
        cudaStreamCreateWithPriority(&made, cudaStreamNonBlocking, (least + greatest) / 2)));
    self->cuda = made;
  }
  return weft_stream_borrow(task, self->cuda, stream);
}

static weft_status grow_scratch(launcher *self, const weft_stream *stream, size_t bytes) {
  if (bytes <= self->scratch_bytes) return WEFT_OK;
  size_t room = 1;
  while (room < bytes) room *= 2;
  WEFT_TRY(weft_memory_free(stream, self->scratch));
  self->scratch_bytes = 0;
  WEFT_TRY(weft_memory_alloc(NULL, stream, WEFT_MEMORY_DEVICE, room, &self->scratch));
  self->scratch_bytes = room;
  return WEFT_OK;
}

static weft_status run_on(weft_task *task, launcher *self, weft__launch *launch) {
  weft_stream stream = {0};
  pthread_mutex_lock(&self->lock);
  weft_status status = borrow_stream(task, self, &stream);
  if (!status) status = grow_scratch(self, &stream, launch->scratch_bytes);
  if (!status) status = launch->enqueue(&stream, self->scratch, launch->arg);
  pthread_mutex_unlock(&self->lock);
  const weft_status finished = stream.device ? weft_stream_finish(task, &stream) : WEFT_OK;
  // Asking again tells the work's error from the task's own.
  if (!status && finished) status = weft_device_wait_stream(task, stream.device, stream.cuda);
  launch->outcome = status;
  return status ? status : finished;
}

weft_status weft__launchers_run(weft_task *task, const weft__launch_quota *quota,
                                weft__launch *launch) {
  launch->outcome = weft_semaphore_acquire(task, quota->permits, WEFT_UNINTERRUPTIBLE);
  WEFT_TRY(launch->outcome);
  launcher *self = join_least_busy(quota->launchers);
  const weft_status status = run_on(task, self, launch);
  WEFT__SUB(&self->users, 1);
  weft_semaphore_release(quota->permits);
  return status;
}
