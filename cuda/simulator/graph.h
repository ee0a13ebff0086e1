#ifndef WEFT_CUDA_SIMULATOR_GRAPH_H_
#define WEFT_CUDA_SIMULATOR_GRAPH_H_

#include "cuda/simulator/object.h"
#include "cuda/simulator/work.h"

struct sim_node {
  struct sim_work *work;  // NULL where it only joins two branches
  int device;
  size_t after[2];  // earlier nodes, counted from 1; 0 is the graph's start
  bool joined;      // scratch for the check that ends a capture
};

struct sim_nodes {
  struct sim_node *at;
  size_t count, capacity;
};

// Retains the node's work.
cudaError_t weft__sim_add_node(struct sim_nodes *nodes, struct sim_node node);

void weft__sim_clear_nodes(struct sim_nodes *nodes);

// Makes a graph of a copy of `nodes`, whose last node must follow all that have work.
cudaError_t weft__sim_create_graph(const struct sim_nodes *nodes, int device, cudaGraph_t *graph);

#endif  // WEFT_CUDA_SIMULATOR_GRAPH_H_
