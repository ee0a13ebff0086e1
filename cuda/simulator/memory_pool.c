// Stream-ordered allocation. Memory exists from the call that allocates it until its stream reaches
// the free, and is never reused, so ASan sees any later touch.
#include "cuda/simulator/memory_pool.h"

#include "cuda/simulator/allocation.h"
#include "cuda/simulator/call.h"
#include "cuda/simulator/capture.h"

struct CUmemPoolHandle_st {
  struct sim_object object;
  enum cudaMemoryType type;
  uint64_t limit;  // 0 for none
  uint64_t release_threshold;
  uint64_t used, used_high;
  uint64_t reserved, reserved_high;  // `reserved` is the most used since the last trim
  uint64_t unreleasable;             // the most used since a synchronizing call
};

static void finalize(void *pool) {
  SIM_FOR_EACH(struct sim_allocation *, allocation, SIM_ALLOCATION) {
    if (allocation->pool_used == &((cudaMemPool_t)pool)->used) allocation->pool_used = NULL;
  }
}

static cudaMemPool_t create(enum cudaMemoryType type, int device, size_t *counter) {
  cudaMemPool_t pool = weft__sim_create_object(
      sizeof *pool,
      (struct sim_object){
          .kind = SIM_MEMORY_POOL, .device = device, .counter = counter, .finalize = finalize});
  if (pool) pool->type = type;
  return pool;
}

static cudaError_t default_pool(int device, cudaMemPool_t *out) {
  SIM_REQUIRE(weft__sim_is_device(device), cudaErrorInvalidDevice);
  SIM_REQUIRE(!weft__sim_device(device)->lacks_pools, cudaErrorNotSupported);
  cudaMemPool_t *pool = &weft__sim_device(device)->default_pool;
  if (!*pool) *pool = create(cudaMemoryTypeDevice, device, NULL);
  SIM_REQUIRE(*pool, cudaErrorMemoryAllocation);
  return SIM_ANSWER(out, *pool);
}

static cudaError_t check(cudaMemPool_t pool) {
  SIM_REQUIRE(weft__sim_is_object(pool, SIM_MEMORY_POOL), cudaErrorInvalidValue);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *memPool, int device) {
  SIM_ENTER(SIM_CONTEXT);
  return default_pool(device, memPool);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *memPool, const struct cudaMemPoolProps *poolProps) {
  SIM_ENTER(SIM_CONTEXT | SIM_UNSAFE);
  SIM_REQUIRE(memPool && poolProps, cudaErrorInvalidValue);
#if CUDART_VERSION >= 13000
  const bool managed = poolProps->allocType == cudaMemAllocationTypeManaged;
#else
  const bool managed = false;
#endif
  const bool on_device = poolProps->location.type == cudaMemLocationTypeDevice;
  SIM_REQUIRE(managed || (poolProps->allocType == cudaMemAllocationTypePinned &&
                          poolProps->location.type != cudaMemLocationTypeInvalid),
              cudaErrorInvalidValue);
  int device = on_device ? poolProps->location.id : weft__sim_thread()->device;
  SIM_REQUIRE(weft__sim_is_device(device), cudaErrorInvalidValue);
  SIM_REQUIRE(!weft__sim_device(device)->lacks_pools, cudaErrorNotSupported);
  enum cudaMemoryType type = on_device ? cudaMemoryTypeDevice : cudaMemoryTypeHost;
  cudaMemPool_t pool = create(managed ? cudaMemoryTypeManaged : type, device,
                              &weft__sim_device(device)->usage.memory_pools);
  SIM_REQUIRE(pool, cudaErrorMemoryAllocation);
  pool->limit = poolProps->maxSize;
  *memPool = pool;
  return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool) {
  SIM_ENTER(SIM_CONTEXT | SIM_RELEASES | SIM_UNSAFE);
  SIM_TRY(check(memPool));
  SIM_REQUIRE(memPool != weft__sim_device(memPool->object.device)->default_pool,
              cudaErrorInvalidValue);
  return weft__sim_destroy_handle(memPool, SIM_MEMORY_POOL);
}

static uint64_t larger(uint64_t a, uint64_t b) {
  return a > b ? a : b;
}

static void trim(cudaMemPool_t pool, uint64_t keep) {
  keep = larger(keep, larger(pool->used, pool->unreleasable));
  if (pool->reserved > keep) pool->reserved = keep;
}

void weft__sim_observe_frees(void) {
  SIM_FOR_EACH(cudaMemPool_t, pool, SIM_MEMORY_POOL) {
    pool->unreleasable = pool->used;
    trim(pool, pool->release_threshold);
  }
}

size_t weft__sim_kept_bytes(int device, cudaMemPool_t except) {
  size_t kept = 0;
  SIM_FOR_EACH(cudaMemPool_t, pool, SIM_MEMORY_POOL) {
    if (pool == except || pool->type != cudaMemoryTypeDevice || pool->object.device != device)
      continue;
    // With no threshold, CUDA may release the memory at any time.
    if (pool->release_threshold) kept += pool->reserved - pool->used;
  }
  return kept;
}

// On a capturing stream these calls become nodes, which is safe.
static cudaError_t check_capture_mode(cudaStream_t stream) {
  return weft__sim_is_capturing(stream->captured) ? cudaSuccess : weft__sim_check_unsafe_call();
}

static cudaError_t allocate(cudaMemPool_t pool, size_t size, cudaStream_t stream, void **out) {
  SIM_TRY(weft__sim_device(stream->object.device)->fault);
  SIM_TRY(check_capture_mode(stream));
  if (size == 0) return SIM_ANSWER(out, NULL);
  SIM_REQUIRE(out, cudaErrorInvalidValue);
  SIM_REQUIRE(!pool->limit || size <= pool->limit - pool->used, cudaErrorMemoryAllocation);
  struct sim_allocation *allocation =
      weft__sim_allocate(pool->type, pool->object.device, size, pool);
  SIM_REQUIRE(allocation, cudaErrorMemoryAllocation);
  allocation->pool_used = &pool->used;
  pool->used += size;
  pool->unreleasable = larger(pool->unreleasable, pool->used);
  pool->used_high = larger(pool->used_high, pool->used);
  pool->reserved = larger(pool->reserved, pool->used);
  pool->reserved_high = larger(pool->reserved_high, pool->reserved);
  *out = allocation->start;
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool,
                                    cudaStream_t stream) {
  SIM_ENTER(SIM_CONTEXT);
  SIM_TRY(check(memPool));
  SIM_TRY(weft__sim_find_stream(&stream));
  return allocate(memPool, size, stream, ptr);
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream) {
  SIM_ENTER(SIM_CONTEXT);
  cudaMemPool_t pool = NULL;
  SIM_TRY(weft__sim_find_stream(&hStream));
  SIM_TRY(default_pool(hStream->object.device, &pool));
  return allocate(pool, size, hStream, devPtr);
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream) {
  SIM_ENTER(SIM_CONTEXT | SIM_RELEASES);
  SIM_TRY(weft__sim_find_stream(&hStream));
  if (!devPtr) return cudaSuccess;
  SIM_TRY(check_capture_mode(hStream));
  SIM_REQUIRE(!weft__sim_device(hStream->object.device)->lacks_pools, cudaErrorNotSupported);
  struct sim_allocation *allocation = weft__sim_find_allocation(devPtr);
  SIM_REQUIRE(allocation && allocation->start == devPtr && !allocation->borrowed,
              cudaErrorInvalidValue);
  // After a fault, or with no memory to queue it, freeing waits for the twins that may still run.
  const int device = hStream->object.device;
  struct sim_work *work =
      weft__sim_device(device)->fault ? NULL : weft__sim_work_create(NULL, NULL, 0);
  const cudaError_t queued = work ? weft__sim_enqueue(hStream, work) : cudaErrorMemoryAllocation;
  if (queued == cudaErrorMemoryAllocation) {
    weft__sim_thread()->last_error = call_.earlier_error;
    weft__sim_wait_device(device);
  } else {
    SIM_TRY(queued);
    work->owned = devPtr;  // the stream holds the work, and cannot run it before the lock is free
    allocation->borrowed = true;
  }
  return weft__sim_destroy_handle(allocation, SIM_ALLOCATION);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t minBytesToKeep) {
  SIM_ENTER(SIM_CONTEXT | SIM_UNSAFE);
  SIM_TRY(check(memPool));
  trim(memPool, minBytesToKeep);
  return cudaSuccess;
}

static uint64_t *attribute(cudaMemPool_t pool, enum cudaMemPoolAttr name) {
  switch (name) {
    case cudaMemPoolAttrReleaseThreshold:
      return &pool->release_threshold;
    case cudaMemPoolAttrReservedMemCurrent:
      return &pool->reserved;
    case cudaMemPoolAttrReservedMemHigh:
      return &pool->reserved_high;
    case cudaMemPoolAttrUsedMemCurrent:
      return &pool->used;
    case cudaMemPoolAttrUsedMemHigh:
      return &pool->used_high;
    default:
      return NULL;
  }
}

static bool is_reuse_policy(enum cudaMemPoolAttr name) {
  return name >= cudaMemPoolReuseFollowEventDependencies &&
         name <= cudaMemPoolReuseAllowInternalDependencies;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value) {
  SIM_ENTER(SIM_CONTEXT | SIM_UNSAFE);
  SIM_TRY(check(memPool));
  if (value && is_reuse_policy(attr)) return cudaSuccess;
  uint64_t *field = attribute(memPool, attr);
  SIM_REQUIRE(value && field && field != &memPool->used && field != &memPool->reserved,
              cudaErrorInvalidValue);
  memcpy(field, value, sizeof *field);
  memPool->used_high = larger(memPool->used_high, memPool->used);
  return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value) {
  SIM_ENTER(SIM_CONTEXT | SIM_UNSAFE);
  SIM_TRY(check(memPool));
  if (is_reuse_policy(attr)) return SIM_ANSWER((int *)value, 1);
  const uint64_t *field = attribute(memPool, attr);
  SIM_REQUIRE(field, cudaErrorInvalidValue);
  return SIM_ANSWER((uint64_t *)value, *field);
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t memPool, const struct cudaMemAccessDesc *descList,
                                 size_t count) {
  SIM_ENTER(SIM_CONTEXT | SIM_UNSAFE);
  SIM_TRY(check(memPool));
  for (size_t i = 0; i < count; i++) {
    const struct cudaMemLocation *user = &descList[i].location;
    if (user->type != cudaMemLocationTypeDevice) continue;
    bool is_peer = memPool->type == cudaMemoryTypeDevice && user->id != memPool->object.device;
    SIM_REQUIRE(weft__sim_is_device(user->id) && (!is_peer || weft__sim.peer_capable),
                cudaErrorInvalidDevice);
    SIM_REQUIRE(!is_peer || weft__sim_can_connect(user->id, memPool->object.device),
                cudaErrorTooManyPeers);
  }
  return cudaSuccess;
}
