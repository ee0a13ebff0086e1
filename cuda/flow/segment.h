// A segment is a run's use of one leased stream, for as many device steps as follow each other
// there.
#ifndef WEFT_CUDA_FLOW_SEGMENT_H_
#define WEFT_CUDA_FLOW_SEGMENT_H_

#include <weft/completion.h>
#include <weft/cuda_flow.h>

#include "cuda/flow/graph.h"
#include "cuda/flow/scratch.h"
#include "runtime/flow/extension.h"

struct weft__segment {
  struct weft__async async;
  struct weft__place place;
  weft_stream stream;    // held while the segment is open
  weft_completion done;  // once it is closed
  struct weft__scratch scratch;
  struct weft__graph *graph;  // while this is set, kernels go here and not to the stream
};

// The open segment at the run's place; a new one if need be, with `timeout` for its stream. The
// run's outcome must be WEFT_OK.
weft_status weft__segment_enter(struct weft__run *run, weft_duration timeout,
                                struct weft__segment **segment);

// A new segment on the current device, after all the work of `run`, which must be closed.
weft_status weft__segment_open(struct weft__run *run, weft_duration timeout,
                               struct weft__segment **segment);

// Makes the result in the segment's scratch the run's only value.
weft_status weft__segment_promise(struct weft__run *run, struct weft__segment *segment);

// The `replay` of a segment's weft__async_kind.
weft_status weft__segment_replay(struct weft__run *run, const weft_flow *body, size_t steps,
                                 size_t rounds);

#endif
