#include "cuda/extension.h"

#include <stdlib.h>

#include "cuda/device.h"

// One call of an extension's `create`. Its end wakes every waiter. A mutex would go to one, which
// may be in a busy group, and stall the rest.
struct attempt {
  weft_event ended;
  size_t references;  // under the device's lock
};

struct weft__extension {
  struct weft__extension *older;
  const weft_device_extension *type;
  struct attempt *attempt;  // the one that is running; under the device's lock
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

static weft_status wait_for(weft_task *task, struct attempt *attempt) {
  const char *outer = weft_task_describe_waits(task, "another caller to make a device's state");
  const weft_status status = weft_event_wait(task, &attempt->ended, WEFT_FOREVER);
  weft_task_describe_waits(task, outer);
  return status;
}

static weft_status create_or_wait(weft_task *task, weft_device *device,
                                  struct weft__extension *entry) {
  pthread_mutex_lock(&device->lock);
  const bool creates = !entry->attempt;
  if (creates) entry->attempt = calloc(1, sizeof *entry->attempt);
  struct attempt *attempt = entry->attempt;
  if (attempt) attempt->references++;
  pthread_mutex_unlock(&device->lock);
  if (!attempt) return weft__no_memory("a device extension");

  const weft_status status = creates ? create(task, device, entry) : wait_for(task, attempt);

  pthread_mutex_lock(&device->lock);
  if (creates) {
    entry->attempt = NULL;
    weft_event_set(&attempt->ended, WEFT_OK);
  }
  if (--attempt->references == 0) free(attempt);
  pthread_mutex_unlock(&device->lock);
  return status;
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
  while (!rank_of(entry)) WEFT_TRY(create_or_wait(task, device, entry));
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
    free(entry);
  }
}
