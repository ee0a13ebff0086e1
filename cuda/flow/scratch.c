#include "cuda/flow/scratch.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <weft/memory.h>

#include "cuda/flow/kernel.h"

// The runtime frees the two parts at its end.
struct weft__kept {
  atomic_bool taken;
  weft_value *result;
  void *partials;
};

static weft_status create_kept(weft_task *task, weft_device *device, void **state) {
  (void)task, (void)device;
  *state = calloc(1, sizeof(struct weft__kept));
  return *state ? WEFT_OK : &weft__flow_no_memory;
}

static void destroy_kept(weft_device *device, void *state) {
  (void)device;
  free(state);
}

static void try_kept(weft_task *task, weft_device *device, struct weft__scratch *scratch) {
  static const weft_device_extension extension = {create_kept, destroy_kept};
  if (scratch->kept || scratch->result || scratch->partials) return;
  void *state = NULL;
  // A flow that is being stopped may be refused, and its handlers must still run.
  if (weft_device_state(task, device, &extension, &state)) return;
  struct weft__kept *kept = state;
  // Pairs with weft__scratch_destroy.
  if (!atomic_exchange_explicit(&kept->taken, true, memory_order_acquire))
    *scratch = (struct weft__scratch){kept->result, kept->partials, kept};
}

weft_status weft__scratch_need_result(weft_task *task, const weft_stream *stream,
                                      struct weft__scratch *scratch) {
  try_kept(task, stream->device, scratch);
  if (scratch->result) return WEFT_OK;
  return weft_memory_alloc(task, stream, WEFT_MEMORY_PINNED, sizeof *scratch->result,
                           (void **)&scratch->result);
}

weft_status weft__scratch_need_partials(weft_task *task, const weft_stream *stream,
                                        struct weft__scratch *scratch) {
  try_kept(task, stream->device, scratch);
  if (scratch->partials) return WEFT_OK;
  return weft_memory_alloc(task, stream, WEFT_MEMORY_DEVICE, WEFT__MAX_BLOCKS * sizeof(weft_value),
                           &scratch->partials);
}

weft_status weft__scratch_close(const weft_stream *stream, const struct weft__scratch *scratch) {
  return scratch->kept ? WEFT_OK : weft_memory_free(stream, scratch->partials);
}

void weft__scratch_destroy(weft_device *device, const struct weft__scratch *scratch) {
  struct weft__kept *kept = scratch->kept;
  if (kept) {
    kept->result = scratch->result;
    kept->partials = scratch->partials;
    atomic_store_explicit(&kept->taken, false, memory_order_release);  // pairs with try_kept
  } else if (scratch->result && !weft_device_push(device)) {
    // If either call fails, the runtime frees the few bytes at its end.
    weft_memory_free(NULL, scratch->result);
    weft_device_pop();
  }
}
