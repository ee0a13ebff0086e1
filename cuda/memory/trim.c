#include "cuda/memory/trim.h"

#include <weft/internal/atomic.h>

#include "cuda/device/selection.h"
#include "cuda/memory/pools.h"
#include "cuda/memory/state.h"

enum {
  // A device has room while one part in this many is free or kept.
  ROOM_DIVISOR = 8,
  // Weft then keeps one part in this many of that, so that most is there for others at any moment.
  KEPT_DIVISOR = 4,
  // 80 MiB of an H100: a few of the chunks in which a pool grows.
  THRESHOLD_DIVISOR = 1024,
};

size_t weft__trim_threshold(const weft_device *device) {
  return WEFT__LOAD(&device->memory->total, RELAXED) / THRESHOLD_DIVISOR;
}

static weft_status synchronize_frees(weft_device *device) {
  WEFT__ON_DEVICE(device);
  WEFT__RELAX_CAPTURE_MODE();
  return weft_cuda(cudaStreamSynchronize(device->memory->freed));
}

// Any device's stream may have freed this one's memory.
static weft_status trim_to(weft_device *device, cudaMemPool_t pool, size_t bytes) {
  for (int i = 0; i < weft_device_count(device->runtime); i++) {
    weft_device *other = weft_device_at(device->runtime, i);
    if (!weft_device_fault(other)) WEFT_TRY(synchronize_frees(other));
  }
  return weft_cuda(cudaMemPoolTrimTo(pool, bytes));
}

static weft_status get(cudaMemPool_t pool, enum cudaMemPoolAttr attribute, uint64_t *bytes) {
  return weft_cuda(cudaMemPoolGetAttribute(pool, attribute, bytes));
}

static weft_status leave_room(weft_device *device, cudaMemPool_t pool) {
  uint64_t reserved = 0;
  uint64_t used = 0;
  WEFT_TRY(get(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
  WEFT_TRY(get(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  const size_t least = weft__trim_threshold(device);
  if (reserved <= used + least) return WEFT_OK;
  size_t available = 0;
  size_t total = 0;
  WEFT_TRY(weft_cuda(cudaMemGetInfo(&available, &total)));
  const size_t kept = reserved - used;
  const size_t unused = available + kept;
  const size_t allowed = unused >= total / ROOM_DIVISOR ? unused / KEPT_DIVISOR : least;
  return kept > allowed ? trim_to(device, pool, used + allowed) : WEFT_OK;
}

static weft_status release_idle(weft_device *device, cudaMemPool_t pool) {
  uint64_t reserved = 0;
  uint64_t used = 0;
  uint64_t peak = 0;
  WEFT_TRY(get(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
  WEFT_TRY(get(pool, cudaMemPoolAttrUsedMemCurrent, &used));
  WEFT_TRY(get(pool, cudaMemPoolAttrUsedMemHigh, &peak));
  WEFT_TRY(weft_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &(uint64_t){0})));
  const size_t needed = (peak > used ? peak : used) + weft__trim_threshold(device);
  return reserved > needed ? trim_to(device, pool, needed) : WEFT_OK;
}

// CUDA applies a release threshold only in synchronizing calls, which Weft otherwise never makes.
static weft_status obey_threshold(weft_device *device, cudaMemPool_t pool) {
  uint64_t reserved = 0;
  WEFT_TRY(get(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
  const size_t kept = device->memory->options.kept;
  return reserved > kept ? trim_to(device, pool, kept) : WEFT_OK;
}

// Nobody asked for this, so nobody hears of an error, and the watchdog tries again.
static void apply(weft_device *device, weft_memory_kind kind,
                  weft_status (*policy)(weft_device *, cudaMemPool_t)) {
  cudaMemPool_t pool = weft__memory_pool(device, kind);
  if (!pool || weft_device_fault(device)) return;
  WEFT__ON_DEVICE(device);
  WEFT__RELAX_CAPTURE_MODE();
  (device->memory->options.kept ? obey_threshold : policy)(device, pool);
}

void weft__trim_after_frees(weft_device *device, cudaEvent_t event, size_t bytes) {
  if (event && cudaStreamWaitEvent(device->memory->freed, event, cudaEventWaitDefault))
    cudaGetLastError();
  // Pairs with the other callers: the one that trims comes after their waits.
  const size_t before = WEFT__ADD(&device->memory->freed_bytes, bytes);
  const size_t step = weft__trim_threshold(device) + 1;
  if ((before + bytes) / step == before / step) return;
  for (int i = 0; i < weft_device_count(device->runtime); i++)
    apply(weft_device_at(device->runtime, i), WEFT_MEMORY_DEVICE, leave_room);
}

bool weft__trim_is_worthwhile(const weft_runtime *runtime) {
  for (int i = 0; i < weft_device_count(runtime); i++) {
    const weft_device *device = weft_device_at(runtime, i);
    const size_t freed = WEFT__LOAD(&device->memory->freed_bytes, RELAXED);
    if (freed > weft__trim_threshold(device)) return true;
  }
  return false;
}

void weft__trim_periodically(weft_device *device, bool end_period) {
  if (!weft__trim_is_worthwhile(device->runtime)) return;
  apply(device, WEFT_MEMORY_DEVICE, leave_room);
  for (weft_memory_kind kind = 0; end_period && (int)kind < WEFT__MEMORY_KINDS; kind++)
    apply(device, kind, release_idle);
}

weft_status weft__trim_all(weft_device *device) {
  WEFT__ON_DEVICE(device);
  WEFT__RELAX_CAPTURE_MODE();
  for (weft_memory_kind kind = 0; (int)kind < WEFT__MEMORY_KINDS; kind++) {
    cudaMemPool_t pool = weft__memory_pool(device, kind);
    if (pool) WEFT_TRY(trim_to(device, pool, 0));
  }
  return WEFT_OK;
}
