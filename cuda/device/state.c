
#include "cuda/device/state.h"

#include <pthread.h>
#include <stdlib.h>
#include <weft/internal/atomic.h>

#include "cuda/base/errors.h"
#include "cuda/device/device.h"

// One call of an extension's `create`. Its end wakes every waiter. A mutex would go to one, which
// may be in a busy group, and stall the rest.
struct attempt {
  weft_event ended;
  size_t references;  // under the lock
};

struct entry {
  struct entry *older;
  const weft_device_extension *type;
  struct attempt *attempt;  // the one that is running; under the lock
  void *state;
  unsigned
      serial;  // atomic: 0 until `state` is made; then above that of every state made before it
};

struct weft__device_states {
  struct entry *newest;  // atomic; added to under the lock
  pthread_mutex_t lock;
};

weft_status weft__device_states_create(weft_device *device) {
  device->states = malloc(sizeof *device->states);
  if (!device->states) return weft__no_host_memory("a device");
  *device->states = (struct weft__device_states){.lock = PTHREAD_MUTEX_INITIALIZER};
  return WEFT_OK;
}

static struct entry *newest(const weft_device *device) {
  return WEFT__LOAD(&device->states->newest, SEQ_CST);  // pairs with `add`
}

static struct entry *find(const weft_device *device, const weft_device_extension *type) {
  struct entry *entry = newest(device);
  while (entry && entry->type != type) entry = entry->older;
  return entry;
}

static weft_status add(weft_device *device, const weft_device_extension *type) {
  struct entry *entry = calloc(1, sizeof *entry);
  if (!entry) return weft__no_host_memory("a device extension");
  entry->type = type;
  entry->older = newest(device);
  WEFT__STORE(&device->states->newest, entry, SEQ_CST);  // pairs with `newest`
  return WEFT_OK;
}

static unsigned serial_of(const struct entry *entry) {
  return WEFT__LOAD(&entry->serial, SEQ_CST);  // pairs with `create`
}

// The state made last, or NULL.
static struct entry *last_made(const weft_device *device) {
  struct entry *last = NULL;
  for (struct entry *entry = newest(device); entry; entry = entry->older)
    if (serial_of(entry) > (last ? serial_of(last) : 0)) last = entry;
  return last;
}

static weft_status create(weft_task *task, weft_device *device, struct entry *entry) {
  if (serial_of(entry)) return WEFT_OK;
  WEFT_TRY(weft_device_push(device));
  weft_status status = entry->type->create(task, device, &entry->state);
  weft_device_pop();
  WEFT_TRY(status);
  const struct entry *last = last_made(device);
  WEFT__STORE(&entry->serial, last ? serial_of(last) + 1 : 1, SEQ_CST);  // pairs with serial_of
  return WEFT_OK;
}

static weft_status wait_for(weft_task *task, struct attempt *attempt) {
  const char *outer = weft_task_describe_waits(task, "another caller to make a device's state");
  const weft_status status = weft_event_wait(task, &attempt->ended, WEFT_FOREVER);
  weft_task_describe_waits(task, outer);
  return status;
}

static weft_status create_or_wait(weft_task *task, weft_device *device, struct entry *entry) {
  pthread_mutex_lock(&device->states->lock);
  const bool creates = !entry->attempt;
  if (creates) entry->attempt = calloc(1, sizeof *entry->attempt);
  struct attempt *attempt = entry->attempt;
  if (attempt) attempt->references++;
  pthread_mutex_unlock(&device->states->lock);
  if (!attempt) return weft__no_host_memory("a device extension");

  const weft_status status = creates ? create(task, device, entry) : wait_for(task, attempt);

  pthread_mutex_lock(&device->states->lock);
  if (creates) {
    entry->attempt = NULL;
    weft_event_set(&attempt->ended, WEFT_OK);
  }
  if (--attempt->references == 0) free(attempt);
  pthread_mutex_unlock(&device->states->lock);
  return status;
}

weft_status weft_device_state(weft_task *task, weft_device *device,
                              const weft_device_extension *extension, void **state) {
  if (!device || !extension || !extension->create)
    return weft_fail(WEFT_INVALID, 0, "a device's state needs a device and a `create`");
  struct entry *entry = find(device, extension);
  if (!entry) {
    pthread_mutex_lock(&device->states->lock);
    weft_status status = find(device, extension) ? WEFT_OK : add(device, extension);
    pthread_mutex_unlock(&device->states->lock);
    WEFT_TRY(status);
    entry = find(device, extension);
  }
  while (!serial_of(entry)) WEFT_TRY(create_or_wait(task, device, entry));
  *state = entry->state;
  return WEFT_OK;
}

void weft__device_states_destroy(weft_device *device) {
  for (struct entry *entry = last_made(device); entry; entry = last_made(device)) {
    if (entry->type->destroy) entry->type->destroy(device, entry->state);
    WEFT__STORE(&entry->serial, 0, RELAXED);
  }
  for (struct entry *entry = newest(device), *older; entry; entry = older) {
    older = entry->older;
    free(entry);
  }
}
