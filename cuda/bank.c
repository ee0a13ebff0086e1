#include "cuda/bank.h"

#include <stdio.h>
#include <stdlib.h>

#include "cuda/device.h"

struct weft__bank *weft__banks(const weft_device *device) {
  return atomic_load(&device->banks);  // pairs with weft__bank_create
}

static weft_status create_pool(struct weft__bank *bank, const char *name) {
  void **resources = malloc(bank->size * sizeof *resources);
  if (!resources) return weft__no_memory("a pool");
  for (size_t i = 0; i < bank->size; i++) resources[i] = &bank->holds[i];
  char full_name[96];
  snprintf(full_name, sizeof full_name, "gpu%d %s", bank->device->ordinal, name);
  const weft_pool_options options = {
      .size = bank->size, .resources = resources, .name = full_name, .recycle = weft__hold_recycle};
  weft_status status = weft_pool_create(&options, &bank->pool);
  free(resources);
  return status;
}

weft_status weft__bank_create(weft_device *device, const char *name, size_t size,
                              const weft_handle_type *type, int cuda_priority,
                              struct weft__bank **bank) {
  struct weft__bank *made = calloc(1, sizeof *made + size * sizeof *made->holds);
  if (!made) return weft__no_memory("a pool");
  *made = (struct weft__bank){.older = weft__banks(device),
                              .device = device,
                              .type = type,
                              .cuda_priority = cuda_priority,
                              .size = size};
  weft_status status = create_pool(made, name);
  if (status) {
    free(made);
    return status;
  }
  atomic_store(&device->banks, made);  // pairs with weft__banks, and comes before the look below
  weft_status fault = weft_device_fault(device);
  if (fault) weft_pool_close(made->pool, fault);
  *bank = made;
  return WEFT_OK;
}

static struct weft__bank *find_type(const weft_device *device, const weft_handle_type *type) {
  struct weft__bank *bank = weft__banks(device);
  while (bank && bank->type != type) bank = bank->older;
  return bank;
}

weft_status weft__bank_of_type(weft_device *device, const weft_handle_type *type,
                               struct weft__bank **bank) {
  *bank = find_type(device, type);
  if (*bank) return WEFT_OK;
  pthread_mutex_lock(&device->lock);
  weft_status status = WEFT_OK;
  *bank = find_type(device, type);
  if (!*bank)
    status = weft__bank_create(device, type->name ? type->name : "handles",
                               (size_t)(type->count ? type->count : device->options.handles), type,
                               device->streams[1]->cuda_priority, bank);
  pthread_mutex_unlock(&device->lock);
  return status;
}

weft_status weft__bank_of_lease(weft_lease lease, struct weft__bank **bank) {
  weft_device *device = NULL;
  WEFT_TRY(weft__device_require("opening a lease", &device));
  if (!lease.pool || !weft_lease_is_held(lease))
    return weft_fail(WEFT_INVALID, 0, "the lease to open is not held");
  for (*bank = weft__banks(device); *bank; *bank = (*bank)->older)
    if ((*bank)->pool == lease.pool) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0, "the lease is not from a pool of the current device, %d",
                   device->ordinal);
}

weft_status weft__bank_acquire(weft_task *task, const struct weft__bank *bank,
                               weft_duration timeout, weft_lease *lease) {
  if (timeout >= WEFT_MILLISECOND) weft__tracker_refill(bank->device, bank->pool);
  return weft_pool_acquire(task, bank->pool, timeout, lease);
}

weft_status weft__bank_open(const struct weft__bank *bank, weft_lease lease, weft_stream *stream) {
  struct weft__hold *hold = lease.resource;
  WEFT_TRY(weft_device_fault(bank->device));
  if (!hold->cuda) {
    // With a marker for each stream, no release has to make one.
    WEFT_TRY(weft__marker_stock(bank->device));
    cudaStream_t made = NULL;
    WEFT_TRY(
        weft_cuda(cudaStreamCreateWithPriority(&made, cudaStreamNonBlocking, bank->cuda_priority)));
    hold->cuda = made;
  }
  *stream = weft__hold_begin(lease, bank->device, hold);
  return WEFT_OK;
}

bool weft__banks_are_idle(const weft_device *device) {
  for (const struct weft__bank *bank = weft__banks(device); bank; bank = bank->older)
    if (weft_pool_idle(bank->pool) != bank->size) return false;
  return true;
}

void weft__banks_close(weft_device *device) {
  for (const struct weft__bank *bank = weft__banks(device); bank; bank = bank->older) {
    for (const struct weft__hold *hold = bank->holds; hold < bank->holds + bank->size; hold++) {
      if (!hold->cuda || hold->borrowed) continue;
      if (hold->root) cudaStreamSynchronize(hold->cuda);  // never released, so never tracked
      if (hold->has_handle && bank->type->destroy)
        bank->type->destroy(bank->type->arg, hold->handle);
      cudaStreamDestroy(hold->cuda);
    }
  }
}

weft_status weft__banks_free(weft_device *device) {
  for (struct weft__bank *bank = weft__banks(device); bank; bank = weft__banks(device)) {
    WEFT_TRY(weft_pool_destroy(bank->pool));
    atomic_store_explicit(&device->banks, bank->older, memory_order_relaxed);
    free(bank);
  }
  return WEFT_OK;
}
