
#include "cuda/stream/pool.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/internal/atomic.h>

#include "cuda/base/errors.h"
#include "cuda/device/device.h"
#include "cuda/device/selection.h"

enum { PRIORITIES = 3 };

struct weft__stream_pools {
  struct weft__stream_pool *by_priority[PRIORITIES];
  int other_size;
  struct weft__stream_pool *newest;  // atomic; added to under the lock
  pthread_mutex_t lock;
};

static struct weft__stream_pool *newest(const weft_device *device) {
  const struct weft__stream_pools *all = device->stream_pools;
  return all ? WEFT__LOAD(&all->newest, SEQ_CST) : NULL;  // pairs with `add`
}

static weft_status create_leases(struct weft__stream_pool *pool) {
  const size_t size = (size_t)pool->kind.size;
  void **resources = malloc(size * sizeof *resources);
  if (!resources) return weft__no_host_memory("a pool");
  for (size_t i = 0; i < size; i++) resources[i] = &pool->slots[i];
  char name[96];
  snprintf(name, sizeof name, "gpu%d %s", pool->device->ordinal, pool->kind.name);
  const weft_pool_options options = {
      .size = size, .resources = resources, .name = name, .recycle = weft__stream_slot_recycle};
  weft_status status = weft_pool_create(&options, &pool->leases);
  free(resources);
  return status;
}

static weft_status add(weft_device *device, struct weft__stream_pool_kind kind, int cuda_priority,
                       struct weft__stream_pool **pool) {
  if (!kind.size) kind.size = device->stream_pools->other_size;
  struct weft__stream_pool *made =
      calloc(1, sizeof *made + (size_t)kind.size * sizeof *made->slots);
  if (!made) return weft__no_host_memory("a pool");
  *made = (struct weft__stream_pool){
      .older = newest(device), .device = device, .kind = kind, .cuda_priority = cuda_priority};
  weft_status status = create_leases(made);
  if (status) {
    free(made);
    return status;
  }
  // Pairs with `newest`, and comes before the look at the fault.
  WEFT__STORE(&device->stream_pools->newest, made, SEQ_CST);
  weft_status fault = weft_device_fault(device);
  if (fault) weft_pool_close(made->leases, fault);
  *pool = made;
  return WEFT_OK;
}

weft_status weft__stream_pools_create(weft_device *device, int size, int other_size) {
  struct weft__stream_pools *all = device->stream_pools = malloc(sizeof *all);
  if (!all) return weft__no_host_memory("a device");
  *all = (struct weft__stream_pools){.other_size = other_size, .lock = PTHREAD_MUTEX_INITIALIZER};
  int least = 0;
  int greatest = 0;
  WEFT_TRY(weft_cuda(cudaDeviceGetStreamPriorityRange(&least, &greatest)));
  static const char *const names[] = {"high streams", "streams", "low streams"};
  const int priorities[] = {greatest, (greatest + least) / 2, least};
  for (int i = 0; i < PRIORITIES; i++) {
    const struct weft__stream_pool_kind kind = {.name = names[i], .size = size};
    WEFT_TRY(add(device, kind, priorities[i], &all->by_priority[i]));
  }
  return WEFT_OK;
}

struct weft__stream_pool *weft__stream_pool_at(const weft_device *device, weft_priority priority) {
  if (priority == WEFT_PRIORITY_INHERIT) priority = WEFT_PRIORITY_NORMAL;
  const unsigned index = (unsigned)priority - WEFT_PRIORITY_HIGH;
  return index < PRIORITIES ? device->stream_pools->by_priority[index] : NULL;
}

static struct weft__stream_pool *find(const weft_device *device, const void *key) {
  struct weft__stream_pool *pool = newest(device);
  while (pool && pool->kind.key != key) pool = pool->older;
  return pool;
}

weft_status weft__stream_pool_of_kind(weft_device *device,
                                      const struct weft__stream_pool_kind *kind,
                                      struct weft__stream_pool **pool) {
  *pool = find(device, kind->key);
  if (*pool) return WEFT_OK;
  const int priority = weft__stream_pool_at(device, WEFT_PRIORITY_NORMAL)->cuda_priority;
  pthread_mutex_lock(&device->stream_pools->lock);
  *pool = find(device, kind->key);
  const weft_status status = *pool ? WEFT_OK : add(device, *kind, priority, pool);
  pthread_mutex_unlock(&device->stream_pools->lock);
  return status;
}

weft_status weft__stream_pool_of_lease(weft_lease lease, struct weft__stream_pool **pool) {
  weft_device *device = NULL;
  WEFT_TRY(weft__device_require("opening a lease", &device));
  if (!lease.pool || !weft_lease_is_held(lease))
    return weft_fail(WEFT_INVALID, 0, "the lease to open is not held");
  for (*pool = newest(device); *pool; *pool = (*pool)->older)
    if ((*pool)->leases == lease.pool) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0, "the lease is not from a pool of the current device, %d",
                   device->ordinal);
}

weft_status weft__stream_pool_acquire(weft_task *task, const struct weft__stream_pool *pool,
                                      weft_duration timeout, weft_lease *lease) {
  if (timeout >= WEFT_MILLISECOND) weft__completions_poll_for_lease(pool->device, pool->leases);
  return weft_pool_acquire(task, pool->leases, timeout, lease);
}

weft_status weft__stream_pool_open(const struct weft__stream_pool *pool, weft_lease lease,
                                   weft_stream *stream) {
  struct weft__stream_slot *slot = lease.resource;
  WEFT_TRY(weft_device_fault(pool->device));
  if (!slot->cuda) {
    // With a marker for each stream, no release has to make one.
    WEFT_TRY(weft__marker_reserve(pool->device));
    cudaStream_t made = NULL;
    WEFT_TRY(
        weft_cuda(cudaStreamCreateWithPriority(&made, cudaStreamNonBlocking, pool->cuda_priority)));
    slot->cuda = made;
  }
  *stream = weft__stream_slot_begin(lease, pool->device, slot);
  return WEFT_OK;
}

bool weft__stream_pools_are_idle(const weft_device *device) {
  for (const struct weft__stream_pool *pool = newest(device); pool; pool = pool->older)
    if (weft_pool_idle(pool->leases) != (size_t)pool->kind.size) return false;
  return true;
}

void weft__stream_pools_fail(weft_device *device, weft_status fault) {
  for (const struct weft__stream_pool *pool = newest(device); pool; pool = pool->older)
    weft_pool_close(pool->leases, fault);
}

void weft__stream_pools_close(weft_device *device) {
  for (const struct weft__stream_pool *pool = newest(device); pool; pool = pool->older) {
    for (const struct weft__stream_slot *slot = pool->slots; slot < pool->slots + pool->kind.size;
         slot++) {
      if (!slot->cuda || slot->borrowed) continue;
      if (slot->root) cudaStreamSynchronize(slot->cuda);  // never released, so never tracked
      if (slot->attachment) pool->kind.detach(pool->kind.key, slot->attachment);
      cudaStreamDestroy(slot->cuda);
    }
  }
}

weft_status weft__stream_pools_free(weft_device *device) {
  for (struct weft__stream_pool *pool = newest(device); pool; pool = newest(device)) {
    WEFT_TRY(weft_pool_destroy(pool->leases));
    WEFT__STORE(&device->stream_pools->newest, pool->older, RELAXED);
    free(pool);
  }
  return WEFT_OK;
}
