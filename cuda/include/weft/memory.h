// Stream-ordered memory, and copies.
#ifndef WEFT_MEMORY_H_
#define WEFT_MEMORY_H_

#include <cuda_runtime_api.h>
#include <weft/stream.h>

WEFT__BEGIN

typedef enum weft_memory_kind {
  WEFT_MEMORY_DEVICE,
  WEFT_MEMORY_PINNED,  // on the host, and mapped on every enrolled device
  WEFT_MEMORY_MANAGED,
} weft_memory_kind;

// One allocation, as an allocator sees it.
typedef struct weft_allocation {
  void *data;
  size_t bytes;
  weft_memory_kind kind;
  weft_device *device;
} weft_allocation;

// The user's own allocator, for all that this header allocates, buffers and workspaces included.
// Both calls are ordered on `stream`, as cudaMallocAsync and cudaFreeAsync are, and run with its
// device current for CUDA. They may overlap, and must not wait.
typedef struct weft_allocator {
  // Sets `allocation->data`, aligned to 256 bytes.
  weft_status (*allocate)(void *arg, weft_allocation *allocation, cudaStream_t stream);
  void (*free)(void *arg, const weft_allocation *allocation, cudaStream_t stream);
  void *arg;
} weft_allocator;

// Allocates for the stream's later work; the host and other streams may use the memory once the
// stream has got that far. Any thread.
//
// With a NULL stream it allocates on the current device, for anyone's use at once. Waits.
//
// Zero bytes give NULL. Past the device's cap it fails with WEFT_FULL. Destroying the runtime frees
// what is left.
WEFT_MUST_CHECK weft_status weft_memory_alloc(weft_task *task, const weft_stream *stream,
                                              weft_memory_kind kind, size_t bytes, void **data);

// Frees after the stream's earlier work. A NULL stream says that no work uses the memory any more,
// and needs a current device. NULL data is allowed. On a device with no memory pools, it blocks the
// thread until the device is idle. Any thread.
weft_status weft_memory_free(const weft_stream *stream, void *data);

// The bytes that count towards the cap: allocated, and not yet passed to weft_memory_free. Any
// thread.
size_t weft_memory_used(const weft_device *device);

// Gives back to the system what the device's pools hold and nobody uses. Waits.
WEFT_MUST_CHECK weft_status weft_memory_trim(weft_task *task, weft_device *device);

// Enqueues a copy between any two places, whoever allocated them. With host memory that is not
// pinned, CUDA may block the calling thread. Any thread.
WEFT_MUST_CHECK weft_status weft_memory_copy(const weft_stream *stream, void *to, const void *from,
                                             size_t bytes);

WEFT__END

#endif
