// A bank is a pool of holds: a device has one for each priority of stream, one for each type of
// handle, and one for shares and borrowed streams.
#ifndef WEFT_CUDA_BANK_H_
#define WEFT_CUDA_BANK_H_

#include <weft/handle.h>

#include "cuda/hold.h"

struct weft__bank {
  struct weft__bank *older;
  weft_device *device;
  const weft_handle_type *type;  // NULL for plain streams
  int cuda_priority;
  weft_pool *pool;
  size_t size;
  struct weft__hold holds[];
};

// The device's banks, newest first.
struct weft__bank *weft__banks(const weft_device *device);

// Adds a bank. The caller has the device's lock, or is enrolling it.
weft_status weft__bank_create(weft_device *device, const char *name, size_t size,
                              const weft_handle_type *type, int cuda_priority,
                              struct weft__bank **bank);

// The bank of `type`, made on first use.
weft_status weft__bank_of_type(weft_device *device, const weft_handle_type *type,
                               struct weft__bank **bank);

// The bank that a held lease came from, which must be the current device's.
weft_status weft__bank_of_lease(weft_lease lease, struct weft__bank **bank);

// As weft_pool_acquire. Runs on the device.
weft_status weft__bank_acquire(weft_task *task, const struct weft__bank *bank,
                               weft_duration timeout, weft_lease *lease);

// Starts a root hold, and makes its stream on first use. Runs on the device.
weft_status weft__bank_open(const struct weft__bank *bank, weft_lease lease, weft_stream *stream);

bool weft__banks_are_idle(const weft_device *device);

// Destroys the handles and streams. Runs on the device.
void weft__banks_close(weft_device *device);

// Frees the banks. Fails, and keeps a bank, while one of its leases is out.
weft_status weft__banks_free(weft_device *device);

#endif
