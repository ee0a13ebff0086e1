#include <weft/flow_kernels.cuh>

#include "tests/flow/kernel_args.h"

__device__ uint64_t MixIn(uint64_t salt, uint64_t value) {
  return Mix(value, salt);
}

__device__ uint64_t MixTwo(weft_no_args /*args*/, uint64_t left, const uint64_t &right) {
  return Mix(left, right);
}

__device__ uint64_t Constant(uint64_t value) {
  return value;
}

__device__ int64_t Native(weft_no_args /*args*/, int32_t /*code*/, int32_t native) {
  return native;
}

__device__ void Store(uint64_t *to, uint64_t value) {
  *to = value;
}

__device__ void StirOne(size_t index, const Stir &stir, uint64_t value) {
  if (index == stir.index) Apply(stir, value);
}

__device__ void Increment(size_t index, uint64_t *cells) {
  cells[index]++;
}

// Read-only loads are the kind that a compiler may move above the wait for the kernel ahead.
__device__ void CopyAndAdd(size_t index, const Relay &relay) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  // Lets the next kernel start at once, and dawdles.
  cudaTriggerProgrammaticLaunchCompletion();
  __nanosleep(5000);
  relay.to[index] = __ldg(relay.from + relay.count - 1) + 1;
#else
  relay.to[index] = relay.from[relay.count - 1] + 1;
#endif
}

__device__ Peak Higher(const Peak &left, const Peak &right) {
  const Peak &higher = right.height > left.height ? right : left;
  return {higher.height, higher.place, left.count + right.count};
}

WEFT_THEN_KERNEL(mix_in, MixIn)
WEFT_THEN_KERNEL(mix_two, MixTwo)
WEFT_THEN_KERNEL(constant, Constant)
WEFT_THEN_KERNEL(native, Native)
WEFT_THEN_KERNEL(store, Store)
WEFT_BULK_KERNEL(stir_one, StirOne)
WEFT_BULK_KERNEL(increment, Increment)
WEFT_BULK_KERNEL(relay, CopyAndAdd)
WEFT_REDUCE_KERNEL(higher, Higher)

// An ordinary kernel, whose twin is written by hand.
#ifdef __CUDACC__
extern "C" __global__ void stir_plain(Stir stir, uint64_t value) {
  Apply(stir, value);
}
#else
static cudaError_t StirPlain(const weft_simulator_launch *launch) {
  Apply(*static_cast<Stir *>(launch->arguments[0]), *static_cast<uint64_t *>(launch->arguments[1]));
  return cudaSuccess;
}
WEFT_SIMULATOR_KERNEL(stir_plain, StirPlain, sizeof(Stir), sizeof(uint64_t))
#endif
