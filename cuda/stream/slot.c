#include "cuda/stream/slot.h"

#include <weft/internal/atomic.h>

#include "cuda/base/errors.h"
#include "cuda/device/device.h"
#include "cuda/device/selection.h"

weft_status weft__check_held(const weft_stream *stream) {
  if (!stream || !stream->lease.pool)
    return weft_fail(WEFT_INVALID, 0, "the stream was never leased");
  if (weft_lease_is_held(stream->lease)) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0, "the stream's lease was already released or handed over");
}

weft_stream weft__stream_slot_begin(weft_lease lease, weft_device *device,
                                    struct weft__stream_slot *root) {
  struct weft__stream_slot *slot = lease.resource;
  if (!slot->root) {
    slot->root = root;
    slot->device = device;
    WEFT__ADD(&root->open, 1);
    WEFT__ADD(&root->busy, 1);
  }
  return (weft_stream){.cuda = root->cuda, .device = device, .lease = lease};
}

static struct weft__marker_options marker_options(struct weft__stream_slot *slot, bool awaited) {
  size_t *freed = &slot->root->markers.freed_bytes;
  return (struct weft__marker_options){
      .queue = &slot->root->markers.queue,
      // Pairs with weft__stream_slot_note_free, so that the marker is recorded after those frees.
      .freed_bytes = WEFT__LOAD(freed, RELAXED) ? WEFT__SWAP(freed, 0) : 0,
      .awaited = awaited,
      .upstream = WEFT__LOAD(&slot->root->markers.upstream, RELAXED)};
}

weft_status weft__stream_slot_record(const weft_stream *stream, bool awaited,
                                     weft_completion *completion) {
  *completion = (weft_completion){0};
  WEFT_TRY(weft__check_held(stream));
  return weft__marker_record(stream->device, stream->cuda,
                             marker_options(weft__stream_slot_of(stream), awaited), completion);
}

void weft__stream_slot_note_free(const weft_stream *stream, size_t bytes, size_t threshold) {
  struct weft__stream_slot *root = weft__stream_slot_of(stream)->root;
  const size_t unmarked =
      WEFT__ADD(&root->markers.freed_bytes, bytes) + bytes;  // to marker_options
  if (unmarked <= threshold) return;
  // The holder may keep the stream for long, and never wait for it through Weft.
  WEFT__ON_DEVICE(stream->device);
  weft_completion unused;
  if (!weft__is_capturing(stream->cuda)) weft__stream_slot_record(stream, false, &unused);
}

static void return_to_pool(struct weft__stream_slot *slot) {
  slot->root = NULL;
  WEFT__STORE(&slot->markers.upstream, 0, RELAXED);
  weft_lease_restock(slot->lease);
}

static void retire(void *arg, weft_status status) {
  (void)status;
  struct weft__stream_slot *slot = arg;
  struct weft__stream_slot *root = slot->root;
  if (slot != root) return_to_pool(slot);
  // Pairs with the other leases' retiring.
  if (WEFT__SUB(&root->busy, 1) == 1) return_to_pool(root);
}

static void deliver(weft_runtime *runtime, weft_scope *scope, weft_status status) {
  if (scope)
    weft_scope_drop(scope, status);
  else if (status && status->code != WEFT_CLOSED)
    weft_runtime_report(runtime, status);
}

// The lease is back before the scope can end.
static void retire_and_deliver(void *arg, weft_status status) {
  const struct weft__stream_slot *slot = arg;
  weft_runtime *runtime = slot->device->runtime;
  weft_scope *scope = slot->scope;
  retire(arg, status);
  deliver(runtime, scope, status);
}

// The next holder must not find the stream capturing, nor the next task find its thread so.
static weft_status abandon_capture(const struct weft__stream_slot *root) {
  if (root->borrowed || weft_device_fault(root->device) || !weft__is_capturing(root->cuda))
    return WEFT_OK;
  cudaGraph_t graph = NULL;
  if (cudaStreamEndCapture(root->cuda, &graph) == cudaSuccess) cudaGraphDestroy(graph);
  cudaGetLastError();
  return weft_fail(WEFT_INVALID, 0, "a stream was released while it was being captured");
}

// Calls `on_done` once, now or later.
static weft_status end(struct weft__stream_slot *slot, bool awaited,
                       void (*on_done)(void *, weft_status), weft_completion *completion) {
  struct weft__stream_slot *root = slot->root;
  struct weft__lease_observer *observer = slot->observer;
  slot->observer = NULL;
  // An observer must learn of the completion at once.
  struct weft__marker_options options = marker_options(slot, awaited && !observer);
  options.on_done = on_done;
  options.arg = slot;
  const bool nothing_ran = root->borrowed_capturing && weft__is_capturing(root->cuda);
  *completion = (weft_completion){0};
  weft_status status =
      nothing_ran ? WEFT_OK : weft__marker_record(slot->device, root->cuda, options, completion);
  if (observer) observer->on_end(observer, *completion, status);
  if (status || nothing_ran) on_done(slot, status);
  return status;
}

static weft_status close_slot(struct weft__stream_slot *slot, weft_lease lease) {
  slot->lease = lease;
  // Pairs with the other leases' ends, so that the last sees what they did to the stream.
  return WEFT__SUB(&slot->root->open, 1) == 1 ? abandon_capture(slot->root) : WEFT_OK;
}

weft_status weft__stream_slot_end(weft_lease lease, bool awaited, weft_completion *completion) {
  struct weft__stream_slot *slot = lease.resource;
  WEFT__ON_DEVICE(slot->device);
  weft_status misuse = close_slot(slot, lease);
  return weft__first(misuse, end(slot, awaited, retire, completion));
}

void weft__stream_slot_recycle(weft_task *task, weft_lease lease, void *unused) {
  (void)unused;
  struct weft__stream_slot *slot = lease.resource;
  if (!slot->root) {
    weft_lease_restock(lease);
    return;
  }
  WEFT__ON_DEVICE(slot->device);
  weft_status misuse = close_slot(slot, lease);
  if (misuse) deliver(slot->device->runtime, task ? weft_scope_hold(task) : NULL, misuse);
  slot->scope = task ? weft_scope_hold(task) : NULL;
  weft_completion completion;
  end(slot, false, retire_and_deliver, &completion);
}
