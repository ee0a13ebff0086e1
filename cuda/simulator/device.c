// Choosing and describing devices.
#include "cuda/simulator/call.h"
#include "cuda/simulator/capture.h"
#include "cuda/simulator/hardware.h"
#include "cuda/simulator/memory_pool.h"

cudaError_t cudaGetDeviceCount(int *count) {
  SIM_ENTER(SIM_PLAIN);
  return SIM_ANSWER(count, weft__sim.device_count);
}

cudaError_t cudaSetDevice(int device) {
  SIM_ENTER(SIM_PLAIN);
  SIM_REQUIRE(weft__sim_is_device(device), cudaErrorInvalidDevice);
  weft__sim_select(device);
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
  SIM_ENTER(SIM_PLAIN);
  int current = weft__sim_thread()->device;
  return SIM_ANSWER(device, current < 0 ? 0 : current);
}

cudaError_t cudaDeviceSynchronize(void) {
  SIM_ENTER(SIM_CONTEXT);
  int device = weft__sim_thread()->device;
  bool capturing = false;
  SIM_FOR_EACH(cudaStream_t, stream, SIM_STREAM) {
    if (stream->object.device == device &&
        weft__sim_forbid_capture(stream->captured, cudaErrorStreamCaptureUnsupported))
      capturing = true;
  }
  SIM_REQUIRE(!capturing, cudaErrorStreamCaptureUnsupported);
  weft__sim_observe_frees();
  weft__sim_wait_device(device);
  return weft__sim_report(weft__sim_device(device)->fault);
}

cudaError_t cudaDeviceReset(void) {
  SIM_ENTER(SIM_RELEASES);
  int current = weft__sim_thread()->device;
  weft__sim_clear_device(current < 0 ? 0 : current);
  return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
  weft__sim_lock();
  bool installed = weft__sim.device_count != WEFT_SIMULATOR_NO_DRIVER;
  cudaError_t error = SIM_ANSWER(driverVersion, installed ? CUDART_VERSION : 0);
  weft__sim_unlock();
  return error;
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion) {
  SIM_ENTER(SIM_PLAIN);
  return SIM_ANSWER(runtimeVersion, CUDART_VERSION);
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
  SIM_ENTER(SIM_PLAIN);
  SIM_REQUIRE(weft__sim_is_device(device), cudaErrorInvalidDevice);
  const struct sim_device *state = weft__sim_device(device);
  const struct cudaDeviceProp answer = {
      .name = "Simulated device",
      .totalGlobalMem = state->memory,
      .major = state->major,
      .minor = state->minor,
      .pciBusID = device,
      .multiProcessorCount = SIM_MULTIPROCESSORS,
      .warpSize = SIM_WARP_THREADS,
      .maxThreadsPerBlock = SIM_BLOCK_THREADS,
      .maxThreadsDim = {SIM_BLOCK_THREADS, SIM_BLOCK_THREADS, SIM_BLOCK_DEPTH},
      .maxGridSize = {INT32_MAX, SIM_GRID_HEIGHT, SIM_GRID_HEIGHT},
      .maxThreadsPerMultiProcessor = SIM_MULTIPROCESSOR_THREADS,
      .maxBlocksPerMultiProcessor = SIM_MULTIPROCESSOR_BLOCKS,
      .regsPerBlock = SIM_REGISTERS,
      .regsPerMultiprocessor = SIM_REGISTERS,
      .sharedMemPerBlock = SIM_SHARED_BYTES,
      .sharedMemPerBlockOptin = SIM_OPT_IN_SHARED_BYTES,
      .sharedMemPerMultiprocessor = SIM_MULTIPROCESSOR_SHARED_BYTES,
      .l2CacheSize = SIM_L2_BYTES,
      .canMapHostMemory = 1,
      .concurrentKernels = 1,
      .unifiedAddressing = 1,
      .managedMemory = 1,
      .concurrentManagedAccess = 1,
      .streamPrioritiesSupported = 1,
      .memoryPoolsSupported = !state->lacks_pools,
  };
  return SIM_ANSWER(prop, answer);
}

// Attributes not listed read as 0, "not supported".
static const int attributes[cudaDevAttrMax] = {
    [cudaDevAttrMultiProcessorCount] = SIM_MULTIPROCESSORS,
    [cudaDevAttrWarpSize] = SIM_WARP_THREADS,
    [cudaDevAttrMaxThreadsPerBlock] = SIM_BLOCK_THREADS,
    [cudaDevAttrMaxGridDimX] = INT32_MAX,
    [cudaDevAttrMaxGridDimY] = SIM_GRID_HEIGHT,
    [cudaDevAttrMaxGridDimZ] = SIM_GRID_HEIGHT,
    [cudaDevAttrMaxThreadsPerMultiProcessor] = SIM_MULTIPROCESSOR_THREADS,
    [cudaDevAttrMaxBlocksPerMultiprocessor] = SIM_MULTIPROCESSOR_BLOCKS,
    [cudaDevAttrMaxRegistersPerMultiprocessor] = SIM_REGISTERS,
    [cudaDevAttrMaxSharedMemoryPerBlock] = SIM_SHARED_BYTES,
    [cudaDevAttrMaxSharedMemoryPerBlockOptin] = SIM_OPT_IN_SHARED_BYTES,
    [cudaDevAttrMaxSharedMemoryPerMultiprocessor] = SIM_MULTIPROCESSOR_SHARED_BYTES,
    [cudaDevAttrL2CacheSize] = SIM_L2_BYTES,
    [cudaDevAttrCanMapHostMemory] = 1,
    [cudaDevAttrConcurrentKernels] = 1,
    [cudaDevAttrUnifiedAddressing] = 1,
    [cudaDevAttrManagedMemory] = 1,
    [cudaDevAttrConcurrentManagedAccess] = 1,
    [cudaDevAttrStreamPrioritiesSupported] = 1,
};

static bool is_about_pools(enum cudaDeviceAttr attr) {
#if CUDART_VERSION >= 13000
  if (attr == cudaDevAttrHostMemoryPoolsSupported) return true;
#endif
  return attr == cudaDevAttrMemoryPoolsSupported || attr == cudaDevAttrHostNumaMemoryPoolsSupported;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device) {
  SIM_ENTER(SIM_PLAIN);
  SIM_REQUIRE(weft__sim_is_device(device), cudaErrorInvalidDevice);
  SIM_REQUIRE(attr > 0 && attr < cudaDevAttrMax, cudaErrorInvalidValue);
  int answer = attributes[attr];
  if (is_about_pools(attr)) answer = !weft__sim_device(device)->lacks_pools;
  if (attr == cudaDevAttrComputeCapabilityMajor) answer = weft__sim_device(device)->major;
  if (attr == cudaDevAttrComputeCapabilityMinor) answer = weft__sim_device(device)->minor;
  return SIM_ANSWER(value, answer);
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice) {
  SIM_ENTER(SIM_PLAIN);
  SIM_REQUIRE(weft__sim_is_device(device) && weft__sim_is_device(peerDevice),
              cudaErrorInvalidDevice);
  return SIM_ANSWER(canAccessPeer, weft__sim.peer_capable && device != peerDevice);
}

static cudaError_t set_peer_access(int peer, bool enabled) {
  int device = weft__sim_thread()->device;
  SIM_REQUIRE(weft__sim_is_device(peer) && peer != device, cudaErrorInvalidDevice);
  SIM_REQUIRE(weft__sim.peer_capable, cudaErrorPeerAccessUnsupported);
  uint64_t *peers = &weft__sim_device(device)->peers;
  const uint64_t bit = UINT64_C(1) << peer;
  SIM_REQUIRE(((*peers & bit) != 0) != enabled,
              enabled ? cudaErrorPeerAccessAlreadyEnabled : cudaErrorPeerAccessNotEnabled);
  SIM_REQUIRE(weft__sim_can_connect(device, peer), cudaErrorTooManyPeers);
  *peers ^= bit;
  weft__sim_device(peer)->usage.has_context = true;
  return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags) {
  SIM_ENTER(SIM_HEALTHY);
  SIM_REQUIRE(flags == 0, cudaErrorInvalidValue);
  return set_peer_access(peerDevice, true);
}

cudaError_t cudaDeviceDisablePeerAccess(int peerDevice) {
  SIM_ENTER(SIM_HEALTHY | SIM_RELEASES);
  return set_peer_access(peerDevice, false);
}
