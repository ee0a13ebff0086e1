// Launching a step's kernel, once its parameters are known to have the sizes of the arguments.
#ifndef WEFT_CUDA_FLOW_KERNEL_H_
#define WEFT_CUDA_FLOW_KERNEL_H_

#include <weft/cuda_flow.h>
#include <weft/flow_parameters.h>

#include "cuda/flow/segment.h"

// Any kernel.
weft_status weft__launch_plain(const struct weft__segment *segment, weft_kernel *kernel,
                               weft_launch launch, const weft_argument *args, size_t count);

// A reduce kernel.
weft_status weft__launch_reduction(const struct weft__segment *segment, weft_kernel *kernel,
                                   unsigned blocks, struct weft__reduction job,
                                   weft_argument identity);

// The run's values, as a then or bulk kernel takes them.
struct weft__inputs {
  struct weft__input at[WEFT_MAX_VALUES];
  size_t count;
};

void weft__inputs_of(const struct weft__run *run, struct weft__inputs *inputs);

// A then or bulk kernel, which may take fewer values than there are.
weft_status weft__launch_with_inputs(const struct weft__segment *segment, weft_kernel *kernel,
                                     weft_launch launch, const struct weft__inputs *inputs,
                                     weft_argument args, weft_argument last);

// Enough to fill the largest GPU a few times. Past it, each thread takes more elements.
enum { WEFT__MAX_BLOCKS = 4096 };

// The blocks whose threads get `each` of `count` elements; at least one.
static inline unsigned weft__blocks_for(size_t count, size_t each) {
  const size_t blocks = count ? (count - 1) / (each * WEFT__BLOCK_THREADS) + 1 : 1;
  return blocks < WEFT__MAX_BLOCKS ? (unsigned)blocks : WEFT__MAX_BLOCKS;
}

#endif
