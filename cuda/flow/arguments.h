// Steps that keep copies of a kernel's arguments.
#ifndef WEFT_CUDA_FLOW_ARGUMENTS_H_
#define WEFT_CUDA_FLOW_ARGUMENTS_H_

#include <weft/cuda_flow.h>

#include "runtime/flow/extension.h"

// Makes a step from the `size` bytes at `model`, whose last member is a flexible array of
// weft_argument, with copies of `args` in that array. Spoils `*flow` and returns NULL if it cannot.
void *weft__kernel_step(weft_flow **flow, const void *model, size_t size, const weft_kernel *kernel,
                        const weft_argument *args, size_t count);

#endif
