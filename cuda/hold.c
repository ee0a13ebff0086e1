#include "cuda/hold.h"

#include "cuda/device.h"
#include "cuda/selection.h"
#include "cuda/trim.h"
#include "cuda/turn.h"

weft_status weft__check_held(const weft_stream *stream) {
  if (!stream || !stream->lease.pool)
    return weft_fail(WEFT_INVALID, 0, "the stream was never leased");
  if (weft_lease_is_held(stream->lease)) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0, "the stream's lease was already released or handed over");
}

weft_stream weft__hold_begin(weft_lease lease, weft_device *device, struct weft__hold *root) {
  struct weft__hold *hold = lease.resource;
  if (!hold->root) {
    hold->root = root;
    hold->device = device;
    atomic_fetch_add_explicit(&root->open, 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&root->busy, 1, memory_order_relaxed);
  }
  return (weft_stream){.cuda = root->cuda, .device = device, .lease = lease};
}

static struct weft__watch watch_of(struct weft__hold *hold, bool awaited) {
  atomic_size_t *freed = &hold->root->freed_bytes;
  return (struct weft__watch){
      .lane = &hold->root->lane,
      // Pairs with weft__hold_note_free, so that the marker is recorded after those frees.
      .freed_bytes =
          atomic_load_explicit(freed, memory_order_relaxed) ? atomic_exchange(freed, 0) : 0,
      .awaited = awaited,
      .upstream = atomic_load_explicit(&hold->root->upstream, memory_order_relaxed)};
}

weft_status weft__hold_record(const weft_stream *stream, bool awaited,
                              weft_completion *completion) {
  *completion = (weft_completion){0};
  WEFT_TRY(weft__check_held(stream));
  return weft__track(stream->device, stream->cuda, watch_of(weft__hold_of(stream), awaited),
                     completion);
}

void weft__hold_note_free(const weft_stream *stream, size_t bytes) {
  struct weft__hold *root = weft__hold_of(stream)->root;
  const size_t unmarked = atomic_fetch_add(&root->freed_bytes, bytes) + bytes;  // to watch_of
  if (unmarked <= weft__trim_threshold(stream->device)) return;
  // The holder may keep the stream for long, and never wait for it through Weft.
  WEFT__ON_DEVICE(stream->device);
  weft_completion unwatched;
  if (!weft__is_capturing(stream->cuda)) weft__hold_record(stream, false, &unwatched);
}

static void restock(struct weft__hold *hold) {
  hold->root = NULL;
  atomic_store_explicit(&hold->upstream, 0, memory_order_relaxed);
  weft_lease_restock(hold->lease);
}

static void retire(void *arg, weft_status status) {
  (void)status;
  struct weft__hold *hold = arg;
  struct weft__hold *root = hold->root;
  if (hold != root) restock(hold);
  if (atomic_fetch_sub(&root->busy, 1) == 1) restock(root);  // pairs with the other holds' retiring
}

static void deliver(weft_runtime *runtime, weft_scope *scope, weft_status status) {
  if (scope)
    weft_scope_drop(scope, status);
  else if (status && status->code != WEFT_CLOSED)
    weft_runtime_report(runtime, status);
}

// The lease is back before the scope can end.
static void retire_and_deliver(void *arg, weft_status status) {
  const struct weft__hold *hold = arg;
  weft_runtime *runtime = hold->device->runtime;
  weft_scope *scope = hold->scope;
  retire(arg, status);
  deliver(runtime, scope, status);
}

// The next holder must not find the stream capturing, nor the next task find its thread so.
static weft_status abandon_capture(const struct weft__hold *root) {
  if (root->borrowed || weft_device_fault(root->device) || !weft__is_capturing(root->cuda))
    return WEFT_OK;
  cudaGraph_t graph = NULL;
  if (cudaStreamEndCapture(root->cuda, &graph) == cudaSuccess) cudaGraphDestroy(graph);
  cudaGetLastError();
  return weft_fail(WEFT_INVALID, 0, "a stream was released while it was being captured");
}

// Calls `on_done` once, now or later.
static weft_status end(struct weft__hold *hold, bool awaited, void (*on_done)(void *, weft_status),
                       weft_completion *completion) {
  struct weft__hold *root = hold->root;
  struct weft__turn *turn = hold->turn;
  hold->turn = NULL;
  // Later turns must learn of the completion at once.
  struct weft__watch watch = watch_of(hold, awaited && !turn);
  watch.on_done = on_done;
  watch.arg = hold;
  const bool nothing_ran = root->borrowed_capturing && weft__is_capturing(root->cuda);
  *completion = (weft_completion){0};
  weft_status status =
      nothing_ran ? WEFT_OK : weft__track(hold->device, root->cuda, watch, completion);
  if (turn) weft__turn_end(turn, *completion, status);
  if (status || nothing_ran) on_done(hold, status);
  return status;
}

static weft_status close_hold(struct weft__hold *hold, weft_lease lease) {
  hold->lease = lease;
  // Pairs with the other holds' ends, so that the last sees what they did to the stream.
  return atomic_fetch_sub(&hold->root->open, 1) == 1 ? abandon_capture(hold->root) : WEFT_OK;
}

weft_status weft__hold_end(weft_lease lease, bool awaited, weft_completion *completion) {
  struct weft__hold *hold = lease.resource;
  WEFT__ON_DEVICE(hold->device);
  weft_status misuse = close_hold(hold, lease);
  return weft__first(misuse, end(hold, awaited, retire, completion));
}

void weft__hold_recycle(weft_task *task, weft_lease lease, void *unused) {
  (void)unused;
  struct weft__hold *hold = lease.resource;
  if (!hold->root) {
    weft_lease_restock(lease);
    return;
  }
  WEFT__ON_DEVICE(hold->device);
  weft_status misuse = close_hold(hold, lease);
  if (misuse) deliver(hold->device->runtime, task ? weft_scope_hold(task) : NULL, misuse);
  hold->scope = task ? weft_scope_hold(task) : NULL;
  weft_completion completion;
  end(hold, false, retire_and_deliver, &completion);
}
