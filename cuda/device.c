// Finding a runtime's devices.
#include "cuda/device.h"

struct weft__cuda *weft__cuda_of(const weft_runtime *runtime) {
  return weft_hooks_find(runtime, &weft__cuda_hooks);
}

static int count_of(const struct weft__cuda *cuda) {
  // Pairs with the store that ends weft_cuda_enrol.
  return cuda ? atomic_load_explicit(&cuda->count, memory_order_acquire) : 0;
}

weft_device *weft__cuda_find_group(const struct weft__cuda *cuda, const weft_group *group) {
  for (int i = count_of(cuda) - 1; i >= 0; i--)
    if (cuda->devices[i]->group == group) return cuda->devices[i];
  return NULL;
}

weft_device *weft__device_of_group(const weft_group *group) {
  return weft__cuda_find_group(weft__cuda_of(weft_group_runtime(group)), group);
}

static weft_device *find_ordinal(const weft_runtime *runtime, int ordinal) {
  const struct weft__cuda *cuda = weft__cuda_of(runtime);
  for (int i = count_of(cuda) - 1; i >= 0; i--)
    if (cuda->devices[i]->ordinal == ordinal) return cuda->devices[i];
  return NULL;
}

int weft_device_count(const weft_runtime *runtime) {
  return count_of(weft__cuda_of(runtime));
}

weft_device *weft_device_at(const weft_runtime *runtime, int index) {
  const struct weft__cuda *cuda = weft__cuda_of(runtime);
  return index >= 0 && index < count_of(cuda) ? cuda->devices[index] : NULL;
}

weft_device *weft_device_default(const weft_runtime *runtime) {
  const struct weft__cuda *cuda = weft__cuda_of(runtime);
  return count_of(cuda) ? cuda->preferred : NULL;
}

bool weft_device_is_enrolled(const weft_runtime *runtime, int ordinal) {
  return find_ordinal(runtime, ordinal) != NULL;
}

weft_status weft_device_find(const weft_runtime *runtime, int ordinal, weft_device **device) {
  *device = find_ordinal(runtime, ordinal);
  return *device ? WEFT_OK : weft_fail(WEFT_UNAVAILABLE, 0, "device %d is not enrolled", ordinal);
}

weft_group *weft_device_group(const weft_device *device) {
  return device->group;
}

int weft_device_ordinal(const weft_device *device) {
  return device->ordinal;
}

weft_device *weft_task_device(const weft_task *task) {
  return weft__device_of_group(weft_task_group(task));
}

weft_status weft_device_move(weft_task *task, weft_device *device) {
  if (!device) device = weft_device_default(weft_task_runtime(task));
  if (!device) return weft_fail(WEFT_UNAVAILABLE, 0, "no device is enrolled");
  return weft_move(task, device->group);
}

weft_status weft__device_require(const char *what, weft_device **device) {
  *device = weft_device_current();
  if (*device) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0,
                   "%s needs a current device: run in a device's group, or push one", what);
}
