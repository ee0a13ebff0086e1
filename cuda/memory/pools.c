// The default allocator: a stream-ordered pool for each device and kind of memory, or CUDA's plain
// calls where the device has no such pools.
#include "cuda/memory/pools.h"

#include <weft/internal/atomic.h>

#include "cuda/base/capture.h"
#include "cuda/memory/state.h"

// Stands in a device's list for a pool that it cannot have.
static char unsupported;
#define NO_POOL ((cudaMemPool_t)(void *)&unsupported)

static weft_status ask_support(const weft_device *device, weft_memory_kind kind, int *supported) {
  const int ordinal = device->ordinal;
  WEFT_TRY(weft_cuda(cudaDeviceGetAttribute(supported, cudaDevAttrMemoryPoolsSupported, ordinal)));
  // Pools of managed memory came with CUDA 13.
  if (kind == WEFT_MEMORY_MANAGED && CUDART_VERSION < 13000) *supported = 0;
  if (!*supported || kind == WEFT_MEMORY_DEVICE) return WEFT_OK;
  const enum cudaDeviceAttr needed = kind == WEFT_MEMORY_PINNED
                                         ? cudaDevAttrHostNumaMemoryPoolsSupported
                                         : cudaDevAttrConcurrentManagedAccess;
  const weft_status status = weft_cuda(cudaDeviceGetAttribute(supported, needed, ordinal));
  // A driver that is older than the attribute leaves it to cudaMemPoolCreate.
  return status && status->native == cudaErrorInvalidValue ? WEFT_OK : status;
}

static weft_status describe(const weft_device *device, weft_memory_kind kind,
                            struct cudaMemPoolProps *properties) {
  *properties = (struct cudaMemPoolProps){
      .allocType = cudaMemAllocationTypePinned,
      .location = {.type = cudaMemLocationTypeDevice, .id = device->ordinal}};
#if CUDART_VERSION >= 13000
  if (kind == WEFT_MEMORY_MANAGED) properties->allocType = cudaMemAllocationTypeManaged;
#endif
  if (kind != WEFT_MEMORY_PINNED) return WEFT_OK;
  int node = 0;  // -1 on a machine that has no NUMA
  WEFT_TRY(weft_cuda(cudaDeviceGetAttribute(&node, cudaDevAttrHostNumaId, device->ordinal)));
  properties->location =
      (struct cudaMemLocation){.type = cudaMemLocationTypeHostNuma, .id = node < 0 ? 0 : node};
  return WEFT_OK;
}

// Peer access between contexts does not cover pools.
static weft_status map(cudaMemPool_t pool, const weft_device *owner, weft_memory_kind kind,
                       const weft_device *user) {
  const bool is_peer = kind == WEFT_MEMORY_DEVICE && (user->peers >> owner->ordinal & 1);
  if (kind != WEFT_MEMORY_PINNED && !is_peer) return WEFT_OK;
  const struct cudaMemAccessDesc access = {
      .location = {.type = cudaMemLocationTypeDevice, .id = user->ordinal},
      .flags = cudaMemAccessFlagsProtReadWrite};
  return weft_cuda(cudaMemPoolSetAccess(pool, &access, 1));
}

static weft_status configure(cudaMemPool_t pool, const weft_device *device, weft_memory_kind kind) {
  // By default trim.c decides, since no fixed amount suits both a full device and an empty one.
  uint64_t kept = device->memory->options.kept ? device->memory->options.kept : UINT64_MAX;
  WEFT_TRY(weft_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept)));
  for (int i = 0; i < weft_device_count(device->runtime); i++)
    WEFT_TRY(map(pool, device, kind, weft_device_at(device->runtime, i)));
  return WEFT_OK;
}

static weft_status measure(weft_device *device) {
  size_t available = 0;
  size_t total = 0;
  WEFT_TRY(weft_cuda(cudaMemGetInfo(&available, &total)));
  WEFT__STORE(&device->memory->total, total, RELAXED);
  return WEFT_OK;
}

static weft_status create_pool(weft_device *device, weft_memory_kind kind, cudaMemPool_t *pool) {
  int supported = 0;
  struct cudaMemPoolProps properties;
  *pool = NO_POOL;
  WEFT_TRY(ask_support(device, kind, &supported));
  if (!supported) return WEFT_OK;
  WEFT_TRY(measure(device));
  WEFT_TRY(describe(device, kind, &properties));
  cudaMemPool_t made = NULL;
  weft_status status = weft_cuda(cudaMemPoolCreate(&made, &properties));
  if (status) return status->native == cudaErrorNotSupported ? WEFT_OK : status;
  status = configure(made, device, kind);
  if (status)
    cudaMemPoolDestroy(made);
  else
    *pool = made;
  return status;
}

static cudaMemPool_t existing(const weft_device *device, weft_memory_kind kind) {
  return WEFT__LOAD(&device->memory->pools[kind], SEQ_CST);  // pairs with ensure_pool
}

static weft_status ensure_pool(weft_device *device, weft_memory_kind kind) {
  if (existing(device, kind)) return WEFT_OK;
  cudaMemPool_t made = NULL;
  cudaMemPool_t none = NULL;
  WEFT_TRY(create_pool(device, kind, &made));
  // Pairs with `existing`. A caller that loses the race gets the winner's pool.
  if (!WEFT__CAS(&device->memory->pools[kind], &none, made) && made != NO_POOL)
    cudaMemPoolDestroy(made);
  return WEFT_OK;
}

cudaMemPool_t weft__memory_pool(const weft_device *device, weft_memory_kind kind) {
  cudaMemPool_t pool = existing(device, kind);
  return pool == NO_POOL ? NULL : pool;
}

weft_status weft__memory_pools_create(weft_device *device) {
  WEFT_TRY(measure(device));
  return weft_cuda(cudaStreamCreateWithFlags(&device->memory->freed, cudaStreamNonBlocking));
}

weft_status weft__memory_pools_allocate(weft_allocation *allocation, cudaStream_t stream) {
  WEFT_TRY(ensure_pool(allocation->device, allocation->kind));
  cudaMemPool_t pool = weft__memory_pool(allocation->device, allocation->kind);
  void **data = &allocation->data;
  const size_t bytes = allocation->bytes;
  if (pool) return weft_cuda(cudaMallocFromPoolAsync(data, bytes, pool, stream));
  if (allocation->kind == WEFT_MEMORY_DEVICE) return weft_cuda(cudaMalloc(data, bytes));
  if (allocation->kind == WEFT_MEMORY_PINNED)
    return weft_cuda(cudaHostAlloc(data, bytes, cudaHostAllocPortable | cudaHostAllocMapped));
  return weft_cuda(cudaMallocManaged(data, bytes, cudaMemAttachGlobal));
}

weft_status weft__memory_pools_free(const weft_allocation *allocation, cudaStream_t stream) {
  if (weft__memory_pool(allocation->device, allocation->kind))
    return weft_cuda(cudaFreeAsync(allocation->data, stream));
  if (weft__is_capturing(stream))
    return weft_fail(WEFT_INVALID, 0, "memory that has no pool cannot be freed in a capture");
  // The plain calls need not wait for this stream, which may be another device's.
  const weft_status status = weft_cuda(cudaStreamSynchronize(stream));
  if (status && !weft_device_fault(allocation->device)) return status;
  return allocation->kind == WEFT_MEMORY_PINNED ? weft_cuda(cudaFreeHost(allocation->data))
                                                : weft_cuda(cudaFree(allocation->data));
}

void weft__memory_pools_destroy(weft_device *device) {
  if (device->memory->freed) {
    cudaStreamSynchronize(device->memory->freed);
    cudaStreamDestroy(device->memory->freed);
  }
  for (weft_memory_kind kind = 0; (int)kind < WEFT__MEMORY_KINDS; kind++)
    if (weft__memory_pool(device, kind)) cudaMemPoolDestroy(weft__memory_pool(device, kind));
}
