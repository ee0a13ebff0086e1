// A chain of kernels, built as a CUDA graph node by node. Unlike a stream capture, nothing that
// another thread does can break it, and it makes no call of theirs fail.
#ifndef WEFT_CUDA_FLOW_GRAPH_H_
#define WEFT_CUDA_FLOW_GRAPH_H_

#include <weft/kernel.h>

struct weft__graph {
  cudaGraph_t cuda;
  cudaGraphNode_t last;
};

// What a step returns if it cannot be a node.
extern const weft_error weft__needs_capture;

// `starts_early` asks for programmatic dependent launch. Runs on the device.
weft_status weft__graph_add_kernel(struct weft__graph *graph, cudaKernel_t kernel,
                                   weft_launch launch, void **args, bool starts_early);

#endif
