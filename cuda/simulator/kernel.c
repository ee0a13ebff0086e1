// Libraries and launches. A launch runs the kernel's registered host twin.
#include "cuda/simulator/kernel.h"

#include <stdio.h>

#include "cuda/simulator/call.h"
#include "cuda/simulator/hardware.h"
#include "cuda/simulator/stream.h"

struct CUkern_st {
  struct CUkern_st *next;
  weft_simulator_twin twin;
  size_t argument_count;
  size_t argument_sizes[WEFT_SIMULATOR_MAX_ARGUMENTS];
  int shared_limit[WEFT_SIMULATOR_MAX_DEVICES];  // 0 until a program opts in
  char name[];
};

struct launch {
  weft_simulator_twin twin;
  weft_simulator_launch view;
  void *arguments[WEFT_SIMULATOR_MAX_ARGUMENTS];
};

enum { ARGUMENT_ALIGNMENT = 64 };

static cudaKernel_t kernels;
static char any_library;  // all libraries are one, since all hold every twin

static cudaKernel_t find_named(const char *name) {
  cudaKernel_t kernel = kernels;
  while (kernel && strcmp(kernel->name, name) != 0) kernel = kernel->next;
  return kernel;
}

static cudaError_t check(const void *function) {
  cudaKernel_t kernel = kernels;
  while (kernel && kernel != function) kernel = kernel->next;
  SIM_REQUIRE(kernel, function ? cudaErrorInvalidResourceHandle : cudaErrorInvalidDeviceFunction);
  return cudaSuccess;
}

static _Noreturn void refuse(const char *name, const char *why) {
  (void)fprintf(stderr, "weft simulator: cannot register kernel %s: %s\n", name, why);
  abort();
}

void weft_simulator_register_kernel(const char *name, weft_simulator_twin twin,
                                    const size_t *argument_sizes) {
  // Constructors call this, and must not build the machine before main has set the environment.
  pthread_mutex_lock(&weft__sim.lock);
  cudaKernel_t kernel = find_named(name);
  if (!kernel) {
    size_t size = strlen(name) + 1;
    kernel = calloc(1, sizeof *kernel + size);
    if (!kernel) refuse(name, "out of memory");
    memcpy(kernel->name, name, size);
    kernel->next = kernels;
    kernels = kernel;
  }
  kernel->twin = twin;
  for (kernel->argument_count = 0; *argument_sizes; argument_sizes++) {
    if (kernel->argument_count == WEFT_SIMULATOR_MAX_ARGUMENTS) refuse(name, "too many arguments");
    kernel->argument_sizes[kernel->argument_count++] = *argument_sizes;
  }
  weft__sim_unlock();
}

// NOLINTBEGIN(readability-non-const-parameter): the signature is CUDA's
cudaError_t cudaLibraryLoadData(cudaLibrary_t *library, const void *code,
                                enum cudaJitOption *jitOptions, void **jitOptionsValues,
                                unsigned numJitOptions, enum cudaLibraryOption *libraryOptions,
                                void **libraryOptionValues, unsigned numLibraryOptions) {
  (void)jitOptionsValues, (void)libraryOptionValues;
  SIM_ENTER(SIM_PLAIN);
  SIM_REQUIRE(code && (jitOptions || !numJitOptions) && (libraryOptions || !numLibraryOptions),
              cudaErrorInvalidValue);
  return SIM_ANSWER(library, (cudaLibrary_t)&any_library);
}
// NOLINTEND(readability-non-const-parameter)

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  SIM_ENTER(SIM_RELEASES);
  SIM_REQUIRE((char *)library == &any_library, cudaErrorInvalidValue);
  return cudaSuccess;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t *pKernel, cudaLibrary_t library, const char *name) {
  SIM_ENTER(SIM_PLAIN);
  SIM_REQUIRE(name, cudaErrorInvalidValue);
  SIM_REQUIRE((char *)library == &any_library, cudaErrorInvalidResourceHandle);
  cudaKernel_t kernel = find_named(name);
  SIM_REQUIRE(kernel, cudaErrorSymbolNotFound);
  return SIM_ANSWER(pKernel, kernel);
}

static size_t shared_limit(const struct CUkern_st *kernel) {
  int limit = kernel->shared_limit[weft__sim_thread()->device];
  return limit ? (size_t)limit : SIM_SHARED_BYTES;
}

static cudaError_t set_attribute(const void *function, enum cudaFuncAttribute attribute, int value,
                                 int device) {
  SIM_TRY(check(function));
  SIM_REQUIRE(weft__sim_is_device(device), cudaErrorInvalidDevice);
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  SIM_REQUIRE(value >= 0 && value <= SIM_OPT_IN_SHARED_BYTES, cudaErrorInvalidValue);
  ((cudaKernel_t)function)->shared_limit[device] = value;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value) {
  SIM_ENTER(SIM_HEALTHY);
  return set_attribute(func, attr, value, weft__sim_thread()->device);
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, enum cudaFuncAttribute attr,
                                            int value, int device) {
  SIM_ENTER(SIM_PLAIN);
  return set_attribute(kernel, attr, value, device);
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func) {
  SIM_ENTER(SIM_HEALTHY);
  SIM_TRY(check(func));
  const struct sim_device *device = weft__sim_device(weft__sim_thread()->device);
  const struct cudaFuncAttributes answer = {.maxThreadsPerBlock = SIM_BLOCK_THREADS,
                                            .maxDynamicSharedSizeBytes = (int)shared_limit(func),
                                            .ptxVersion = device->major * 10 + device->minor,
                                            .binaryVersion = device->major * 10 + device->minor};
  return SIM_ANSWER(attr, answer);
}

static size_t padded(size_t size) {
  return (size + ARGUMENT_ALIGNMENT - 1) / ARGUMENT_ALIGNMENT * ARGUMENT_ALIGNMENT;
}

cudaError_t cudaFuncGetParamInfo(const void *func, size_t paramIndex, size_t *paramOffset,
                                 size_t *paramSize) {
  SIM_ENTER(SIM_CONTEXT);
  SIM_TRY(check(func));
  const struct CUkern_st *kernel = func;
  SIM_REQUIRE(paramIndex < kernel->argument_count, cudaErrorInvalidValue);
  size_t offset = 0;
  for (size_t i = 0; i < paramIndex; i++) offset += padded(kernel->argument_sizes[i]);
  if (paramSize) *paramSize = kernel->argument_sizes[paramIndex];
  return SIM_ANSWER(paramOffset, offset);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                          int blockSize, size_t dynamicSMemSize) {
  SIM_ENTER(SIM_HEALTHY);
  SIM_TRY(check(func));
  SIM_REQUIRE(blockSize > 0, cudaErrorInvalidValue);
  int blocks = SIM_MULTIPROCESSOR_THREADS / blockSize;
  if (blocks > SIM_MULTIPROCESSOR_BLOCKS) blocks = SIM_MULTIPROCESSOR_BLOCKS;
  while ((size_t)blocks * dynamicSMemSize > SIM_MULTIPROCESSOR_SHARED_BYTES) blocks--;
  return SIM_ANSWER(numBlocks, blocks);
}

static cudaError_t run_twin(void *payload) {
  struct launch *launch = payload;
  return launch->twin(&launch->view);
}

static struct sim_work *copy_launch(const struct CUkern_st *kernel,
                                    const cudaLaunchConfig_t *config, void **arguments) {
  size_t bytes = ARGUMENT_ALIGNMENT;
  for (size_t i = 0; i < kernel->argument_count; i++) bytes += padded(kernel->argument_sizes[i]);
  struct sim_work *work =
      weft__sim_work_create(run_twin, &(struct launch){0}, sizeof(struct launch));
  if (!work) return NULL;
  char *next = work->owned = aligned_alloc(ARGUMENT_ALIGNMENT, bytes);
  if (!next) {
    weft__sim_work_release(work);
    return NULL;
  }
  struct launch *launch = (struct launch *)work->payload;
  launch->twin = kernel->twin;
  launch->view = (weft_simulator_launch){.name = kernel->name,
                                         .grid = config->gridDim,
                                         .block = config->blockDim,
                                         .shared_bytes = config->dynamicSmemBytes,
                                         .device = weft__sim_thread()->device,
                                         .arguments = launch->arguments};
  for (size_t i = 0; i < kernel->argument_count; i++) {
    launch->arguments[i] = memcpy(next, arguments[i], kernel->argument_sizes[i]);
    next += padded(kernel->argument_sizes[i]);
  }
  return work;
}

static bool fits(dim3 size, unsigned x, unsigned y, unsigned z) {
  return size.x && size.y && size.z && size.x <= x && size.y <= y && size.z <= z;
}

cudaError_t weft__sim_kernel_work(const cudaLaunchConfig_t *config, const void *function,
                                  void **arguments, struct sim_work **work) {
  const struct CUkern_st *kernel = function;
  SIM_TRY(check(kernel));
  SIM_REQUIRE(arguments || !kernel->argument_count, cudaErrorInvalidValue);
  for (size_t i = 0; i < kernel->argument_count; i++)
    SIM_REQUIRE(arguments[i], cudaErrorInvalidValue);
  const dim3 block = config->blockDim;
  SIM_REQUIRE(fits(config->gridDim, INT32_MAX, SIM_GRID_HEIGHT, SIM_GRID_HEIGHT) &&
                  fits(block, SIM_BLOCK_THREADS, SIM_BLOCK_THREADS, SIM_BLOCK_DEPTH) &&
                  block.x * block.y * block.z <= SIM_BLOCK_THREADS &&
                  config->dynamicSmemBytes <= shared_limit(kernel),
              cudaErrorInvalidValue);
  *work = copy_launch(kernel, config, arguments);
  SIM_REQUIRE(*work, cudaErrorMemoryAllocation);
  (*work)->is_kernel = true;
  return cudaSuccess;
}

static cudaError_t launch(const cudaLaunchConfig_t *config, const void *function,
                          void **arguments) {
  SIM_REQUIRE(config, cudaErrorInvalidValue);
  cudaStream_t stream = config->stream;
  struct sim_work *work = NULL;
  SIM_TRY(weft__sim_find_stream(&stream));
  SIM_TRY(weft__sim_kernel_work(config, function, arguments, &work));
  return weft__sim_launch(stream, work);
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream) {
  SIM_ENTER(SIM_CONTEXT);
  const cudaLaunchConfig_t config = {
      .gridDim = gridDim, .blockDim = blockDim, .dynamicSmemBytes = sharedMem, .stream = stream};
  return launch(&config, func, args);
}

// Launch attributes only let a kernel start sooner or place its blocks, so twins ignore them.
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args) {
  SIM_ENTER(SIM_CONTEXT);
  return launch(config, func, args);
}
