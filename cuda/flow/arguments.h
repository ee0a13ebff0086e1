// Kernel arguments: copying them into a step, and checking them against the kernel.
#ifndef WEFT_CUDA_FLOW_ARGUMENTS_H_
#define WEFT_CUDA_FLOW_ARGUMENTS_H_

#include <weft/cuda_flow.h>
#include <weft/flow_parameters.h>

#include "runtime/flow/run.h"

// Makes a step from the `size` bytes at `model`, whose last member is a flexible array of
// weft_argument, with copies of `args` in that array. Spoils `*flow` and returns NULL if it cannot.
void *weft__kernel_step(weft_flow **flow, const void *model, size_t size, const weft_kernel *kernel,
                        const weft_argument *args, size_t count);

// Launches a kernel whose parameters must have the sizes of `args`.
weft_status weft__launch_checked(const weft_stream *stream, weft_kernel *kernel, weft_launch launch,
                                 const weft_argument *args, size_t count);

// The run's values, as a then or bulk kernel takes them.
struct weft__inputs {
  struct weft__input at[WEFT_MAX_VALUES];
  size_t count;
};

void weft__inputs_of(const struct weft__run *run, struct weft__inputs *inputs);

// Launches a then or bulk kernel, which may take fewer values than there are.
weft_status weft__launch_with_inputs(const weft_stream *stream, weft_kernel *kernel,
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
