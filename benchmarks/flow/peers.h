// What a CUDA programmer would write by hand. Each call only enqueues.
#ifndef WEFT_BENCHMARKS_FLOW_PEERS_H_
#define WEFT_BENCHMARKS_FLOW_PEERS_H_

#include <cuda_runtime_api.h>

#include "examples/maxwell/fields.h"

void LaunchIncrement(cudaStream_t stream, unsigned *counter);
void LaunchMaxwellStep(cudaStream_t stream, const maxwell_fields &fields);
// The same with programmatic dependent launch, which flows use too.
void LaunchMaxwellStepEarly(cudaStream_t stream, const maxwell_fields &fields);
cudaError_t CubSum(cudaStream_t stream, void *scratch, size_t &scratch_bytes, const float *data,
                   int count, float *sum);

#endif  // WEFT_BENCHMARKS_FLOW_PEERS_H_
