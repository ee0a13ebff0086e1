#include "blas/engine/engine.h"

#include <stdlib.h>

#include "blas/kernel/ragged.h"
#include "blas/planner/product.h"
#include "cuda/kernel/launch.h"

// The rest of an H100's 256 KiB stays L1 cache, which holds the ring's copies while in flight.
enum { MOST_SHARED_BYTES = 162 << 10 };

#define KERNEL(suffix) {.image = weft__ragged_fatbin, .name = "weft_ragged_" #suffix}

// By type, and without or with TF32.
static weft_kernel kernels[][2] = {
    [WEFT_GEMM_FLOAT] = {KERNEL(s), KERNEL(s_tf32)},
    [WEFT_GEMM_DOUBLE] = {KERNEL(d)},
    [WEFT_GEMM_COMPLEX_FLOAT] = {KERNEL(c), KERNEL(c_tf32)},
    [WEFT_GEMM_COMPLEX_DOUBLE] = {KERNEL(z)},
};

// CUDA would otherwise load a kernel at its first launch, and may wait for the device to do so.
static weft_status prepare_kernels(weft__engine *engine, int ordinal) {
  struct cudaFuncAttributes attributes = {0};
  for (weft_gemm_type type = WEFT_GEMM_FLOAT; type <= WEFT_GEMM_COMPLEX_DOUBLE; type++) {
    for (int tf32 = 0; tf32 <= weft__type_is_single(type); tf32++) {
      cudaKernel_t kernel = NULL;
      WEFT_TRY(weft_kernel_load(&kernels[type][tf32], &kernel));
      WEFT_TRY(weft_cuda(
          cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          (int)engine->shared_bytes, ordinal)));
      WEFT_TRY(weft_cuda(cudaFuncGetAttributes(&attributes, kernel)));
    }
  }
  // What counts is the architecture that the code was compiled for, which may be an older one.
  engine->has_kernel = attributes.ptxVersion >= 80;
  engine->overlaps_launches = weft__can_start_early(&attributes);
  return WEFT_OK;
}

// Whatever keeps a kernel from loading, such as an image with no code for this GPU, cuBLAS may
// still work. Only a lack of memory may pass, so that is not held against the kernels for good.
static weft_status try_kernels(weft__engine *engine, int ordinal) {
  const weft_status status = prepare_kernels(engine, ordinal);
  return weft_status_code(status) == WEFT_NO_MEMORY ? status : weft_device_fault(engine->device);
}

static weft_status query_device(weft__engine *engine) {
  const int ordinal = weft_device_ordinal(engine->device);
  int major = 0;
  int shared_bytes = 0;
  int ratio = 0;
  const struct {
    enum cudaDeviceAttr attribute;
    int *answer;
  } questions[] = {{cudaDevAttrMultiProcessorCount, &engine->multiprocessors},
                   {cudaDevAttrComputeCapabilityMajor, &major},
                   {cudaDevAttrMaxSharedMemoryPerBlockOptin, &shared_bytes},
                   {cudaDevAttrSingleToDoublePrecisionPerfRatio, &ratio}};
  for (size_t i = 0; i < sizeof questions / sizeof *questions; i++) {
    WEFT_TRY(
        weft_cuda(cudaDeviceGetAttribute(questions[i].answer, questions[i].attribute, ordinal)));
  }
  engine->slow_in_double = ratio > 4;
  engine->shared_bytes =
      shared_bytes < MOST_SHARED_BYTES ? (uint32_t)shared_bytes : MOST_SHARED_BYTES;
  if (major >= 8) WEFT_TRY(try_kernels(engine, ordinal));
  return weft_cuda(cudaStreamCreateWithFlags(&engine->uploads, cudaStreamNonBlocking));
}

static weft_status create(weft_task *task, weft_device *device, void **state) {
  (void)task;
  weft__engine engine = {.device = device, .handles = weft__handles_create()};
  *state = malloc(sizeof engine);
  weft_status status = *state && engine.handles ? query_device(&engine) : weft__gemm_no_memory();
  if (status) {
    weft__handles_destroy(engine.handles);
    free(*state);
    return status;
  }
  *(weft__engine *)*state = engine;
  return WEFT_OK;
}

static void destroy(weft_device *device, void *state) {
  (void)device;
  weft__engine *engine = state;
  cudaStreamDestroy(engine->uploads);
  weft__handles_destroy(engine->handles);
  free(engine);
}

weft_status weft__engine_of(weft_task *task, weft_device *device, weft__engine **engine) {
  static const weft_device_extension extension = {create, destroy};
  void *state = NULL;
  WEFT_TRY(weft_device_state(task, device, &extension, &state));
  *engine = state;
  return WEFT_OK;
}

weft__planner weft__engine_planner(const weft__engine *engine, weft_gemm_type type,
                                   const weft_gemm_options *options) {
  weft__planner planner = {
      .type = type, .multiprocessors = engine->multiprocessors, .has_kernel = engine->has_kernel};
  if (options) planner.options = *options;
  planner.options.tf32 &= weft__type_is_single(type);
  planner.slow_in_double = engine->slow_in_double && !planner.options.tf32;
  return planner;
}

weft_status weft__engine_launch(const weft__engine *engine, const weft__planner *planner,
                                cudaStream_t stream, weft__ragged_launch *launch, uint32_t blocks,
                                bool follows_own_launch) {
  cudaKernel_t kernel = NULL;
  WEFT_TRY(weft_kernel_load(&kernels[planner->type][planner->options.tf32], &kernel));
  const weft_launch shape = {
      .grid.x = blocks, .block.x = WEFT__RAGGED_THREADS, .shared_bytes = engine->shared_bytes};
  launch->shared_bytes = engine->shared_bytes;
  void *arguments[] = {launch};
  return weft__launch_loaded(stream, kernel, shape, arguments,
                             follows_own_launch && engine->overlaps_launches);
}
