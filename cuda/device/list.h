// A runtime's devices, and finding one of them.
#ifndef WEFT_CUDA_DEVICE_LIST_H_
#define WEFT_CUDA_DEVICE_LIST_H_

#include <weft/device.h>

struct weft__device_list {
  int count;  // atomic: 0 until enrolment succeeds; the next two are fixed from then on
  weft_device *devices[WEFT_MAX_DEVICES];
  weft_device *preferred;
  weft_device *owned;  // every device that has a group, even from an enrolment that failed
  // As in weft_hooks.
  void (*on_drained)(struct weft__device_list *list);
  void (*on_destroy)(struct weft__device_list *list);
};

// Gives the runtime its list, and makes selections follow its tasks from now on.
weft_status weft__device_list_attach(weft_runtime *runtime, struct weft__device_list *list);

// NULL before that.
struct weft__device_list *weft__device_list_of(const weft_runtime *runtime);

// The device that the group belongs to, or NULL.
weft_device *weft__device_list_find(const struct weft__device_list *list, const weft_group *group);
weft_device *weft__device_of_group(const weft_group *group);

#endif
