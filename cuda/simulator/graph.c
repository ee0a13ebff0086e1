#include "cuda/simulator/graph.h"

#include "cuda/simulator/call.h"
#include "cuda/simulator/capture.h"
#include "cuda/simulator/kernel.h"

// Both cudaGraph_t and cudaGraphExec_t point at one of these.
struct graph {
  struct sim_object object;
  struct sim_nodes nodes;
  struct sim_operation *last_launch;  // launches of one executable graph never overlap
};

cudaError_t weft__sim_add_node(struct sim_nodes *nodes, struct sim_node node) {
  if (nodes->count == nodes->capacity) {
    size_t capacity = nodes->capacity * 2 + 16;
    struct sim_node *grown = realloc(nodes->at, capacity * sizeof *grown);
    SIM_REQUIRE(grown, cudaErrorMemoryAllocation);
    nodes->at = grown;
    nodes->capacity = capacity;
  }
  weft__sim_work_retain(node.work);
  nodes->at[nodes->count++] = node;
  return cudaSuccess;
}

void weft__sim_clear_nodes(struct sim_nodes *nodes) {
  for (size_t i = 0; i < nodes->count; i++) weft__sim_work_release(nodes->at[i].work);
  free(nodes->at);
}

static void finalize(void *object) {
  struct graph *graph = object;
  weft__sim_clear_nodes(&graph->nodes);
  weft__sim_assign(&graph->last_launch, NULL);
}

static void *create(enum sim_kind kind, const struct sim_nodes *nodes, int device) {
  struct graph *graph = weft__sim_create_object(
      sizeof *graph, (struct sim_object){.kind = kind,
                                         .device = device,
                                         .counter = &weft__sim_device(device)->usage.graphs,
                                         .finalize = finalize});
  for (size_t i = 0; graph && i < nodes->count; i++) {
    if (weft__sim_add_node(&graph->nodes, nodes->at[i]) == cudaSuccess) continue;
    weft__sim_destroy_object(graph);
    return NULL;
  }
  return graph;
}

cudaError_t weft__sim_create_graph(const struct sim_nodes *nodes, int device, cudaGraph_t *graph) {
  *graph = create(SIM_GRAPH, nodes, device);
  SIM_REQUIRE(*graph, cudaErrorMemoryAllocation);
  return cudaSuccess;
}

cudaError_t cudaGraphCreate(cudaGraph_t *pGraph, unsigned flags) {
  SIM_ENTER(SIM_CONTEXT);
  SIM_REQUIRE(pGraph && !flags, cudaErrorInvalidValue);
  return weft__sim_create_graph(&(struct sim_nodes){0}, weft__sim_thread()->device, pGraph);
}

// A node's handle is its number, as in struct sim_node.
static cudaGraphNode_t handle_of(size_t number) {
  return (cudaGraphNode_t)number;  // NOLINT(performance-no-int-to-ptr)
}

static cudaError_t add_after(struct sim_nodes *nodes, struct sim_work *work, size_t one,
                             size_t other) {
  const int device = weft__sim_thread()->device;
  return weft__sim_add_node(
      nodes, (struct sim_node){.work = work, .device = device, .after = {one, other}});
}

// Adds `work` after the dependencies, and keeps the last node one that follows all the others.
static cudaError_t add_work(struct sim_nodes *nodes, struct sim_work *work,
                            const cudaGraphNode_t *dependencies, size_t count,
                            cudaGraphNode_t *added) {
  const size_t end = nodes->count;
  size_t after = 0;
  for (size_t i = 0; i < count; i++) {
    SIM_REQUIRE(dependencies[i] && (size_t)dependencies[i] <= end, cudaErrorInvalidValue);
    if (after) SIM_TRY(add_after(nodes, NULL, after, (size_t)dependencies[i]));
    after = after ? nodes->count : (size_t)dependencies[i];
  }
  SIM_TRY(add_after(nodes, work, after, 0));
  *added = handle_of(nodes->count);
  return after == end ? cudaSuccess : add_after(nodes, NULL, end, nodes->count);
}

// Before CUDA 13, the call that takes edge data had another name.
#if CUDART_VERSION < 13000
#define cudaGraphAddNode cudaGraphAddNode_v2
#endif

// Edge data only lets a kernel start sooner, so twins ignore it.
cudaError_t cudaGraphAddNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                             const cudaGraphNode_t *pDependencies,
                             const cudaGraphEdgeData *dependencyData, size_t numDependencies,
                             struct cudaGraphNodeParams *nodeParams) {
  (void)dependencyData;
  SIM_ENTER(SIM_CONTEXT);
  SIM_REQUIRE(pGraphNode && weft__sim_is_object(graph, SIM_GRAPH) && nodeParams &&
                  (pDependencies || !numDependencies),
              cudaErrorInvalidValue);
  SIM_REQUIRE(nodeParams->type == cudaGraphNodeTypeKernel, cudaErrorNotSupported);
  const struct cudaKernelNodeParamsV2 *kernel = &nodeParams->kernel;
  const cudaLaunchConfig_t config = {.gridDim = kernel->gridDim,
                                     .blockDim = kernel->blockDim,
                                     .dynamicSmemBytes = kernel->sharedMemBytes};
  struct sim_work *work = NULL;
  SIM_TRY(weft__sim_kernel_work(&config, kernel->func, kernel->kernelParams, &work));
  struct sim_nodes *nodes = &((struct graph *)graph)->nodes;
  const size_t before = nodes->count;
  const cudaError_t error = add_work(nodes, work, pDependencies, numDependencies, pGraphNode);
  while (error != cudaSuccess && nodes->count > before)
    weft__sim_work_release(nodes->at[--nodes->count].work);
  weft__sim_work_release(work);
  return error;
}

static cudaError_t instantiate(cudaGraphExec_t *out, const struct graph *graph) {
  SIM_REQUIRE(out && weft__sim_is_object(graph, SIM_GRAPH), cudaErrorInvalidValue);
  cudaGraphExec_t exec = create(SIM_GRAPH_EXEC, &graph->nodes, graph->object.device);
  SIM_REQUIRE(exec, cudaErrorMemoryAllocation);
  *out = exec;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags) {
  (void)flags;
  SIM_ENTER(SIM_HEALTHY | SIM_UNSAFE);
  return instantiate(pGraphExec, (struct graph *)graph);
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(pGraphExec, graph, flags);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *numNodes) {
  SIM_ENTER(SIM_CONTEXT);
  SIM_REQUIRE(numNodes && weft__sim_is_object(graph, SIM_GRAPH), cudaErrorInvalidValue);
  const struct sim_nodes *all = &((struct graph *)graph)->nodes;
  size_t count = 0;
  for (size_t i = 0; i < all->count && (!nodes || count < *numNodes); i++) {
    if (!all->at[i].work) continue;
    if (nodes) nodes[count] = handle_of(i + 1);
    count++;
  }
  *numNodes = count;
  return cudaSuccess;
}

// operations[0] is the launch's start, and operations[i] is node i.
static cudaError_t submit_nodes(const struct sim_nodes *nodes, int priority,
                                struct sim_operation **operations) {
  for (size_t i = 0; i < nodes->count; i++) {
    const struct sim_node *node = &nodes->at[i];
    struct sim_operation *const after[] = {operations[node->after[0]], operations[node->after[1]]};
    operations[i + 1] = weft__sim_submit(node->work, node->device, priority, after, 2);
    SIM_REQUIRE(operations[i + 1], cudaErrorMemoryAllocation);
  }
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  SIM_ENTER(SIM_CONTEXT);
  SIM_REQUIRE(weft__sim_is_object(graphExec, SIM_GRAPH_EXEC), cudaErrorInvalidValue);
  SIM_TRY(weft__sim_find_stream(&stream));
  SIM_TRY(weft__sim_forbid_capture(stream->captured, cudaErrorStreamCaptureUnsupported));
  struct graph *graph = (struct graph *)graphExec;
  const size_t count = graph->nodes.count;
  SIM_TRY(weft__sim_append(stream, NULL, graph->last_launch));
  struct sim_operation **operations = (struct sim_operation **)calloc(count + 1, sizeof(void *));
  SIM_REQUIRE(operations, cudaErrorMemoryAllocation);
  weft__sim_assign(&operations[0], stream->last);
  cudaError_t error = submit_nodes(&graph->nodes, stream->priority, operations);
  if (error == cudaSuccess) {
    weft__sim_assign(&stream->last, operations[count]);
    weft__sim_assign(&graph->last_launch, operations[count]);
  }
  // A launch that fails must do nothing, and no node has started while the lock was held.
  for (size_t i = 1; error != cudaSuccess && operations[i]; i++) {
    weft__sim_work_release(operations[i]->work);
    operations[i]->work = NULL;
  }
  for (size_t i = 0; i <= count; i++) weft__sim_assign(&operations[i], NULL);
  free((void *)operations);
  return error;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t graphExec, cudaStream_t stream) {
  SIM_ENTER(SIM_HEALTHY);
  SIM_REQUIRE(weft__sim_is_object(graphExec, SIM_GRAPH_EXEC), cudaErrorInvalidValue);
  return weft__sim_find_stream(&stream);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  SIM_ENTER(SIM_CONTEXT | SIM_RELEASES);
  return weft__sim_destroy_handle(graph, SIM_GRAPH);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  SIM_ENTER(SIM_CONTEXT | SIM_RELEASES | SIM_UNSAFE);
  return weft__sim_destroy_handle(graphExec, SIM_GRAPH_EXEC);
}
