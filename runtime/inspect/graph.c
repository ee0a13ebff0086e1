#include <stdlib.h>

#include "runtime/inspect/snapshot.h"

// Says that whoever waits for `address`, or has lent to it, depends on `node`.
struct entry {
  uintptr_t address;
  size_t node;
};

typedef WEFT__ARRAY(struct entry) entries;

static void enter(struct weft__snapshot *snapshot, entries *index, const void *address,
                  size_t node) {
  struct entry *entry = address ? WEFT__APPEND(snapshot, *index) : NULL;
  if (entry) *entry = (struct entry){(uintptr_t)address, node};
}

static int by_address(const void *left, const void *right) {
  const struct entry *a = left, *b = right;
  if (a->address != b->address) return a->address < b->address ? -1 : 1;
  return (a->node > b->node) - (a->node < b->node);
}

static void sort(entries *index) {
  if (index->count) qsort(index->at, index->count, sizeof *index->at, by_address);
}

// Adds an edge to each node that is entered under `address`, and returns whether there was one.
static bool link_to(struct weft__snapshot *snapshot, size_t from, const entries *index,
                    const void *address) {
  size_t low = 0, end;
  for (size_t high = index->count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (index->at[middle].address < (uintptr_t)address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  for (end = low; end < index->count && index->at[end].address == (uintptr_t)address; end++) {
    struct weft__edge *edge = WEFT__APPEND(snapshot, snapshot->edges);
    if (edge) *edge = (struct weft__edge){from, index->at[end].node};
  }
  return end > low;
}

static void link_waits(struct weft__snapshot *snapshot) {
  const size_t tasks = snapshot->tasks.count;
  entries index = {0};
  for (size_t i = 0; i < tasks; i++) {
    const struct weft__task_view *task = &snapshot->tasks.at[i];
    for (size_t j = 0; j < sizeof task->holds_up / sizeof *task->holds_up; j++) {
      enter(snapshot, &index, task->holds_up[j], i);
    }
  }
  for (size_t i = 0; i < snapshot->pools.count; i++) {
    enter(snapshot, &index, snapshot->pools.at[i].address, tasks + i);
  }
  sort(&index);
  for (size_t i = 0; i < tasks; i++) link_to(snapshot, i, &index, snapshot->tasks.at[i].awaits);
  free(index.at);
}

static int by_pool_and_owner(const void *left, const void *right) {
  const struct weft__holding *a = left, *b = right;
  if (a->pool != b->pool) return a->pool < b->pool ? -1 : 1;
  return ((uintptr_t)a->owner > (uintptr_t)b->owner) - ((uintptr_t)a->owner < (uintptr_t)b->owner);
}

static void link_holders(struct weft__snapshot *snapshot) {
  struct weft__holding *holdings = snapshot->holdings.at;
  if (!holdings) return;
  entries index = {0};
  for (size_t i = 0; i < snapshot->tasks.count; i++) {
    enter(snapshot, &index, snapshot->tasks.at[i].owner, i);
  }
  sort(&index);
  qsort(holdings, snapshot->holdings.count, sizeof *holdings, by_pool_and_owner);
  bool found = false;
  for (size_t i = 0; i < snapshot->holdings.count; i++) {
    if (i == 0 || by_pool_and_owner(&holdings[i - 1], &holdings[i]) != 0) {
      found =
          link_to(snapshot, snapshot->tasks.count + holdings[i].pool, &index, holdings[i].owner);
    }
    snapshot->pools.at[holdings[i].pool].held_by_tasks += found;
  }
  free(index.at);
}

static void reserve(struct weft__neighbours *neighbours, size_t **memory) {
  neighbours->at = *memory;
  *memory += neighbours->count;
  neighbours->count = 0;
}

void weft__snapshot_link(struct weft__snapshot *snapshot) {
  link_waits(snapshot);
  link_holders(snapshot);
  const struct weft__edge *edges = snapshot->edges.at;
  struct weft__node *nodes = snapshot->nodes =
      calloc(weft__node_count(snapshot) + 1, sizeof *nodes);
  size_t *memory = snapshot->neighbours = calloc(2 * snapshot->edges.count + 1, sizeof *memory);
  if (!nodes || !memory) {
    snapshot->incomplete = true;
    return;
  }
  for (size_t i = 0; i < snapshot->edges.count; i++) {
    nodes[edges[i].from].targets.count++;
    nodes[edges[i].to].sources.count++;
  }
  for (size_t i = 0; i < weft__node_count(snapshot); i++) {
    reserve(&nodes[i].targets, &memory);
    reserve(&nodes[i].sources, &memory);
  }
  for (size_t i = 0; i < snapshot->edges.count; i++) {
    struct weft__neighbours *targets = &nodes[edges[i].from].targets;
    struct weft__neighbours *sources = &nodes[edges[i].to].sources;
    targets->at[targets->count++] = edges[i].to;
    sources->at[sources->count++] = edges[i].from;
  }
}
