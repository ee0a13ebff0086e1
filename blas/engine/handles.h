// The engine's own cuBLAS handles. No program ever sees one, so each keeps cuBLAS's default for
// every setting, and gives the same bits. A thread holds one only while it enqueues.
#ifndef WEFT_BLAS_ENGINE_HANDLES_H_
#define WEFT_BLAS_ENGINE_HANDLES_H_

#include <weft/blas_lease.h>

typedef struct weft__handle {
  cublasHandle_t cublas;
  struct weft__handle *next;
} weft__handle;

typedef struct weft__handles weft__handles;

// NULL if memory ran out, which destroying allows.
weft__handles *weft__handles_create(void);
void weft__handles_destroy(weft__handles *handles);

// Makes a handle unless one is idle, so that the next take is quick. On the device.
weft_status weft__handles_reserve(weft__handles *handles);

// Takes an idle handle or makes one, and never waits. `workspace` has WEFT__WORKSPACE_BYTES, and no
// other stream uses it. On the device.
weft_status weft__handles_take(weft__handles *handles, cudaStream_t stream, void *workspace,
                               weft__handle **handle);
void weft__handles_put(weft__handles *handles, weft__handle *handle);

#endif  // WEFT_BLAS_ENGINE_HANDLES_H_
