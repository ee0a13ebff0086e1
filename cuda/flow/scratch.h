// The memory that a segment's kernels write. Each device caches one set, which spares the usual
// flow the cost of allocating and freeing. A segment that finds that set taken allocates its own.
#ifndef WEFT_CUDA_FLOW_SCRATCH_H_
#define WEFT_CUDA_FLOW_SCRATCH_H_

#include <weft/flow.h>
#include <weft/stream.h>

// It starts as zero. Each part is made on first use and then reused, so a steady round of a repeat
// allocates nothing.
struct weft__scratch {
  weft_value *result;              // pinned, where kernels put the value that they promise
  void *partials;                  // device memory for reductions
  struct weft__flow_state *cache;  // the device's set, if this is it
};

// These two make a part, for the stream's later work.
weft_status weft__scratch_need_result(weft_task *task, const weft_stream *stream,
                                      struct weft__scratch *scratch);
weft_status weft__scratch_need_partials(weft_task *task, const weft_stream *stream,
                                        struct weft__scratch *scratch);

// The stream gets no more work that uses the scratch.
weft_status weft__scratch_close(const weft_stream *stream, const struct weft__scratch *scratch);

// That work has finished, and nothing will read the result.
void weft__scratch_destroy(weft_device *device, const struct weft__scratch *scratch);

#endif
