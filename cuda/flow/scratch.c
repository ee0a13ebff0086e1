
#include "cuda/flow/scratch.h"

#include <weft/internal/atomic.h>
#include <weft/memory.h>

#include "cuda/flow/kernel.h"
#include "cuda/flow/state.h"

static void try_cache(weft_task *task, weft_device *device, struct weft__scratch *scratch) {
  if (scratch->cache || scratch->result || scratch->partials) return;
  struct weft__flow_state *cache = weft__flow_state_of(task, device);
  // Pairs with weft__scratch_destroy.
  if (cache && !WEFT__SWAP(&cache->scratch_taken, true))
    *scratch = (struct weft__scratch){cache->result, cache->partials, cache};
}

weft_status weft__scratch_need_result(weft_task *task, const weft_stream *stream,
                                      struct weft__scratch *scratch) {
  try_cache(task, stream->device, scratch);
  if (scratch->result) return WEFT_OK;
  return weft_memory_alloc(task, stream, WEFT_MEMORY_PINNED, sizeof *scratch->result,
                           (void **)&scratch->result);
}

weft_status weft__scratch_need_partials(weft_task *task, const weft_stream *stream,
                                        struct weft__scratch *scratch) {
  try_cache(task, stream->device, scratch);
  if (scratch->partials) return WEFT_OK;
  return weft_memory_alloc(task, stream, WEFT_MEMORY_DEVICE, WEFT__MAX_BLOCKS * sizeof(weft_value),
                           &scratch->partials);
}

weft_status weft__scratch_close(const weft_stream *stream, const struct weft__scratch *scratch) {
  return scratch->cache ? WEFT_OK : weft_memory_free(stream, scratch->partials);
}

void weft__scratch_destroy(weft_device *device, const struct weft__scratch *scratch) {
  struct weft__flow_state *cache = scratch->cache;
  if (cache) {
    cache->result = scratch->result;
    cache->partials = scratch->partials;
    WEFT__STORE(&cache->scratch_taken, false, RELEASE);  // pairs with try_cache
  } else if (scratch->result && !weft_device_push(device)) {
    // If either call fails, the runtime frees the few bytes at its end.
    weft_memory_free(NULL, scratch->result);
    weft_device_pop();
  }
}
