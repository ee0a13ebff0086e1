// A sweep line moves up through the addresses. The matrices that it crosses are kept in two trees
// of bounding boxes, for writes and for reads, with leaves in order of pitch and phase. For one
// pitch that is the usual test for intersecting rectangles.
//
// A search may have to try each pitch in turn. If the searches come to cost more than there are
// columns, the sweep starts again and crosses one column at a time.
#include "blas/planner/sweep.h"

#include <stdlib.h>

#include "blas/planner/sort.h"

typedef struct sweep {
  const weft__access *accesses;
  size_t count;
  weft__keyed *by_begin;
  weft__keyed *by_end;
  weft__keyed *by_phase;  // the access at each leaf
  uint32_t *leaves;       // the leaf of each access
  // Node 1 is the root, node i has the children 2i and 2i + 1, and leaf i is node count + i.
  weft__bounds *reads;
  weft__bounds *writes;
  int64_t budget;  // of nodes to search
} sweep;

static bool writes(const weft__access *access) {
  return access->operand == WEFT__C;
}

static void sort_accesses(sweep *s) {
  for (uint32_t i = 0; i < s->count; i++) {
    const weft__bounds bounds = weft__bounds_of(&s->accesses[i].footprint);
    s->by_begin[i] = (weft__keyed){bounds.begin, i};
    s->by_end[i] = (weft__keyed){bounds.end, i};
    s->by_phase[i] = (weft__keyed){bounds.phase, i};
    s->budget += s->accesses[i].footprint.cols;
  }
  weft__sort(s->by_begin, s->count);
  weft__sort(s->by_end, s->count);
  weft__sort(s->by_phase, s->count);
  for (size_t i = 0; i < s->count; i++) {
    s->by_phase[i].key = weft__bounds_of(&s->accesses[s->by_phase[i].index].footprint).pitch;
  }
  weft__sort(s->by_phase, s->count);
  for (uint32_t i = 0; i < s->count; i++) s->leaves[s->by_phase[i].index] = i;
}

static void set_leaf(sweep *s, uint32_t access, weft__bounds bounds) {
  weft__bounds *tree = writes(&s->accesses[access]) ? s->writes : s->reads;
  size_t node = s->count + s->leaves[access];
  tree[node] = bounds;
  while (node /= 2) tree[node] = weft__bounds_join(&tree[2 * node], &tree[2 * node + 1]);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
static const weft__access *search(sweep *s, const weft__bounds *tree, size_t node,
                                  const weft__footprint *footprint) {
  s->budget--;
  if (!weft__bounds_meet(&tree[node], footprint)) return NULL;
  if (node >= s->count) return &s->accesses[s->by_phase[node - s->count].index];
  const weft__access *found = search(s, tree, 2 * node, footprint);
  return found ? found : search(s, tree, 2 * node + 1, footprint);
}

// Returns false if the budget ran out.
static bool sweep_matrices(sweep *s, weft__conflict *conflict) {
  const weft__keyed *ending = s->by_end;
  for (const weft__keyed *next = s->by_begin; next < s->by_begin + s->count; next++) {
    if (s->budget < 0) return false;
    for (; ending->key <= next->key; ending++) set_leaf(s, ending->index, (weft__bounds){0});
    const weft__access *access = &s->accesses[next->index];
    const weft__access *write = search(s, s->writes, 1, &access->footprint);
    const weft__access *read = writes(access) ? search(s, s->reads, 1, &access->footprint) : NULL;
    if (write || read) {
      *conflict = write ? (weft__conflict){write, access} : (weft__conflict){access, read};
      break;
    }
    set_leaf(s, next->index, weft__bounds_of(&access->footprint));
  }
  return true;
}

static void replace_least(weft__keyed *heap, size_t count, weft__keyed item) {
  size_t at = 0;
  for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && heap[child + 1].key < heap[child].key;
    if (heap[child].key >= item.key) break;
    heap[at] = heap[child];
  }
  heap[at] = item;
}

static void sweep_columns(sweep *s, weft__conflict *conflict) {
  struct reach {
    uint64_t end;
    const weft__access *access;
  } read = {0}, written = {0};
  weft__keyed *heap = s->by_begin;  // of each access's next column
  for (size_t count = s->count; count > 0;) {
    const uint64_t begin = heap[0].key;
    const weft__access *access = &s->accesses[heap[0].index];
    if (begin < written.end || (writes(access) && begin < read.end)) {
      *conflict = begin < written.end ? (weft__conflict){written.access, access}
                                      : (weft__conflict){access, read.access};
      return;
    }
    const uint64_t end = begin + access->footprint.height;
    struct reach *reach = writes(access) ? &written : &read;
    if (end > reach->end) *reach = (struct reach){end, access};
    weft__keyed next = {begin + access->footprint.pitch, heap[0].index};
    if (end == access->footprint.end) next = heap[--count];
    replace_least(heap, count, next);
  }
}

weft_status weft__sweep(const weft__access *accesses, size_t count, weft__conflict *conflict) {
  *conflict = (weft__conflict){0};
  weft__keyed *orders = malloc(6 * count * sizeof *orders);  // sorting takes twice the room
  weft__bounds *trees = calloc(4 * count, sizeof *trees);
  uint32_t *leaves = malloc(count * sizeof *leaves);
  const bool fits = orders && trees && leaves;
  if (fits) {
    sweep s = {.accesses = accesses,
               .count = count,
               .by_begin = orders,
               .by_end = orders + 2 * count,
               .by_phase = orders + 4 * count,
               .leaves = leaves,
               .reads = trees,
               .writes = trees + 2 * count};
    sort_accesses(&s);
    if (!sweep_matrices(&s, conflict)) sweep_columns(&s, conflict);
  }
  free(orders);
  free(trees);
  free(leaves);
  return fits ? WEFT_OK : weft__gemm_no_memory();
}
