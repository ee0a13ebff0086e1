// This layer's part of a device.
#ifndef WEFT_CUDA_COMPLETION_STATE_H_
#define WEFT_CUDA_COMPLETION_STATE_H_

#include "cuda/completion/poller.h"
#include "cuda/device/device.h"

// The streams and events of others that a device's callers are waiting for.
struct weft__foreign_waits {
  pthread_mutex_t lock;
  void *tree;
};

struct weft__completions {
  struct weft__device_poller poller;
  struct weft__markers markers;
  struct weft__foreign_waits foreign_waits;
};

#endif
