// Giving a runtime its devices.
#ifndef WEFT_ENROL_H_
#define WEFT_ENROL_H_

#include <weft/memory.h>
#include <weft/types.h>

WEFT__BEGIN

// Zero in any field selects its default. Counts and sizes are for each device.
typedef struct weft_cuda_options {
  const int *devices;  // CUDA ordinals; default: every device
  size_t device_count;
  const int *default_device;  // default: the first enrolled
  int workers;                // default: as many as the host group has, up to 8
  int streams;                // at each priority; default 64
  int handles;                // of each library; default 8
  size_t memory_cap;          // the most bytes allocated at once; default: no cap
  size_t memory_kept;         // a fixed release threshold for each kind; default: follows the room
  weft_allocator allocator;   // default: stream-ordered pools, private to this runtime
} weft_cuda_options;

// Adds a group for each device, and turns on peer access between those that have it, while
// connections last. No other device gets a context. It succeeds once for a runtime, before the
// tasks that use devices start. With no driver or no device it fails with WEFT_UNAVAILABLE, and the
// host groups go on working. `options` may be NULL. Any thread.
WEFT_MUST_CHECK weft_status weft_cuda_enrol(weft_runtime *runtime,
                                            const weft_cuda_options *options);

WEFT__END

#endif
