// The trees that every implementation searches, in C and C++. Making a node does its work, and a
// search returns the sum of all nodes' values.
#ifndef WEFT_BENCHMARKS_HOST_NODES_H_
#define WEFT_BENCHMARKS_HOST_NODES_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Ten children for each node, down to 10^7 leaves that are worth their own index.
enum { SKYNET_WIDTH = 10, SKYNET_LEAVES = 10000000 };
#define SKYNET_SUM (UINT64_C(1) * SKYNET_LEAVES * (SKYNET_LEAVES - 1) / 2)

typedef struct skynet_node {
  uint64_t first, leaves;
} skynet_node;

skynet_node skynet_root(void);

static inline skynet_node skynet_child(const skynet_node *parent, size_t index) {
  const uint64_t leaves = parent->leaves / SKYNET_WIDTH;
  const skynet_node child = {parent->first + index * leaves, leaves};
  return child;
}

static inline size_t skynet_children(const skynet_node *node) {
  return node->leaves > 1 ? SKYNET_WIDTH : 0;
}

static inline uint64_t skynet_value(const skynet_node *node) {
  return node->leaves > 1 ? 0 : node->first;
}

// A child for each square of the next row that no queen attacks, found by trying every square
// against every queen.
enum { NQUEENS_SIDE = 13, NQUEENS_SUM = 73712 };

typedef struct nqueens_node {
  uint8_t placed[NQUEENS_SIDE], safe[NQUEENS_SIDE];
  uint8_t rows, safe_count;
} nqueens_node;

nqueens_node nqueens_root(void);
nqueens_node nqueens_child(const nqueens_node *parent, size_t index);

static inline size_t nqueens_children(const nqueens_node *node) {
  return node->safe_count;
}

static inline uint64_t nqueens_value(const nqueens_node *node) {
  return node->rows == NQUEENS_SIDE;
}

// Tree T3 of the Unbalanced Tree Search benchmark (Olivier and others, 2006), with its published
// size. Most subtrees die at once, and a few hold nearly all of the nodes.
enum { UTS_SUM = 4112897 };

typedef struct uts_node {
  uint32_t digest[5];
  uint32_t children;
} uts_node;

uts_node uts_root(void);
uts_node uts_child(const uts_node *parent, size_t index);

static inline size_t uts_children(const uts_node *node) {
  return node->children;
}

static inline uint64_t uts_value(const uts_node *node) {
  (void)node;
  return 1;
}

#ifdef __cplusplus
}
#endif

#endif
