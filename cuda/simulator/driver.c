// The driver functions that programs reach through cudaGetDriverEntryPointByVersion. A context is
// its device's record, and the driver's error numbers are cudart's.
#include <cuda.h>
#include <stdatomic.h>

#include "cuda/simulator/allocation.h"
#include "cuda/simulator/call.h"
#include "cuda/simulator/capture.h"

#define DRIVER_ENTER(traits) SIM_ENTER_AS((CUresult), SIM_FOREIGN | (traits))

CUresult cuCtxGetCurrent(CUcontext *pctx) {
  DRIVER_ENTER(SIM_LOCAL);
  int device = weft__sim_thread()->device;
  return (CUresult)SIM_ANSWER(pctx, device < 0 ? NULL : (CUcontext)weft__sim_device(device));
}

CUresult cuCtxSetCurrent(CUcontext ctx) {
  DRIVER_ENTER(SIM_LOCAL);
  int device = weft__sim.device_count - 1;
  while (device >= 0 && ctx != (CUcontext)weft__sim_device(device)) device--;
  if (ctx && device < 0) return CUDA_ERROR_INVALID_CONTEXT;
  weft__sim_thread()->device = device;
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  DRIVER_ENTER(SIM_LOCAL);
  if (!mode) return CUDA_ERROR_INVALID_VALUE;
  enum cudaStreamCaptureMode swapped = (enum cudaStreamCaptureMode)(*mode);
  const cudaError_t error = weft__sim_swap_capture_mode(&swapped);
  *mode = (CUstreamCaptureMode)swapped;
  return (CUresult)error;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
  DRIVER_ENTER(SIM_PLAIN);
  if (!weft__sim_is_device(dev)) return CUDA_ERROR_INVALID_DEVICE;
  weft__sim_device(dev)->usage.has_context = true;
  return (CUresult)SIM_ANSWER(pctx, (CUcontext)weft__sim_device(dev));
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active) {
  DRIVER_ENTER(SIM_PLAIN);
  if (!weft__sim_is_device(dev)) return CUDA_ERROR_INVALID_DEVICE;
  if (flags) *flags = 0;
  return (CUresult)SIM_ANSWER(active, weft__sim_device(dev)->usage.has_context);
}

struct write {
  void *to;
  uint64_t value;
  size_t size;
};

// The release pairs with the acquire of whoever polls the flag.
static cudaError_t run_write(void *payload) {
  const struct write *write = payload;
  if (write->size == sizeof(uint32_t))
    atomic_store_explicit((_Atomic uint32_t *)write->to, (uint32_t)write->value,
                          memory_order_release);
  else
    atomic_store_explicit((_Atomic uint64_t *)write->to, write->value, memory_order_release);
  return cudaSuccess;
}

static cudaError_t enqueue_write(cudaStream_t stream, CUdeviceptr address, uint64_t value,
                                 size_t size, unsigned flags) {
  const struct write write = {(void *)address, value, size};  // NOLINT(performance-no-int-to-ptr)
  enum cudaMemoryType type = cudaMemoryTypeUnregistered;
  SIM_REQUIRE(stream || weft__sim_thread()->device >= 0, cudaErrorDeviceUninitialized);
  SIM_TRY(weft__sim_find_stream(&stream));
  SIM_TRY(weft__sim_classify(write.to, size, &type));
  SIM_REQUIRE(type != cudaMemoryTypeUnregistered && address % size == 0 &&
                  flags <= CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER,
              cudaErrorInvalidValue);
  return weft__sim_enqueue(stream, weft__sim_work_create(run_write, &write, sizeof write));
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags) {
  DRIVER_ENTER(SIM_PLAIN);
  return (CUresult)enqueue_write(stream, addr, value, sizeof value, flags);
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr addr, cuuint64_t value, unsigned flags) {
  DRIVER_ENTER(SIM_PLAIN);
  return (CUresult)enqueue_write(stream, addr, value, sizeof value, flags);
}

#define ENTRY(function) {#function, (void *)(function)}

static const struct {
  const char *name;
  void *address;
} entries[] = {
    ENTRY(cuCtxGetCurrent),
    ENTRY(cuCtxSetCurrent),
    ENTRY(cuDevicePrimaryCtxGetState),
    ENTRY(cuStreamWriteValue32),
    ENTRY(cuStreamWriteValue64),
    ENTRY(cuDevicePrimaryCtxRetain),
    ENTRY(cuThreadExchangeStreamCaptureMode),
};

// As in CUDA, an unknown name is a success that yields NULL.
cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr,
                                             unsigned cudaVersion, unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus) {
  SIM_ENTER(SIM_PLAIN);
  SIM_REQUIRE(symbol && funcPtr && cudaVersion <= CUDART_VERSION &&
                  flags <= cudaEnablePerThreadDefaultStream,
              cudaErrorInvalidValue);
  *funcPtr = NULL;
  for (size_t i = 0; i < sizeof entries / sizeof *entries; i++)
    if (strcmp(entries[i].name, symbol) == 0) *funcPtr = entries[i].address;
  if (driverStatus)
    *driverStatus = *funcPtr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  return cudaSuccess;
}
