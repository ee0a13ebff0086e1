#ifndef WEFT_CUDA_CLOCK_H_
#define WEFT_CUDA_CLOCK_H_

#include <time.h>
#include <weft/types.h>

// Real time. Under the debug scheduler nothing may go by it, or runs would differ.
static inline int64_t weft__cuda_now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * WEFT_SECOND + time.tv_nsec;
}

#endif
