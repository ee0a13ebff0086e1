#include "benchmarks/host/forks.h"

#include <weft/fork.h>

#include "benchmarks/host/nodes.h"

WEFT_FORKABLE(uint64_t, fib, uint64_t);

static inline uint64_t fib(weft_task *task, uint64_t n) {
  if (n < 2) return n;
  uint64_t left, right;
  WEFT_FORK(task, (left, fib, n - 1), (right, fib, n - 2));
  return left + right;
}

weft_status fib_by_value(weft_task *task, void *arg) {
  uint64_t *n = arg;
  *n = fib(task, *n);
  return WEFT_OK;
}

static inline weft_status fib_in_place(weft_task *task, void *arg) {
  uint64_t *n = arg;
  if (*n < 2) return WEFT_OK;
  uint64_t left = *n - 1, right = *n - 2;
  WEFT_TRY(weft_fork_join(task, fib_in_place, &left, fib_in_place, &right));
  *n = left + right;
  return WEFT_OK;
}

weft_status fib_by_pointer(weft_task *task, void *arg) {
  return fib_in_place(task, arg);
}

static inline uint64_t add(uint64_t left, uint64_t right) {
  return left + right;
}

// The same two steps as every form in trees.cc: a visit makes a child, and searches it if it has
// children of its own.
#define DEFINE_SEARCH(tree)                                                                \
  WEFT_FOLDABLE(uint64_t, tree##_visit, add, tree##_node);                                 \
                                                                                           \
  static inline uint64_t tree##_search(weft_task *task, tree##_node node) {                \
    uint64_t sum = tree##_value(&node);                                                    \
    WEFT_FOLD(task, tree##_children(&node), (sum, tree##_visit, node));                    \
    return sum;                                                                            \
  }                                                                                        \
                                                                                           \
  static inline uint64_t tree##_visit(weft_task *task, size_t index, tree##_node parent) { \
    tree##_node child = tree##_child(&parent, index);                                      \
    return tree##_children(&child) ? tree##_search(task, child) : tree##_value(&child);    \
  }                                                                                        \
                                                                                           \
  weft_status tree##_in_c(weft_task *task, void *arg) {                                    \
    *(uint64_t *)arg = tree##_search(task, tree##_root());                                 \
    return WEFT_OK;                                                                        \
  }

DEFINE_SEARCH(skynet)
DEFINE_SEARCH(nqueens)
DEFINE_SEARCH(uts)
