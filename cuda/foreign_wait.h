#ifndef WEFT_CUDA_FOREIGN_WAIT_H_
#define WEFT_CUDA_FOREIGN_WAIT_H_

#include <pthread.h>

// The streams and events of others that a device's callers are waiting for.
struct weft__foreign_waits {
  pthread_mutex_t lock;
  void *tree;
};

#endif
