// Starting and ending the accounting of a runtime's memory.
#ifndef WEFT_CUDA_MEMORY_MEMORY_H_
#define WEFT_CUDA_MEMORY_MEMORY_H_

#include <pthread.h>
#include <weft/memory.h>

// As in weft_cuda_options.
struct weft__memory_options {
  size_t cap;
  size_t kept;
  weft_allocator allocator;
};

// The live allocations of a whole runtime, since one device's stream may free another's memory.
struct weft__allocations {
  pthread_mutex_t lock;
  void *tree;  // of weft_allocation, by address
};

// A device's life, in order. The first and the last run on the device.
weft_status weft__memory_create(weft_device *device, struct weft__memory_options options);
void weft__memory_start(weft_device *device, struct weft__allocations *allocations);
void weft__memory_close(weft_device *device);

// Frees what was never freed, before the devices close. No work may still use it.
void weft__allocations_destroy(struct weft__allocations *allocations);

#endif
