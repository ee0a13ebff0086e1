// Leases with no stream of their own: shares, and borrowed streams.
#include <weft/stream.h>

#include "cuda/device/device.h"
#include "cuda/device/selection.h"
#include "cuda/stream/pool.h"

static const struct weft__stream_pool_kind shares = {
    .key = &shares, .name = "shares", .size = WEFT_MAX_SHARES};

static weft_status take_slot(weft_task *task, weft_device *device, weft_lease *lease) {
  struct weft__stream_pool *pool = NULL;
  WEFT_TRY(weft__stream_pool_of_kind(device, &shares, &pool));
  weft_status status = weft_pool_acquire(task, pool->leases, WEFT_NO_WAIT, lease);
  if (weft_status_code(status) != WEFT_BUSY) return status;
  return weft_fail(WEFT_FULL, 0, "device %d has %d shares and borrowed streams out",
                   device->ordinal, WEFT_MAX_SHARES);
}

weft_status weft_stream_share(weft_task *task, const weft_stream *stream, weft_stream *share) {
  WEFT_TRY(weft__check_held(stream));
  weft_lease lease;
  WEFT_TRY(take_slot(task, stream->device, &lease));
  if (!task) WEFT_TRY(weft_lease_detach(&lease));
  *share = weft__stream_slot_begin(lease, stream->device, weft__stream_slot_of(stream)->root);
  return WEFT_OK;
}

static weft_status check_owner(const weft_device *device, cudaStream_t cuda) {
  int owner = 0;
  WEFT_TRY(weft_cuda(cudaStreamGetDevice(cuda, &owner)));
  if (owner == device->ordinal) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0, "a stream of device %d was borrowed on device %d", owner,
                   device->ordinal);
}

weft_status weft_stream_borrow(weft_task *task, cudaStream_t cuda, weft_stream *stream) {
  *stream = (weft_stream){0};
  weft_device *device = NULL;
  WEFT_TRY(weft__device_require("borrowing a stream", &device));
  if (cuda == cudaStreamPerThread)
    return weft_fail(WEFT_INVALID, 0, "cudaStreamPerThread cannot follow a task between threads");
  // CUDA does not name the device of a capturing stream.
  const bool capturing = weft__is_capturing(cuda);
  if (!capturing) WEFT_TRY(check_owner(device, cuda));
  weft_lease lease;
  WEFT_TRY(take_slot(task, device, &lease));
  struct weft__stream_slot *slot = lease.resource;
  slot->cuda = cuda;
  slot->borrowed = true;
  slot->borrowed_capturing = capturing;
  *stream = weft__stream_slot_begin(lease, device, slot);
  return WEFT_OK;
}
