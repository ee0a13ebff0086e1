#include <weft/handle.h>

#include "cuda/bank.h"
#include "cuda/capture_mode.h"
#include "cuda/device.h"

static weft_status find_bank(weft_device *device, const weft_handle_type *type,
                             struct weft__bank **bank) {
  if (!device) return weft_fail(WEFT_INVALID, 0, "the device of a handle pool is NULL");
  if (!type || !type->create) return weft_fail(WEFT_INVALID, 0, "a handle type needs `create`");
  if (type->count < 0 || type->count > WEFT_MAX_STREAMS)
    return weft_fail(WEFT_INVALID, 0, "a pool holds 1 to %d handles, not %d", WEFT_MAX_STREAMS,
                     type->count);
  return weft__bank_of_type(device, type, bank);
}

static weft_status create(const weft_handle_type *type, void **handle) {
  WEFT__RELAX_CAPTURE_MODE();
  return type->create(type->arg, handle);
}

static weft_status prepare(const struct weft__bank *bank, weft_lease granted,
                           weft_handle_lease *lease) {
  const weft_handle_type *type = bank->type;
  struct weft__hold *hold = granted.resource;
  WEFT_TRY(weft__bank_open(bank, granted, &lease->stream));
  if (!hold->workspace)
    WEFT_TRY(weft_memory_alloc(NULL, &lease->stream, WEFT_MEMORY_DEVICE, type->workspace_bytes,
                               &hold->workspace));
  if (!hold->has_handle) WEFT_TRY(create(type, &hold->handle));
  hold->has_handle = true;
  lease->handle = hold->handle;
  lease->workspace = hold->workspace;
  lease->workspace_bytes = type->workspace_bytes;
  return type->reset ? type->reset(type->arg, lease) : WEFT_OK;
}

weft_status weft_handle_acquire(weft_task *task, const weft_handle_type *type,
                                weft_duration timeout, weft_handle_lease *lease) {
  *lease = (weft_handle_lease){0};
  weft_device *device = NULL;
  WEFT_TRY(weft__device_require("leasing a handle", &device));
  struct weft__bank *bank = NULL;
  WEFT_TRY(find_bank(device, type, &bank));
  weft_lease granted;
  WEFT_TRY(weft__bank_acquire(task, bank, timeout, &granted));
  weft_status status = prepare(bank, granted, lease);
  if (status) weft_lease_release(task, granted);
  return status;
}

weft_status weft_handle_pool(weft_device *device, const weft_handle_type *type, weft_pool **pool) {
  struct weft__bank *bank = NULL;
  WEFT_TRY(find_bank(device, type, &bank));
  *pool = bank->pool;
  return WEFT_OK;
}

weft_status weft_handle_open(const weft_handle_type *type, weft_lease granted,
                             weft_handle_lease *lease) {
  *lease = (weft_handle_lease){0};
  struct weft__bank *bank = NULL;
  WEFT_TRY(weft__bank_of_lease(granted, &bank));
  if (!type || !type->create || !bank->type || bank->type->create != type->create)
    return weft_fail(WEFT_INVALID, 0, "the lease is not from a pool of that type of handle");
  return prepare(bank, granted, lease);
}
