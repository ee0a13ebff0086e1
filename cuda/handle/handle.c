#include <stdlib.h>
#include <weft/handle.h>
#include <weft/memory.h>

#include "cuda/base/errors.h"
#include "cuda/device/selection.h"
#include "cuda/stream/pool.h"

// What a slot of a handle pool keeps with its stream. The runtime frees the workspace at its end.
struct attachment {
  void *handle;
  void *workspace;
  bool has_handle;
};

static void detach(const void *key, void *arg) {
  const weft_handle_type *type = key;
  struct attachment *attachment = arg;
  if (attachment->has_handle && type->destroy) type->destroy(type->arg, attachment->handle);
  free(attachment);
}

static weft_status find_pool(weft_device *device, const weft_handle_type *type,
                             struct weft__stream_pool **pool) {
  if (!device) return weft_fail(WEFT_INVALID, 0, "the device of a handle pool is NULL");
  if (!type || !type->create) return weft_fail(WEFT_INVALID, 0, "a handle type needs `create`");
  if (type->count < 0 || type->count > WEFT_MAX_STREAMS)
    return weft_fail(WEFT_INVALID, 0, "a pool holds 1 to %d handles, not %d", WEFT_MAX_STREAMS,
                     type->count);
  const struct weft__stream_pool_kind kind = {type, type->name ? type->name : "handles",
                                              type->count, detach};
  return weft__stream_pool_of_kind(device, &kind, pool);
}

static weft_status create(const weft_handle_type *type, void **handle) {
  WEFT__RELAX_CAPTURE_MODE();
  return type->create(type->arg, handle);
}

static weft_status prepare(const struct weft__stream_pool *pool, weft_lease granted,
                           weft_handle_lease *lease) {
  const weft_handle_type *type = pool->kind.key;
  struct weft__stream_slot *slot = granted.resource;
  WEFT_TRY(weft__stream_pool_open(pool, granted, &lease->stream));
  if (!slot->attachment) slot->attachment = calloc(1, sizeof(struct attachment));
  struct attachment *own = slot->attachment;
  if (!own) return weft__no_host_memory("a handle");
  if (!own->workspace)
    WEFT_TRY(weft_memory_alloc(NULL, &lease->stream, WEFT_MEMORY_DEVICE, type->workspace_bytes,
                               &own->workspace));
  if (!own->has_handle) WEFT_TRY(create(type, &own->handle));
  own->has_handle = true;
  lease->handle = own->handle;
  lease->workspace = own->workspace;
  lease->workspace_bytes = type->workspace_bytes;
  return type->reset ? type->reset(type->arg, lease) : WEFT_OK;
}

weft_status weft_handle_acquire(weft_task *task, const weft_handle_type *type,
                                weft_duration timeout, weft_handle_lease *lease) {
  *lease = (weft_handle_lease){0};
  weft_device *device = NULL;
  WEFT_TRY(weft__device_require("leasing a handle", &device));
  struct weft__stream_pool *pool = NULL;
  WEFT_TRY(find_pool(device, type, &pool));
  weft_lease granted;
  WEFT_TRY(weft__stream_pool_acquire(task, pool, timeout, &granted));
  weft_status status = prepare(pool, granted, lease);
  if (status) weft_lease_release(task, granted);
  return status;
}

weft_status weft_handle_pool(weft_device *device, const weft_handle_type *type, weft_pool **pool) {
  struct weft__stream_pool *found = NULL;
  WEFT_TRY(find_pool(device, type, &found));
  *pool = found->leases;
  return WEFT_OK;
}

weft_status weft_handle_open(const weft_handle_type *type, weft_lease granted,
                             weft_handle_lease *lease) {
  *lease = (weft_handle_lease){0};
  struct weft__stream_pool *pool = NULL;
  WEFT_TRY(weft__stream_pool_of_lease(granted, &pool));
  const weft_handle_type *actual = pool->kind.detach == detach ? pool->kind.key : NULL;
  if (!type || !actual || actual->create != type->create)
    return weft_fail(WEFT_INVALID, 0, "the lease is not from a pool of that type of handle");
  return prepare(pool, granted, lease);
}
