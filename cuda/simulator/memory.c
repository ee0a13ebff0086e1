// Allocation outside stream order.
#include "cuda/simulator/allocation.h"
#include "cuda/simulator/call.h"
#include "cuda/simulator/memory_pool.h"
#include "cuda/simulator/stream.h"

static cudaError_t allocate(enum cudaMemoryType type, size_t size, void **out) {
  if (size == 0) return SIM_ANSWER(out, NULL);
  SIM_REQUIRE(out, cudaErrorInvalidValue);
  const struct sim_allocation *allocation =
      weft__sim_allocate(type, weft__sim_thread()->device, size, NULL);
  SIM_REQUIRE(allocation, cudaErrorMemoryAllocation);
  *out = allocation->start;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
  SIM_ENTER(SIM_HEALTHY | SIM_UNSAFE);
  return allocate(cudaMemoryTypeDevice, size, devPtr);
}

cudaError_t cudaMallocHost(void **ptr, size_t size) {
  SIM_ENTER(SIM_HEALTHY | SIM_UNSAFE);
  return allocate(cudaMemoryTypeHost, size, ptr);
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags) {
  SIM_ENTER(SIM_HEALTHY | SIM_UNSAFE);
  const unsigned known = cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
  SIM_REQUIRE(!(flags & ~known), cudaErrorInvalidValue);
  return allocate(cudaMemoryTypeHost, size, pHost);
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags) {
  SIM_ENTER(SIM_HEALTHY | SIM_UNSAFE);
  SIM_REQUIRE(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost, cudaErrorInvalidValue);
  return allocate(cudaMemoryTypeManaged, size, devPtr);
}

// Like CUDA, waits for the device first, unless the memory came from a pool.
static cudaError_t release(struct sim_allocation *allocation) {
  if (!allocation->pool_used) weft__sim_wait_device(allocation->object.device);
  return weft__sim_destroy_handle(allocation, SIM_ALLOCATION);
}

cudaError_t cudaFree(void *devPtr) {
  SIM_ENTER(SIM_CONTEXT | SIM_RELEASES | SIM_UNSAFE);
  if (!devPtr) return weft__sim_report(weft__sim_device(weft__sim_thread()->device)->fault);
  struct sim_allocation *allocation = weft__sim_find_allocation(devPtr);
  SIM_REQUIRE(allocation && allocation->start == devPtr, cudaErrorInvalidValue);
  SIM_REQUIRE(allocation->pool_used || allocation->type != cudaMemoryTypeHost,
              cudaErrorInvalidValue);
  return release(allocation);
}

static cudaError_t release_pinned(void *start, bool borrowed, cudaError_t otherwise) {
  struct sim_allocation *allocation = weft__sim_find_allocation(start);
  SIM_REQUIRE(allocation && allocation->start == start && allocation->type == cudaMemoryTypeHost &&
                  allocation->borrowed == borrowed,
              otherwise);
  return release(allocation);
}

cudaError_t cudaFreeHost(void *ptr) {
  SIM_ENTER(SIM_CONTEXT | SIM_RELEASES | SIM_UNSAFE);
  return ptr ? release_pinned(ptr, false, cudaErrorInvalidValue) : cudaSuccess;
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags) {
  SIM_ENTER(SIM_HEALTHY | SIM_UNSAFE);
  SIM_REQUIRE(ptr && size && flags < 2 * cudaHostRegisterReadOnly, cudaErrorInvalidValue);
  return weft__sim_pin(ptr, size);
}

cudaError_t cudaHostUnregister(void *ptr) {
  SIM_ENTER(SIM_CONTEXT | SIM_RELEASES | SIM_UNSAFE);
  return release_pinned(ptr, true, cudaErrorHostMemoryNotRegistered);
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags) {
  SIM_ENTER(SIM_CONTEXT);
  const struct sim_allocation *allocation = weft__sim_find_allocation(pHost);
  SIM_REQUIRE(!flags && allocation && allocation->type != cudaMemoryTypeDevice,
              cudaErrorInvalidValue);
  return SIM_ANSWER(pDevice, pHost);
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr) {
  SIM_ENTER(SIM_PLAIN);
  const struct sim_allocation *allocation = weft__sim_find_allocation(ptr);
  struct cudaPointerAttributes answer = {.device = cudaInvalidDeviceId, .hostPointer = (void *)ptr};
  if (allocation) {
    answer.type = allocation->type;
    answer.device = allocation->object.device;
    answer.devicePointer = (void *)ptr;
    if (answer.type == cudaMemoryTypeDevice) answer.hostPointer = NULL;
  }
  return SIM_ANSWER(attributes, answer);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
  SIM_ENTER(SIM_HEALTHY);
  const struct sim_device *device = weft__sim_device(weft__sim_thread()->device);
  size_t used = device->usage.device_bytes + weft__sim_kept_bytes(weft__sim_thread()->device, NULL);
  if (free) *free = used < device->memory ? device->memory - used : 0;
  if (total) *total = device->memory;
  return cudaSuccess;
}

// Before CUDA 13, the call that takes a location had another name.
#if CUDART_VERSION < 13000
#define cudaMemPrefetchAsync cudaMemPrefetchAsync_v2
#endif

cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream) {
  SIM_ENTER(SIM_HEALTHY);
  enum cudaMemoryType type = cudaMemoryTypeUnregistered;
  SIM_TRY(weft__sim_classify(devPtr, count, &type));
  SIM_REQUIRE(type == cudaMemoryTypeManaged && !flags, cudaErrorInvalidValue);
  SIM_REQUIRE(location.type != cudaMemLocationTypeDevice || weft__sim_is_device(location.id),
              cudaErrorInvalidDevice);
  return weft__sim_find_stream(&stream);
}
