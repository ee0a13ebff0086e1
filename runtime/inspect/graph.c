#include <stdlib.h>

#include "runtime/inspect/snapshot.h"

// Up to this many edges for each node that they join, it is not worth making a set.
enum { EDGES_PER_NODE = 8 };

// A node that depends on `address`, or that the address stands for.
struct entry {
  uintptr_t address;
  size_t node;
};

typedef WEFT__ARRAY(struct entry) entries;

// The entries with one address.
struct run {
  const struct entry *at;
  size_t count;
};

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

// The first entry whose address is no lower.
static size_t search(const entries *index, uintptr_t address) {
  size_t low = 0;
  for (size_t high = index->count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (index->at[middle].address < address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static struct run find(const entries *index, uintptr_t address) {
  const size_t first = search(index, address), end = search(index, address + 1);
  return first < end ? (struct run){&index->at[first], end - first} : (struct run){0};
}

static void link_each(struct weft__snapshot *snapshot, struct run from, struct run to) {
  for (size_t i = 0; i < from.count; i++) {
    if (i && from.at[i].node == from.at[i - 1].node) continue;  // several leases of one pool
    for (size_t j = 0; j < to.count; j++) {
      struct weft__edge *edge = WEFT__APPEND(snapshot, snapshot->edges);
      if (edge) *edge = (struct weft__edge){from.at[i].node, to.at[j].node};
    }
  }
}

// Makes each of `sources` depend on the `targets` that have its address. Both are sorted.
static void link_by_address(struct weft__snapshot *snapshot, const entries *sources,
                            const entries *targets, bool needs_all) {
  for (size_t i = 0; i < sources->count;) {
    const struct run from = find(sources, sources->at[i].address);
    const struct run to = find(targets, sources->at[i].address);
    i += from.count;
    if (from.count * to.count <= EDGES_PER_NODE * (from.count + to.count)) {
      link_each(snapshot, from, to);
      continue;
    }
    const struct run between = {&(struct entry){.node = weft__node_count(snapshot)}, 1};
    struct weft__set *set = WEFT__APPEND(snapshot, snapshot->sets);
    if (!set) return;
    set->needs_all = needs_all;
    link_each(snapshot, from, between);
    link_each(snapshot, between, to);
  }
}

static void link_waits(struct weft__snapshot *snapshot) {
  const size_t tasks = snapshot->tasks.count;
  entries waiters = {0}, awaited = {0};
  for (size_t i = 0; i < tasks; i++) enter(snapshot, &waiters, snapshot->tasks.at[i].awaits, i);
  sort(&waiters);
  for (size_t i = 0; i < tasks; i++) {
    const struct weft__task_view *task = &snapshot->tasks.at[i];
    for (size_t j = 0; j < sizeof task->holds_up / sizeof *task->holds_up; j++) {
      const void *address = task->holds_up[j];
      if (address && find(&waiters, (uintptr_t)address).count)
        enter(snapshot, &awaited, address, i);
    }
  }
  for (size_t i = 0; i < snapshot->pools.count; i++) {
    enter(snapshot, &awaited, snapshot->pools.at[i].address, tasks + i);
  }
  sort(&awaited);
  link_by_address(snapshot, &waiters, &awaited, true);
  free(waiters.at);
  free(awaited.at);
}

static void link_holders(struct weft__snapshot *snapshot) {
  if (!snapshot->holdings.count) return;
  entries leases = {0}, owners = {0};
  for (size_t i = 0; i < snapshot->tasks.count; i++) {
    enter(snapshot, &owners, snapshot->tasks.at[i].owner, i);
  }
  sort(&owners);
  for (size_t i = 0; i < snapshot->holdings.count; i++) {
    const struct weft__holding *holding = &snapshot->holdings.at[i];
    if (!find(&owners, (uintptr_t)holding->owner).count) continue;
    snapshot->pools.at[holding->pool].held_by_tasks++;
    enter(snapshot, &leases, holding->owner, snapshot->tasks.count + holding->pool);
  }
  sort(&leases);
  link_by_address(snapshot, &leases, &owners, false);
  free(leases.at);
  free(owners.at);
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
