// A device's pools of stream slots: one for each priority, and one for each kind that is asked for,
// such as a type of handle, or shares and borrowed streams.
#ifndef WEFT_CUDA_STREAM_POOL_H_
#define WEFT_CUDA_STREAM_POOL_H_

#include "cuda/stream/slot.h"

struct weft__stream_pool_kind {
  const void *key;  // NULL for plain streams
  const char *name;
  int size;  // default: the `other_size` that the device's pools were created with
  // Ends a slot's attachment, before its stream. Runs on the device.
  void (*detach)(const void *key, void *attachment);
};

struct weft__stream_pool {
  struct weft__stream_pool *older;
  weft_device *device;
  struct weft__stream_pool_kind kind;
  int cuda_priority;
  weft_pool *leases;
  struct weft__stream_slot slots[];
};

// NULL if that is no priority.
struct weft__stream_pool *weft__stream_pool_at(const weft_device *device, weft_priority priority);

// The pool that has the kind's key, made on first use.
weft_status weft__stream_pool_of_kind(weft_device *device,
                                      const struct weft__stream_pool_kind *kind,
                                      struct weft__stream_pool **pool);

// The pool that a held lease came from, which must be the current device's.
weft_status weft__stream_pool_of_lease(weft_lease lease, struct weft__stream_pool **pool);

// As weft_pool_acquire. Runs on the device.
weft_status weft__stream_pool_acquire(weft_task *task, const struct weft__stream_pool *pool,
                                      weft_duration timeout, weft_lease *lease);

// Opens a root slot, and makes its stream on first use. Runs on the device.
weft_status weft__stream_pool_open(const struct weft__stream_pool *pool, weft_lease lease,
                                   weft_stream *stream);

// Makes a pool of `size` streams for each priority. Runs on the device.
weft_status weft__stream_pools_create(weft_device *device, int size, int other_size);

bool weft__stream_pools_are_idle(const weft_device *device);

// Fails every waiter and later acquirer.
void weft__stream_pools_fail(weft_device *device, weft_status fault);

// Destroys the attachments and streams. Runs on the device.
void weft__stream_pools_close(weft_device *device);

// Frees the pools. Fails, and keeps a pool, while one of its leases is out.
weft_status weft__stream_pools_free(weft_device *device);

#endif
