// The default allocator: a stream-ordered pool for each device and kind of memory.
#include "cuda/device.h"
#include "cuda/memory.h"
#include "cuda/selection.h"

// Pools of managed memory came with CUDA 13. Before that, cudaFree keeps order by waiting.
static bool is_pooled(weft_memory_kind kind) {
  return CUDART_VERSION >= 13000 || kind != WEFT_MEMORY_MANAGED;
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
  int reachable = kind == WEFT_MEMORY_PINNED;
  if (kind == WEFT_MEMORY_DEVICE && user != owner)
    WEFT_TRY(weft_cuda(cudaDeviceCanAccessPeer(&reachable, user->ordinal, owner->ordinal)));
  const struct cudaMemAccessDesc access = {
      .location = {.type = cudaMemLocationTypeDevice, .id = user->ordinal},
      .flags = cudaMemAccessFlagsProtReadWrite};
  return reachable ? weft_cuda(cudaMemPoolSetAccess(pool, &access, 1)) : WEFT_OK;
}

static weft_status configure(cudaMemPool_t pool, const weft_device *device, weft_memory_kind kind) {
  uint64_t kept = device->options.memory_kept;
  WEFT_TRY(weft_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept)));
  for (int i = 0; i < weft_device_count(device->runtime); i++)
    WEFT_TRY(map(pool, device, kind, weft_device_at(device->runtime, i)));
  return WEFT_OK;
}

static cudaMemPool_t existing(const weft_device *device, int kind) {
  return atomic_load(&device->memory.pools[kind]);  // pairs with find_pool
}

static weft_status find_pool(weft_device *device, weft_memory_kind kind, cudaMemPool_t *pool) {
  *pool = existing(device, (int)kind);
  if (*pool) return WEFT_OK;
  struct cudaMemPoolProps properties;
  WEFT_TRY(describe(device, kind, &properties));
  cudaMemPool_t made = NULL;
  WEFT_TRY(weft_cuda(cudaMemPoolCreate(&made, &properties)));
  weft_status status = configure(made, device, kind);
  // Pairs with `existing`. A caller that loses the race gets the winner's pool.
  if (!status && atomic_compare_exchange_strong(&device->memory.pools[kind], pool, made))
    *pool = made;
  else
    cudaMemPoolDestroy(made);
  return status;
}

weft_status weft__memory_pools_allocate(weft_allocation *allocation, cudaStream_t stream) {
  if (!is_pooled(allocation->kind))
    return weft_cuda(cudaMallocManaged(&allocation->data, allocation->bytes, cudaMemAttachGlobal));
  cudaMemPool_t pool = NULL;
  WEFT_TRY(find_pool(allocation->device, allocation->kind, &pool));
  return weft_cuda(cudaMallocFromPoolAsync(&allocation->data, allocation->bytes, pool, stream));
}

weft_status weft__memory_pools_free(const weft_allocation *allocation, cudaStream_t stream) {
  return is_pooled(allocation->kind) ? weft_cuda(cudaFreeAsync(allocation->data, stream))
                                     : weft_cuda(cudaFree(allocation->data));
}

weft_status weft__memory_pools_trim(weft_device *device) {
  WEFT__ON_DEVICE(device);
  WEFT__RELAX_CAPTURE_MODE();
  for (int kind = 0; kind < WEFT__MEMORY_KINDS; kind++)
    if (existing(device, kind)) WEFT_TRY(weft_cuda(cudaMemPoolTrimTo(existing(device, kind), 0)));
  return WEFT_OK;
}

void weft__memory_pools_destroy(weft_device *device) {
  for (int kind = 0; kind < WEFT__MEMORY_KINDS; kind++)
    if (existing(device, kind)) cudaMemPoolDestroy(existing(device, kind));
}
