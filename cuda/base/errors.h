#ifndef WEFT_CUDA_BASE_ERRORS_H_
#define WEFT_CUDA_BASE_ERRORS_H_

#include <errno.h>
#include <weft/status.h>

// The first of two errors. Both arguments are evaluated, in no fixed order.
static inline weft_status weft__first(weft_status first, weft_status second) {
  return first ? first : second;
}

static inline weft_status weft__no_host_memory(const char *what) {
  return weft_fail(WEFT_NO_MEMORY, ENOMEM, "no host memory for %s", what);
}

#endif
