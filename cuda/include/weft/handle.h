// Pools of any library's handles. A handle, its own stream and its workspace are leased as one, and
// return to the pool after the stream's work. End a lease with weft_stream_release or
// weft_stream_finish.
#ifndef WEFT_HANDLE_H_
#define WEFT_HANDLE_H_

#include <weft/stream.h>

WEFT__BEGIN

typedef struct weft_handle_lease {
  void *handle;
  void *workspace;
  size_t workspace_bytes;
  weft_stream stream;
} weft_handle_lease;

// Each device has one pool for each address of such a struct, made on first use. The struct must
// outlive the runtime. The callbacks run on the device, and must not wait.
typedef struct weft_handle_type {
  const char *name;
  int count;  // default: weft_cuda_options.handles
  size_t workspace_bytes;
  // Runs when a place in the pool is first leased, and again if it failed.
  weft_status (*create)(void *arg, void **handle);
  // Runs at every grant, to bind the stream and workspace and undo what the last holder set. May be
  // NULL.
  weft_status (*reset)(void *arg, const weft_handle_lease *lease);
  // Runs in weft_runtime_destroy. May be NULL.
  void (*destroy)(void *arg, void *handle);
  void *arg;
} weft_handle_type;

// Leases a handle of the current device. With WEFT_NO_WAIT, any thread; otherwise waits.
WEFT_MUST_CHECK weft_status weft_handle_acquire(weft_task *task, const weft_handle_type *type,
                                                weft_duration timeout, weft_handle_lease *lease);

// The pool behind weft_handle_acquire: for its counts, weft_pool_acquire_all and
// weft_options.needs. Any thread.
WEFT_MUST_CHECK weft_status weft_handle_pool(weft_device *device, const weft_handle_type *type,
                                             weft_pool **pool);

// The handle of a lease that came straight from such a pool, whose `create` must be `type`'s. Any
// thread, on the device.
WEFT_MUST_CHECK weft_status weft_handle_open(const weft_handle_type *type, weft_lease granted,
                                             weft_handle_lease *lease);

WEFT__END

#endif
