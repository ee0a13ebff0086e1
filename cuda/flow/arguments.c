#include "cuda/flow/arguments.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <weft/cuda_status.h>

static size_t padded(size_t size) {
  return (size + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
}

static const char *flaw(const weft_kernel *kernel, const weft_argument *args, size_t count) {
  if (!kernel) return "the kernel of a flow's step is NULL";
  if (count > WEFT_MAX_ARGUMENTS) return "a kernel has more than WEFT_MAX_ARGUMENTS arguments";
  for (size_t i = 0; i < count; i++) {
    if (!args || !args[i].data || !args[i].size)
      return "a kernel's argument is empty: use WEFT_ARGUMENT or WEFT_NO_ARGS";
    if (args[i].size > WEFT_MAX_ARGUMENT_BYTES)
      return "a kernel's argument is larger than WEFT_MAX_ARGUMENT_BYTES";
  }
  return NULL;
}

void *weft__kernel_step(weft_flow **flow, const void *model, size_t size, const weft_kernel *kernel,
                        const weft_argument *args, size_t count) {
  const char *why = flaw(kernel, args, count);
  if (why) {
    *flow = weft__flow_refuse(*flow, why);
    return NULL;
  }
  size_t offset = padded(size + count * sizeof *args);
  size_t total = offset;
  for (size_t i = 0; i < count; i++) total += padded(args[i].size);
  char *step = malloc(total);
  if (!step) {
    *flow = weft__flow_spoil(*flow, &weft__flow_no_memory);
    return NULL;
  }
  memcpy(step, model, size);
  weft_argument *copies = (weft_argument *)(void *)(step + size);
  for (size_t i = 0; i < count; offset += padded(args[i++].size))
    copies[i] = (weft_argument){memcpy(step + offset, args[i].data, args[i].size), args[i].size};
  return step;
}

static weft_status check_sizes(const weft_kernel *kernel, cudaKernel_t loaded,
                               const weft_argument *args, size_t count, bool has_inputs) {
  for (size_t i = 0; i < count; i++) {
    size_t offset = 0;
    size_t size = 0;
    const weft_status status = weft_cuda(cudaFuncGetParamInfo(loaded, i, &offset, &size));
    if (status && status->native != cudaErrorInvalidValue) return status;
    if (status)
      return weft_fail(WEFT_INVALID, 0, "kernel %s has %zu parameters, and its step passes %zu",
                       kernel->name, i, count);
    const size_t input = sizeof(struct weft__input);
    if (has_inputs && i == 0 && size > args[i].size && size % input == 0)
      return weft_fail(WEFT_INVALID, 0, "kernel %s takes %zu values, and the flow has %zu",
                       kernel->name, size / input, args[i].size / input);
    if (has_inputs && i == 0 ? size != 1 && size % input != 0 : size != args[i].size)
      return weft_fail(WEFT_INVALID, 0,
                       "kernel %s takes %zu bytes as parameter %zu, and its step passes %zu: is it "
                       "the right kind of kernel, with the right arguments?",
                       kernel->name, size, i, args[i].size);
  }
  return WEFT_OK;
}

static weft_status check_and_launch(const weft_stream *stream, weft_kernel *kernel,
                                    weft_launch launch, const weft_argument *args, size_t count,
                                    bool has_inputs) {
  // Asking CUDA costs a good part of a launch, so hashes of what has passed are kept. A loaded
  // kernel never changes. Relaxed, since an entry publishes nothing.
  static _Atomic uint64_t passed[256];
  cudaKernel_t loaded = NULL;
  WEFT_TRY(weft_kernel_load(kernel, &loaded));
  void *pointers[WEFT_MAX_ARGUMENTS + 1];
  const uint64_t golden = 0x9e3779b97f4a7c15;
  uint64_t hash = ((uintptr_t)loaded + has_inputs) * golden;
  for (size_t i = 0; i < count; i++) {
    hash = (hash + args[i].size) * golden;
    pointers[i] = (void *)args[i].data;
  }
  pointers[count] = NULL;
  if (atomic_load_explicit(&passed[hash >> 56], memory_order_relaxed) != hash) {
    WEFT_TRY(check_sizes(kernel, loaded, args, count, has_inputs));
    atomic_store_explicit(&passed[hash >> 56], hash, memory_order_relaxed);
  }
  return weft_kernel_launch(stream, kernel, launch, pointers);
}

weft_status weft__launch_checked(const weft_stream *stream, weft_kernel *kernel, weft_launch launch,
                                 const weft_argument *args, size_t count) {
  return check_and_launch(stream, kernel, launch, args, count, false);
}

void weft__inputs_of(const struct weft__run *run, struct weft__inputs *inputs) {
  inputs->at[0] = (struct weft__input){0};  // a kernel that takes no values reads a byte of it
  inputs->count = run->values.count;
  for (size_t i = 0; i < inputs->count; i++)
    inputs->at[i] = (struct weft__input){run->promised[i], run->values.at[i]};
}

weft_status weft__launch_with_inputs(const weft_stream *stream, weft_kernel *kernel,
                                     weft_launch launch, const struct weft__inputs *inputs,
                                     weft_argument args, weft_argument last) {
  const weft_argument all[] = {{inputs->at, inputs->count * sizeof *inputs->at}, args, last};
  return check_and_launch(stream, kernel, launch, all, 3, true);
}
