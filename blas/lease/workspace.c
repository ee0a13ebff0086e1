// A hash table by handle. Every grant looks in it, so it has no lock: entries are reused, and never
// freed.
#include "blas/lease/workspace.h"

#include <stdlib.h>
#include <weft/internal/atomic.h>

enum { BUCKETS = 251 };

typedef struct entry {
  cublasHandle_t handle;  // atomic; NULL while the entry is free
  cudaStream_t stream;    // these two belong to the handle's holder
  void *workspace;
  struct entry *next;
} entry;

static entry *buckets[BUCKETS];

static entry **bucket_of(cublasHandle_t handle) {
  return &buckets[(uintptr_t)handle % BUCKETS];
}

static entry *first(cublasHandle_t handle) {
  return WEFT__LOAD(bucket_of(handle), SEQ_CST);  // pairs with the push in weft__workspace_add
}

static entry *find(cublasHandle_t handle) {
  entry *at = first(handle);
  while (at && WEFT__LOAD(&at->handle, RELAXED) != handle) at = at->next;
  return at;
}

weft_status weft__workspace_add(cublasHandle_t handle) {
  for (entry *at = first(handle); at; at = at->next) {
    // Pairs with weft__workspace_remove.
    if (WEFT__CAS(&at->handle, &(cublasHandle_t){NULL}, handle)) return WEFT_OK;
  }
  entry *made = calloc(1, sizeof *made);
  if (!made) return weft_fail(WEFT_NO_MEMORY, 0, "out of memory for a cuBLAS handle's record");
  made->handle = handle;
  // Pairs with `first`.
  while (!WEFT__CAS(bucket_of(handle), &made->next, made)) continue;
  return WEFT_OK;
}

void weft__workspace_note(const weft_handle_lease *lease) {
  entry *found = find(lease->handle);  // NULL if a copy of the type has a `create` of its own
  if (!found) return;
  found->stream = lease->stream.cuda;
  found->workspace = lease->workspace_bytes >= WEFT__WORKSPACE_BYTES ? lease->workspace : NULL;
}

void weft__workspace_remove(cublasHandle_t handle) {
  entry *found = find(handle);
  if (!found) return;
  found->stream = NULL;
  found->workspace = NULL;
  WEFT__STORE(&found->handle, NULL, SEQ_CST);  // pairs with weft__workspace_add
}

void *weft__workspace_of(const weft_blas_lease *lease) {
  const entry *found = find(lease->handle);
  return found && found->stream == lease->stream.cuda ? found->workspace : NULL;
}
