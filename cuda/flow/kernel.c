
#include "cuda/flow/kernel.h"

#include <weft/cuda_status.h>
#include <weft/internal/atomic.h>

#include "cuda/kernel/launch.h"

// The last two come from <weft/flow_kernels.cuh>.
enum kind { PLAIN, REDUCTION, WITH_INPUTS };

struct call {
  enum kind kind;
  weft_kernel *kernel;
  const weft_argument *args;
  size_t count;
};

// Gives zero past the last parameter.
static weft_status parameter_size(cudaKernel_t loaded, size_t index, size_t *size) {
  size_t offset = 0;
  const weft_status status = weft_cuda(cudaFuncGetParamInfo(loaded, index, &offset, size));
  if (!status || status->native != cudaErrorInvalidValue) return status;
  *size = 0;
  return WEFT_OK;
}

static weft_status check_parameter(const struct call *call, size_t index, size_t size) {
  const char *name = call->kernel->name;
  const size_t given = call->args[index].size;
  if (size == given) return WEFT_OK;
  if (!size)
    return weft_fail(WEFT_INVALID, 0, "kernel %s has %zu parameters, and its step passes %zu", name,
                     index, call->count);
  return weft_fail(WEFT_INVALID, 0,
                   "kernel %s takes %zu bytes as parameter %zu, and its step passes %zu: is it "
                   "the right kind of kernel, with the right arguments?",
                   name, size, index, given);
}

static weft_status check_inputs(const struct call *call, size_t size) {
  const size_t each = sizeof(struct weft__input);
  const size_t given = call->args[0].size;
  if (size == 1) return WEFT_OK;
  if (!size || size % each)
    return weft_fail(WEFT_INVALID, 0, "kernel %s is no WEFT_THEN_KERNEL or WEFT_BULK_KERNEL",
                     call->kernel->name);
  if (size <= given) return WEFT_OK;
  return weft_fail(WEFT_INVALID, 0, "kernel %s takes %zu values, and the flow has %zu",
                   call->kernel->name, size / each, given / each);
}

static weft_status examine(const struct call *call, cudaKernel_t loaded, bool *starts_early) {
  for (size_t i = 0; i < call->count; i++) {
    size_t size = 0;
    WEFT_TRY(parameter_size(loaded, i, &size));
    WEFT_TRY(call->kind == WITH_INPUTS && i == 0 ? check_inputs(call, size)
                                                 : check_parameter(call, i, size));
  }
  // Only Weft's own kernels wait for the one ahead.
  struct cudaFuncAttributes attributes = {0};
  if (call->kind != PLAIN) WEFT_TRY(weft_cuda(cudaFuncGetAttributes(&attributes, loaded)));
  *starts_early = weft__can_start_early(&attributes);
  return WEFT_OK;
}

// Asking CUDA costs a good part of a launch, and a loaded kernel never changes. So this keeps the
// hashes of calls that have passed, with `starts_early` as the low bit.
static weft_status examine_once(const struct call *call, cudaKernel_t loaded, int device,
                                bool *starts_early) {
  static uint64_t passed[256];  // atomic and relaxed, since an entry publishes nothing
  const uint64_t golden = 0x9e3779b97f4a7c15;
  uint64_t hash = ((uintptr_t)loaded * golden + call->kind) * golden + (unsigned)device;
  for (size_t i = 0; i < call->count; i++) hash = hash * golden + call->args[i].size;
  hash = hash * golden << 1;
  const uint64_t entry = WEFT__LOAD(&passed[hash >> 56], RELAXED);
  *starts_early = entry & 1;
  if (entry >> 1 == hash >> 1) return WEFT_OK;
  WEFT_TRY(examine(call, loaded, starts_early));
  WEFT__STORE(&passed[hash >> 56], hash | *starts_early, RELAXED);
  return WEFT_OK;
}

static weft_status launch_call(const struct weft__segment *segment, const struct call *call,
                               weft_launch launch) {
  const weft_stream *stream = &segment->stream;
  cudaKernel_t loaded = NULL;
  WEFT_TRY(weft_kernel_load(call->kernel, &loaded));
  bool starts_early = false;
  WEFT_TRY(examine_once(call, loaded, weft_device_ordinal(stream->device), &starts_early));
  void *pointers[WEFT_MAX_ARGUMENTS + 1];
  pointers[call->count] = NULL;  // CUDA refuses this if the kernel has more parameters
  for (size_t i = 0; i < call->count; i++) pointers[i] = (void *)call->args[i].data;
  if (segment->graph)
    return weft__graph_add_kernel(segment->graph, loaded, launch, pointers, starts_early);
  if (!starts_early) return weft_kernel_launch(stream, call->kernel, launch, pointers);
  WEFT_TRY(weft_stream_check(stream));
  return weft__launch_loaded(stream->cuda, loaded, launch, pointers, true);
}

weft_status weft__launch_plain(const struct weft__segment *segment, weft_kernel *kernel,
                               weft_launch launch, const weft_argument *args, size_t count) {
  const weft_status status =
      launch_call(segment, &(struct call){PLAIN, kernel, args, count}, launch);
  if (!status || status->native != cudaErrorInvalidValue) return status;
  // Asked only now, because compute-sanitizer reports a question about a parameter too many.
  cudaKernel_t loaded = NULL;
  size_t size = 0;
  if (weft_kernel_load(kernel, &loaded) || parameter_size(loaded, count, &size) || !size)
    return status;
  return weft_fail(WEFT_INVALID, 0,
                   "kernel %s has more parameters than the %zu that its step passes", kernel->name,
                   count);
}

weft_status weft__launch_reduction(const struct weft__segment *segment, weft_kernel *kernel,
                                   unsigned blocks, struct weft__reduction job,
                                   weft_argument identity) {
  const weft_argument all[] = {WEFT_ARGUMENT(job), identity};
  const weft_launch launch = {.grid.x = blocks, .block.x = WEFT__BLOCK_THREADS};
  return launch_call(segment, &(struct call){REDUCTION, kernel, all, 2}, launch);
}

void weft__inputs_of(const struct weft__run *run, struct weft__inputs *inputs) {
  inputs->at[0] = (struct weft__input){0};  // a kernel that takes no values reads a byte of it
  inputs->count = run->values.count;
  for (size_t i = 0; i < inputs->count; i++)
    inputs->at[i] = (struct weft__input){run->promised[i], run->values.at[i]};
}

weft_status weft__launch_with_inputs(const struct weft__segment *segment, weft_kernel *kernel,
                                     weft_launch launch, const struct weft__inputs *inputs,
                                     weft_argument args, weft_argument last) {
  const weft_argument all[] = {{inputs->at, inputs->count * sizeof *inputs->at}, args, last};
  return launch_call(segment, &(struct call){WITH_INPUTS, kernel, all, 3}, launch);
}
