#include <pthread.h>
#include <stdio.h>
#include <weft/enrol.h>
#include <weft/internal/atomic.h>

#include "cuda/completion/completion.h"
#include "cuda/device/device.h"
#include "cuda/device/selection.h"
#include "cuda/enrol/lifecycle.h"

// docs/devices.md has the measurements behind these.
enum { DEFAULT_WORKERS = 8, DEFAULT_STREAMS = 64, DEFAULT_HANDLES = 8 };

struct enrolment {
  weft_runtime *runtime;
  weft_cuda_options options;
  int count;
  int ordinals[WEFT_MAX_DEVICES];
  int preferred;                           // an index
  weft_device *unowned[WEFT_MAX_DEVICES];  // the enrolment's until they have a group
};

static weft_status resolve_count(const char *name, int *count, int fallback, int most) {
  if (*count < 0 || *count > most)
    return weft_fail(WEFT_INVALID, 0, "a device has 1 to %d %s, not %d", most, name, *count);
  if (*count == 0) *count = fallback;
  return WEFT_OK;
}

static weft_status resolve_options(weft_runtime *runtime, weft_cuda_options *options) {
  const int host = weft_group_workers(weft_runtime_host(runtime));
  WEFT_TRY(resolve_count("workers", &options->workers,
                         host < DEFAULT_WORKERS ? host : DEFAULT_WORKERS, WEFT_MAX_WORKERS));
  WEFT_TRY(resolve_count("streams", &options->streams, DEFAULT_STREAMS, WEFT_MAX_STREAMS));
  WEFT_TRY(resolve_count("handles", &options->handles, DEFAULT_HANDLES, WEFT_MAX_STREAMS));
  if (!options->memory_cap) options->memory_cap = SIZE_MAX;
  if (!options->allocator.allocate != !options->allocator.free)
    return weft_fail(WEFT_INVALID, 0, "an allocator needs both `allocate` and `free`");
  if (!options->devices != !options->device_count)
    return weft_fail(WEFT_INVALID, 0, "a list of devices needs both `devices` and `device_count`");
  return WEFT_OK;
}

static int index_of(const struct enrolment *enrolment, int ordinal) {
  for (int i = 0; i < enrolment->count; i++)
    if (enrolment->ordinals[i] == ordinal) return i;
  return -1;
}

static weft_status choose_devices(struct enrolment *enrolment) {
  weft_cuda_options *options = &enrolment->options;
  int present = 0;
  WEFT_TRY(weft_cuda(cudaGetDeviceCount(&present)));
  for (size_t i = 0; i < (options->devices ? options->device_count : (size_t)present); i++) {
    const int ordinal = options->devices ? options->devices[i] : (int)i;
    if (ordinal < 0 || ordinal >= present)
      return weft_fail(WEFT_UNAVAILABLE, 0, "there is no device %d: CUDA has %d", ordinal, present);
    if (ordinal >= WEFT_MAX_DEVICES)
      return weft_fail(WEFT_FULL, 0, "only the first %d devices can be enrolled", WEFT_MAX_DEVICES);
    if (index_of(enrolment, ordinal) >= 0)
      return weft_fail(WEFT_INVALID, 0, "device %d is listed twice", ordinal);
    enrolment->ordinals[enrolment->count++] = ordinal;
  }
  if (options->default_device) enrolment->preferred = index_of(enrolment, *options->default_device);
  if (enrolment->preferred < 0)
    return weft_fail(WEFT_INVALID, 0, "the default device, %d, is not enrolled",
                     *options->default_device);
  options->devices = options->default_device = NULL;
  return WEFT_OK;
}

// A device has only so many connections. Copies between the pairs that are left go by the host.
static weft_status enable_peer(weft_device *device, const weft_device *peer) {
  WEFT__ON_DEVICE(device);
  WEFT__RELAX_CAPTURE_MODE();
  int possible = 0;
  WEFT_TRY(weft_cuda(cudaDeviceCanAccessPeer(&possible, device->ordinal, peer->ordinal)));
  if (!possible) return WEFT_OK;
  const cudaError_t error = cudaDeviceEnablePeerAccess(peer->ordinal, 0);
  const weft_status status = weft_cuda_status(error, "cudaDeviceEnablePeerAccess");
  if (error == cudaErrorTooManyPeers || error == cudaErrorPeerAccessUnsupported) return WEFT_OK;
  if (error != cudaErrorPeerAccessAlreadyEnabled) WEFT_TRY(status);
  device->peers |= UINT64_C(1) << peer->ordinal;
  return WEFT_OK;
}

static weft_status create_devices(struct enrolment *enrolment) {
  weft_device **devices = enrolment->unowned;
  const weft_cuda_options options = enrolment->options;
  for (int i = 0; i < enrolment->count; i++)
    WEFT_TRY(
        weft__device_set_up(enrolment->runtime, enrolment->ordinals[i], &options, &devices[i]));
  for (int i = 0; i < enrolment->count; i++)
    for (int j = 0; j < enrolment->count; j++)
      if (i != j) WEFT_TRY(enable_peer(devices[i], devices[j]));
  return WEFT_OK;
}

static weft_status add_group(weft_device *device, int workers) {
  char name[16];
  snprintf(name, sizeof name, "gpu%d", device->ordinal);
  const weft_group_options options = {.name = name,
                                      .workers = workers,
                                      .on_enter = weft__on_enter,
                                      .on_leave = weft__on_leave,
                                      .arg = device};
  return weft_group_create(device->runtime, &options, &device->group);
}

// A runtime cannot give up hooks or groups, so everything that CUDA might refuse comes before them.
static weft_status enrol(struct enrolment *enrolment) {
  weft_runtime *runtime = enrolment->runtime;
  if (weft_device_count(runtime))
    return weft_fail(WEFT_INVALID, 0, "the runtime has already enrolled its devices");
  WEFT_TRY(resolve_options(runtime, &enrolment->options));
  WEFT_TRY(choose_devices(enrolment));
  WEFT_TRY(create_devices(enrolment));
  struct weft__enrolled *enrolled = NULL;
  WEFT_TRY(weft__enrolled_of(runtime, &enrolled));
  struct weft__device_list *list = &enrolled->list;
  WEFT_TRY(weft__watchdog_start(&enrolled->watchdog, runtime));
  for (int i = 0; i < enrolment->count; i++) {
    weft_device *device = enrolment->unowned[i];
    weft__memory_start(device, &enrolled->allocations);
    WEFT_TRY(add_group(device, enrolment->options.workers));
    enrolment->unowned[i] = NULL;
    device->older = list->owned;
    list->owned = list->devices[i] = device;
    WEFT_TRY(weft__completions_start(device));
  }
  list->preferred = list->devices[enrolment->preferred];
  WEFT__STORE(&list->count, enrolment->count, RELEASE);  // to count_of
  return WEFT_OK;
}

weft_status weft_cuda_enrol(weft_runtime *runtime, const weft_cuda_options *options) {
  static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
  if (!runtime) return weft_fail(WEFT_INVALID, 0, "the runtime is NULL");
  struct enrolment enrolment = {.runtime = runtime};
  if (options) enrolment.options = *options;
  pthread_mutex_lock(&one_at_a_time);
  weft_status status = enrol(&enrolment);
  pthread_mutex_unlock(&one_at_a_time);
  for (int i = 0; i < enrolment.count; i++) weft__device_tear_down(enrolment.unowned[i]);
  return status;
}
