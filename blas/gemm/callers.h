// The callers of weft_gemm on one device, in classes by group and priority.
//
// Callers lead batches for each other, wake each other and queue for permits, so they rely on each
// other to run. They do so only within a class, where whatever keeps one task from running (busy
// workers, more urgent work, a paused runtime) would keep the others from running too.
#ifndef WEFT_BLAS_GEMM_CALLERS_H_
#define WEFT_BLAS_GEMM_CALLERS_H_

#include <stdalign.h>
#include <weft/gemm_product.h>
#include <weft/internal/atomic.h>

#include "blas/gemm/launchers.h"

enum { WEFT__GEMM_CACHE_LINE = 64 };

// See coalesce.c. Both fields are atomic.
typedef struct weft__request_queue {
  alignas(WEFT__GEMM_CACHE_LINE) struct weft__request *newest;  // NULL with no combiner
  unsigned arrivals;
} weft__request_queue;

typedef struct weft__caller_class {
  const weft_group *group;
  weft_priority priority;
  struct weft__caller_class *older;
  weft__launch_quota batches;
  weft__launch_quota calls;  // of cuBLAS, kept apart so that large products hold up no batch
  // One for each kernel: by type, and without or with TF32.
  weft__request_queue queues[WEFT_GEMM_COMPLEX_DOUBLE + 1][2];
} weft__caller_class;

// The task's class, which lasts as long as the device.
weft_status weft__caller_class_of(weft_task *task, weft_device *device,
                                  weft__caller_class **callers);

#endif  // WEFT_BLAS_GEMM_CALLERS_H_
