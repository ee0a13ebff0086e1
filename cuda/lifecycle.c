#include "cuda/lifecycle.h"

#include <stdlib.h>

#include "cuda/bank.h"
#include "cuda/device.h"
#include "cuda/extension.h"
#include "cuda/selection.h"

static weft_status create_streams(weft_device *device) {
  WEFT__ON_DEVICE(device);
  int least = 0;
  int greatest = 0;
  WEFT_TRY(weft_cuda(cudaDeviceGetStreamPriorityRange(&least, &greatest)));
  static const char *const names[] = {"high streams", "streams", "low streams"};
  const int priorities[] = {greatest, (greatest + least) / 2, least};
  for (int i = 0; i < WEFT__PRIORITIES; i++)
    WEFT_TRY(weft__bank_create(device, names[i], (size_t)device->options.streams, NULL,
                               priorities[i], &device->streams[i]));
  // Batches go by the clock, which would make the debug scheduler's runs differ.
  if (weft__has_workers(device->runtime)) WEFT_TRY(weft__batches_create(&device->tracker.batches));
  WEFT_TRY(weft__memory_pools_init(device));
  return weft_cuda(cudaStreamCreateWithFlags(&device->own_stream, cudaStreamNonBlocking));
}

weft_status weft__device_create(weft_runtime *runtime, int ordinal,
                                const weft_cuda_options *options, weft_device **device) {
  struct weft__driver driver;
  WEFT_TRY(weft__driver_load(&driver));
  // Never released, just as cudart never releases its own reference.
  CUcontext context = NULL;
  WEFT_TRY(weft_cuda_status((cudaError_t)driver.retain_primary_context(&context, ordinal),
                            "cuDevicePrimaryCtxRetain"));
  *device = malloc(sizeof **device);
  if (!*device) return weft__no_memory("a device");
  **device = (weft_device){.runtime = runtime,
                           .ordinal = ordinal,
                           .options = *options,
                           .driver = driver,
                           .context = context,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .markers.lock = WEFT__BRIEF_LOCK,
                           .foreign_waits.lock = WEFT__BRIEF_LOCK};
  return create_streams(*device);
}

// After a fault these calls fail, and the resources go with the context.
static void release_resources(weft_device *device) {
  WEFT__ON_DEVICE(device);
  WEFT__RELAX_CAPTURE_MODE();
  if (device->own_stream) {
    cudaStreamSynchronize(device->own_stream);
    cudaStreamDestroy(device->own_stream);
  }
  weft__batches_destroy(&device->tracker.batches);
  weft__memory_pools_destroy(device);
  weft__markers_destroy(device);
  cudaGetLastError();
}

void weft__device_destroy(weft_device *device) {
  static const weft_error gone = {WEFT_CLOSED, 0, "the device's runtime was destroyed"};
  if (!device) return;
  release_resources(device);
  if (weft__banks_free(device) == WEFT_OK) {
    free(device);
    return;
  }
  // The records stay, so that whoever has the lease gets errors and corrupts nothing.
  atomic_store_explicit(&device->fault, &gone, memory_order_relaxed);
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
static void on_drained(void *arg) {
  struct weft__cuda *cuda = arg;
  for (weft_device *device = cuda->owned; device; device = device->older)
    if (device->tracker.poller) weft__tracker_drain(device);
}

static void on_each_device(const struct weft__cuda *cuda, void (*step)(weft_device *device)) {
  for (weft_device *device = cuda->owned; device; device = device->older) {
    WEFT__ON_DEVICE(device);
    WEFT__RELAX_CAPTURE_MODE();
    step(device);
  }
}

static void on_destroy(void *arg) {
  struct weft__cuda *cuda = arg;
  for (weft_device *device = cuda->owned; device; device = device->older)
    device->tracker.stopped = true;
  on_each_device(cuda, weft__extensions_destroy);
  on_each_device(cuda, weft__banks_close);
  weft__allocations_destroy(&cuda->allocations);
  while (cuda->owned) {
    weft_device *device = cuda->owned;
    cuda->owned = device->older;
    weft__device_destroy(device);
  }
  free(cuda);
}

const weft_hooks weft__cuda_hooks = {.on_start = weft__on_start,
                                     .on_end = weft__on_end,
                                     .on_park = weft__on_park,
                                     .on_resume = weft__on_resume,
                                     .on_drained = on_drained,
                                     .on_destroy = on_destroy};
