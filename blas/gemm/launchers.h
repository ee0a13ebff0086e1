// The streams that weft_gemm keeps for itself, each with scratch memory.
//
// They are not leased, since a pool may grant a lease to a task that cannot run for a long time. A
// thread locks one only while it enqueues, and the stream's order keeps its users' scratch apart.
#ifndef WEFT_BLAS_GEMM_LAUNCHERS_H_
#define WEFT_BLAS_GEMM_LAUNCHERS_H_

#include <weft/cuda.h>

typedef struct weft__launchers weft__launchers;

// NULL if memory ran out, which destroying allows. Destroy them on the device.
weft__launchers *weft__launchers_create(size_t count);
void weft__launchers_destroy(weft__launchers *launchers);

// The right of some callers to have as many launches under way as there are launchers.
typedef struct weft__launch_quota {
  weft__launchers *launchers;
  weft_semaphore *permits;
} weft__launch_quota;

weft_status weft__launch_quota_create(weft__launchers *launchers, weft__launch_quota *quota);
void weft__launch_quota_destroy(const weft__launch_quota *quota);

typedef struct weft__launch {
  // Called with the launcher locked, so it must not wait.
  weft_status (*enqueue)(const weft_stream *stream, void *scratch, void *arg);
  void *arg;
  size_t scratch_bytes;
  weft_status outcome;  // of the work alone; set by the run
} weft__launch;

// Runs the launch on the least busy launcher. The result is its outcome, or an error that the task
// had left in cudaGetLastError. On the device; parks until the work has ended, whatever is
// cancelled.
weft_status weft__launchers_run(weft_task *task, const weft__launch_quota *quota,
                                weft__launch *launch);

#endif  // WEFT_BLAS_GEMM_LAUNCHERS_H_
