#include "blas/engine/handles.h"

#include <pthread.h>
#include <stdlib.h>

#include "blas/lease/workspace.h"
#include "blas/planner/product.h"
#include "cuda/base/capture.h"

struct weft__handles {
  pthread_mutex_t lock;
  weft__handle *idle;
};

weft__handles *weft__handles_create(void) {
  weft__handles *handles = malloc(sizeof *handles);
  if (handles) *handles = (weft__handles){.lock = PTHREAD_MUTEX_INITIALIZER};
  return handles;
}

void weft__handles_destroy(weft__handles *handles) {
  if (!handles) return;
  for (weft__handle *handle = handles->idle, *next; handle; handle = next) {
    next = handle->next;
    cublasDestroy(handle->cublas);
    free(handle);
  }
  pthread_mutex_destroy(&handles->lock);
  free(handles);
}

static weft_status take_or_make(weft__handles *handles, weft__handle **handle) {
  pthread_mutex_lock(&handles->lock);
  *handle = handles->idle;
  if (*handle) handles->idle = (*handle)->next;
  pthread_mutex_unlock(&handles->lock);
  if (*handle) return WEFT_OK;
  *handle = malloc(sizeof **handle);
  if (!*handle) return weft__gemm_no_memory();
  WEFT__RELAX_CAPTURE_MODE();  // the caller may be capturing a run
  const weft_status status = weft_cublas(cublasCreate(&(*handle)->cublas));
  if (status) free(*handle);
  return status;
}

weft_status weft__handles_reserve(weft__handles *handles) {
  weft__handle *handle = NULL;
  WEFT_TRY(take_or_make(handles, &handle));
  weft__handles_put(handles, handle);
  return WEFT_OK;
}

weft_status weft__handles_take(weft__handles *handles, cudaStream_t stream, void *workspace,
                               weft__handle **handle) {
  WEFT_TRY(take_or_make(handles, handle));
  cublasHandle_t cublas = (*handle)->cublas;
  weft_status status = weft_cublas(cublasSetStream(cublas, stream));
  if (!status) status = weft_cublas(cublasSetWorkspace(cublas, workspace, WEFT__WORKSPACE_BYTES));
  if (status) weft__handles_put(handles, *handle);
  return status;
}

void weft__handles_put(weft__handles *handles, weft__handle *handle) {
  pthread_mutex_lock(&handles->lock);
  handle->next = handles->idle;
  handles->idle = handle;
  pthread_mutex_unlock(&handles->lock);
}
