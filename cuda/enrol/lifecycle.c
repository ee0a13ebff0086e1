
#include "cuda/enrol/lifecycle.h"

#include <stdlib.h>
#include <weft/internal/atomic.h>

#include "cuda/base/errors.h"
#include "cuda/completion/completion.h"
#include "cuda/device/device.h"
#include "cuda/device/selection.h"
#include "cuda/device/state.h"
#include "cuda/memory/trim.h"
#include "cuda/stream/pool.h"

weft_status weft__device_set_up(weft_runtime *runtime, int ordinal,
                                const weft_cuda_options *options, weft_device **device) {
  WEFT_TRY(weft__device_create(runtime, ordinal, weft__stream_pools_fail, device));
  WEFT__ON_DEVICE(*device);
  WEFT_TRY(weft__completions_create(*device, weft__trim_after_frees));
  WEFT_TRY(weft__stream_pools_create(*device, options->streams, options->handles));
  return weft__memory_create(
      *device,
      (struct weft__memory_options){options->memory_cap, options->memory_kept, options->allocator});
}

// After a fault these calls fail, and the resources go with the context.
static void release_resources(weft_device *device) {
  WEFT__ON_DEVICE(device);
  WEFT__RELAX_CAPTURE_MODE();
  weft__device_close(device);
  weft__memory_close(device);
  weft__completions_close(device);
  cudaGetLastError();
}

void weft__device_tear_down(weft_device *device) {
  static const weft_error gone = {WEFT_CLOSED, 0, "the device's runtime was destroyed"};
  if (!device) return;
  release_resources(device);
  if (weft__stream_pools_free(device) == WEFT_OK) {
    weft__device_free(device);
    return;
  }
  // The records stay, so that whoever has the lease gets errors and corrupts nothing.
  WEFT__STORE(&device->fault, &gone, RELAXED);
  weft_runtime_report(
      device->runtime,
      weft_fail(WEFT_INVALID, 0, "a lease of device %d outlived its runtime", device->ordinal));
}

// Shutdown:
//  1. Tasks have ended. Wait for the work of streams that were released with no task.
//  2. The runtime stops its threads.
//  3. Destroy extensions, which may still release streams and free memory.
//  4. Destroy handles and streams, then free the memory that is left, workspaces included.
//  5. Destroy the memory pools, the markers and the devices.
static void on_drained(struct weft__device_list *list) {
  for (weft_device *device = list->owned; device; device = device->older)
    weft__completions_drain(device);
}

static void on_each_device(const struct weft__device_list *list,
                           void (*step)(weft_device *device)) {
  for (weft_device *device = list->owned; device; device = device->older) {
    WEFT__ON_DEVICE(device);
    WEFT__RELAX_CAPTURE_MODE();
    step(device);
  }
}

static void on_destroy(struct weft__device_list *list) {
  struct weft__enrolled *enrolled = (struct weft__enrolled *)list;
  for (weft_device *device = list->owned; device; device = device->older)
    weft__completions_stop(device);
  on_each_device(list, weft__device_states_destroy);
  on_each_device(list, weft__stream_pools_close);
  weft__allocations_destroy(&enrolled->allocations);
  while (list->owned) {
    weft_device *device = list->owned;
    list->owned = device->older;
    weft__device_tear_down(device);
  }
  free(enrolled);
}

weft_status weft__enrolled_of(weft_runtime *runtime, struct weft__enrolled **enrolled) {
  *enrolled = (struct weft__enrolled *)weft__device_list_of(runtime);
  if (*enrolled) return WEFT_OK;
  *enrolled = malloc(sizeof **enrolled);
  if (!*enrolled) return weft__no_host_memory("the list of devices");
  **enrolled = (struct weft__enrolled){.list = {.on_drained = on_drained, .on_destroy = on_destroy},
                                       .allocations.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
  weft_status status = weft__device_list_attach(runtime, &(*enrolled)->list);
  if (status) free(*enrolled);
  return status;
}
