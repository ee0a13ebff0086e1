#include "cuda/flow/graph.h"

#include <weft/cuda_status.h>

#include "cuda/kernel/launch.h"

// Before CUDA 13, the call that takes edge data had another name.
#if CUDART_VERSION < 13000
#define cudaGraphAddNode cudaGraphAddNode_v2
#endif

const weft_error weft__needs_capture = {WEFT_INVALID, 0, "the step is not a kernel"};

weft_status weft__graph_add_kernel(struct weft__graph *graph, cudaKernel_t kernel,
                                   weft_launch launch, void **args, bool starts_early) {
  // CUDA wants the whole of the union's reserved space zero.
  struct cudaGraphNodeParams node = {.type = cudaGraphNodeTypeKernel};
  node.kernel.func = kernel;
  node.kernel.gridDim = weft__fill_shape(launch.grid);
  node.kernel.blockDim = weft__fill_shape(launch.block);
  node.kernel.sharedMemBytes = (unsigned)launch.shared_bytes;
  node.kernel.kernelParams = args;
  const cudaGraphEdgeData early = {.from_port = cudaGraphKernelNodePortProgrammatic,
                                   .type = cudaGraphDependencyTypeProgrammatic};
  cudaGraphNode_t before = graph->last;
  return weft_cuda(cudaGraphAddNode(&graph->last, graph->cuda, before ? &before : NULL,
                                    before && starts_early ? &early : NULL, before ? 1 : 0, &node));
}
