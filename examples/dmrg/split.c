#include "examples/dmrg/split.h"

#include <stdlib.h>
#include <string.h>

// One for each block. Linked blocks form a tree, whose root stands for the cluster.
struct node {
  int parent;
  double flops;  // at a root: the whole cluster's
  size_t part;   // at a root
  int renamed;   // the block's number in the part being built, plus one
};

static struct node *root(struct node *nodes, int block) {
  while (nodes[block].parent != block)
    block = nodes[block].parent = nodes[nodes[block].parent].parent;
  return &nodes[block];
}

static void find_clusters(const dmrg_workload *whole, struct node *nodes) {
  for (size_t i = 0; i < whole->block_count; i++) nodes[i].parent = (int)i;
  for (size_t i = 0; i < whole->product_count; i++) {
    const dmrg_product *product = &whole->products[i];
    const int output = root(nodes, product->c)->parent;
    if (whole->blocks[product->a].written) root(nodes, product->a)->parent = output;
    if (whole->blocks[product->b].written) root(nodes, product->b)->parent = output;
  }
  for (size_t i = 0; i < whole->product_count; i++)
    root(nodes, whole->products[i].c)->flops += dmrg_product_flops(whole, &whole->products[i]);
}

static int heavier_first(const void *left, const void *right) {
  const struct node *a = *(struct node *const *)left;
  const struct node *b = *(struct node *const *)right;
  if (a->flops != b->flops) return a->flops > b->flops ? -1 : 1;
  return a->parent - b->parent;
}

// Gives each cluster, heaviest first, to the part that has least so far.
static bool deal(struct node *nodes, size_t node_count, dmrg_part *parts, size_t part_count) {
  struct node **roots = (struct node **)calloc(node_count + 1, sizeof *roots);
  if (!roots) return false;
  size_t root_count = 0;
  for (size_t i = 0; i < node_count; i++)
    if (nodes[i].flops > 0) roots[root_count++] = &nodes[i];
  qsort((void *)roots, root_count, sizeof *roots, heavier_first);
  for (size_t i = 0; i < root_count; i++) {
    size_t lightest = 0;
    for (size_t p = 1; p < part_count; p++)
      if (parts[p].workload.flops < parts[lightest].workload.flops) lightest = p;
    roots[i]->part = lightest;
    parts[lightest].workload.flops += roots[i]->flops;
  }
  free((void *)roots);
  return true;
}

static int take_block(const dmrg_workload *whole, struct node *nodes, int index, dmrg_part *part) {
  dmrg_workload *workload = &part->workload;
  if (!nodes[index].renamed) {
    dmrg_block block = whole->blocks[index];
    part->origins[workload->block_count] = block.offset;
    block.offset = workload->doubles;
    workload->doubles += dmrg_block_span(whole, &block);
    workload->blocks[workload->block_count++] = block;
    nodes[index].renamed = (int)workload->block_count;
  }
  return nodes[index].renamed - 1;
}

static bool build_part(const dmrg_workload *whole, struct node *nodes, size_t index,
                       dmrg_part *part) {
  dmrg_workload *workload = &part->workload;
  size_t count = 0;
  for (size_t i = 0; i < whole->product_count; i++)
    count += root(nodes, whole->products[i].c)->part == index;
  if (count == 0) return true;
  workload->products = calloc(count, sizeof *workload->products);
  workload->stages = calloc(count, sizeof *workload->stages);
  workload->blocks = calloc(3 * count, sizeof *workload->blocks);
  part->origins = calloc(3 * count, sizeof *part->origins);
  if (!workload->products || !workload->stages || !workload->blocks || !part->origins) return false;

  for (size_t i = 0; i < whole->block_count; i++) nodes[i].renamed = 0;
  for (const dmrg_stage *stage = whole->stages; stage < whole->stages + whole->stage_count;
       stage++) {
    const size_t first = workload->product_count;
    for (size_t i = stage->first; i < stage->first + stage->count; i++) {
      dmrg_product product = whole->products[i];
      if (root(nodes, product.c)->part != index) continue;
      product.a = take_block(whole, nodes, product.a, part);
      product.b = take_block(whole, nodes, product.b, part);
      product.c = take_block(whole, nodes, product.c, part);
      workload->products[workload->product_count++] = product;
    }
    if (workload->product_count > first)
      workload->stages[workload->stage_count++] =
          (dmrg_stage){first, workload->product_count - first};
  }
  return true;
}

bool dmrg_split(const dmrg_workload *whole, size_t count, dmrg_part *parts) {
  for (size_t i = 0; i < count; i++)
    parts[i] = (dmrg_part){.workload.is_complex = whole->is_complex};
  struct node *nodes = calloc(whole->block_count + 1, sizeof *nodes);
  if (!nodes) return false;
  find_clusters(whole, nodes);
  bool built = count > 0 && deal(nodes, whole->block_count, parts, count);
  for (size_t i = 0; built && i < count; i++) built = build_part(whole, nodes, i, &parts[i]);
  for (size_t i = 0; !built && i < count; i++) dmrg_part_free(&parts[i]);
  free(nodes);
  return built;
}

void dmrg_part_free(dmrg_part *part) {
  dmrg_workload_free(&part->workload);
  free(part->origins);
  part->origins = NULL;
}

void dmrg_part_gather(const dmrg_part *part, const double *whole_data, double *part_data) {
  for (size_t i = 0; i < part->workload.block_count; i++) {
    const dmrg_block *block = &part->workload.blocks[i];
    memcpy(part_data + block->offset, whole_data + part->origins[i],
           dmrg_block_span(&part->workload, block) * sizeof(double));
  }
}

void dmrg_part_scatter(const dmrg_part *part, const double *part_data, double *whole_data) {
  for (size_t i = 0; i < part->workload.block_count; i++) {
    const dmrg_block *block = &part->workload.blocks[i];
    if (block->written)
      memcpy(whole_data + part->origins[i], part_data + block->offset,
             dmrg_block_doubles(&part->workload, block) * sizeof(double));
  }
}
