#include <cub/device/device_reduce.cuh>

#include "benchmarks/flow/peers.h"

namespace {

constexpr unsigned kThreads = 256;

__global__ void Increment(unsigned *counter) {
  ++*counter;
}

template <auto update, bool early = false>
__global__ void EachCell(const __grid_constant__ maxwell_fields fields) {
#if __CUDA_ARCH__ >= 900
  if (early) cudaGridDependencySynchronize();
#endif
  const unsigned cell = blockIdx.x * kThreads + threadIdx.x;
  if (cell < fields.side * fields.side) update(&fields, cell);
}

}  // namespace

void LaunchIncrement(cudaStream_t stream, unsigned *counter) {
  Increment<<<1, 1, 0, stream>>>(counter);
}

void LaunchMaxwellStep(cudaStream_t stream, const maxwell_fields &fields) {
  const unsigned blocks = (fields.side * fields.side + kThreads - 1) / kThreads;
  EachCell<maxwell_update_h><<<blocks, kThreads, 0, stream>>>(fields);
  EachCell<maxwell_update_e><<<blocks, kThreads, 0, stream>>>(fields);
}

void LaunchMaxwellStepEarly(cudaStream_t stream, const maxwell_fields &fields) {
  cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const unsigned blocks = (fields.side * fields.side + kThreads - 1) / kThreads;
  const cudaLaunchConfig_t config = {blocks, kThreads, 0, stream, &early, 1};
  cudaLaunchKernelEx(&config, EachCell<maxwell_update_h, true>, fields);
  cudaLaunchKernelEx(&config, EachCell<maxwell_update_e, true>, fields);
}

cudaError_t CubSum(cudaStream_t stream, void *scratch, size_t &scratch_bytes, const float *data,
                   int count, float *sum) {
  return cub::DeviceReduce::Sum(scratch, scratch_bytes, data, sum, count, stream);
}
