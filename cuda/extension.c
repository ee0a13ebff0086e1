#include "cuda/extension.h"

#include <stdlib.h>

#include "cuda/device.h"

struct weft__extension {
  struct weft__extension *older;
  const weft_device_extension *type;
  weft_mutex *creating;
  void *state;
  atomic_uint rank;  // 0 until `state` is made; then above that of every state made before it
};

static struct weft__extension *newest(const weft_device *device) {
  return atomic_load(&device->extensions);  // pairs with `add`
}

static struct weft__extension *find(const weft_device *device, const weft_device_extension *type) {
  struct weft__extension *entry = newest(device);
  while (entry && entry->type != type) entry = entry->older;
  return entry;
}

static weft_status add(weft_device *device, const weft_device_extension *type) {
  struct weft__extension *entry = calloc(1, sizeof *entry);
  if (!entry) return weft__no_memory("a device extension");
  weft_status status = weft_mutex_create(&entry->creating);
  if (status) {
    free(entry);
    return status;
  }
  entry->type = type;
  entry->older = newest(device);
  atomic_store(&device->extensions, entry);  // pairs with `newest`
  return WEFT_OK;
}

static unsigned rank_of(const struct weft__extension *entry) {
  return atomic_load(&entry->rank);  // pairs with `create`
}

// The state made last, or NULL.
static struct weft__extension *last_made(const weft_device *device) {
  struct weft__extension *last = NULL;
  for (struct weft__extension *entry = newest(device); entry; entry = entry->older)
    if (rank_of(entry) > (last ? rank_of(last) : 0)) last = entry;
  return last;
}

static weft_status create(weft_task *task, weft_device *device, struct weft__extension *entry) {
  if (rank_of(entry)) return WEFT_OK;
  WEFT_TRY(weft_device_push(device));
  weft_status status = entry->type->create(task, device, &entry->state);
  weft_device_pop();
  WEFT_TRY(status);
  const struct weft__extension *last = last_made(device);
  atomic_store(&entry->rank, last ? rank_of(last) + 1 : 1);  // pairs with rank_of
  return WEFT_OK;
}

weft_status weft_device_state(weft_task *task, weft_device *device,
                              const weft_device_extension *extension, void **state) {
  if (!device || !extension || !extension->create)
    return weft_fail(WEFT_INVALID, 0, "a device's state needs a device and a `create`");
  struct weft__extension *entry = find(device, extension);
  if (!entry) {
    pthread_mutex_lock(&device->lock);
    weft_status status = find(device, extension) ? WEFT_OK : add(device, extension);
    pthread_mutex_unlock(&device->lock);
    WEFT_TRY(status);
    entry = find(device, extension);
  }
  if (!rank_of(entry)) {
    WEFT_TRY(weft_mutex_lock(task, entry->creating, WEFT_FOREVER));
    weft_status status = create(task, device, entry);
    weft_mutex_unlock(task, entry->creating);
    WEFT_TRY(status);
  }
  *state = entry->state;
  return WEFT_OK;
}

void weft__extensions_destroy(weft_device *device) {
  for (struct weft__extension *entry = last_made(device); entry; entry = last_made(device)) {
    if (entry->type->destroy) entry->type->destroy(device, entry->state);
    atomic_store_explicit(&entry->rank, 0, memory_order_relaxed);
  }
  for (struct weft__extension *entry = newest(device), *older; entry; entry = older) {
    older = entry->older;
    weft_mutex_destroy(entry->creating);
    free(entry);
  }
}
