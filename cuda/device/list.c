#include "cuda/device/list.h"

#include <weft/internal/atomic.h>

#include "cuda/device/device.h"
#include "cuda/device/selection.h"

static void on_drained(void *list) {
  ((struct weft__device_list *)list)->on_drained(list);
}

static void on_destroy(void *list) {
  ((struct weft__device_list *)list)->on_destroy(list);
}

static const weft_hooks hooks = {.on_start = weft__on_start,
                                 .on_end = weft__on_end,
                                 .on_park = weft__on_park,
                                 .on_resume = weft__on_resume,
                                 .on_drained = on_drained,
                                 .on_destroy = on_destroy};

weft_status weft__device_list_attach(weft_runtime *runtime, struct weft__device_list *list) {
  weft__ranges_init();
  return weft_hooks_add(runtime, &hooks, list);
}

struct weft__device_list *weft__device_list_of(const weft_runtime *runtime) {
  return weft_hooks_find(runtime, &hooks);
}

static int count_of(const struct weft__device_list *list) {
  // Pairs with the store that ends weft_cuda_enrol.
  return list ? WEFT__LOAD(&list->count, ACQUIRE) : 0;
}

weft_device *weft__device_list_find(const struct weft__device_list *list, const weft_group *group) {
  for (int i = count_of(list) - 1; i >= 0; i--)
    if (list->devices[i]->group == group) return list->devices[i];
  return NULL;
}

weft_device *weft__device_of_group(const weft_group *group) {
  return weft__device_list_find(weft__device_list_of(weft_group_runtime(group)), group);
}

static weft_device *find_ordinal(const weft_runtime *runtime, int ordinal) {
  const struct weft__device_list *list = weft__device_list_of(runtime);
  for (int i = count_of(list) - 1; i >= 0; i--)
    if (list->devices[i]->ordinal == ordinal) return list->devices[i];
  return NULL;
}

int weft_device_count(const weft_runtime *runtime) {
  return count_of(weft__device_list_of(runtime));
}

weft_device *weft_device_at(const weft_runtime *runtime, int index) {
  const struct weft__device_list *list = weft__device_list_of(runtime);
  return index >= 0 && index < count_of(list) ? list->devices[index] : NULL;
}

weft_device *weft_device_default(const weft_runtime *runtime) {
  const struct weft__device_list *list = weft__device_list_of(runtime);
  return count_of(list) ? list->preferred : NULL;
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
