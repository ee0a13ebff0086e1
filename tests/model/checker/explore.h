// A model checker for the runtime's own source. Threads are coroutines that can be switched at each
// atomic, and a load may return any store that C11 allows it to. Plain accesses are checked for
// races and for use after free, and each run for hangs and leaks.
#ifndef WEFT_TESTS_MODEL_CHECKER_EXPLORE_H_
#define WEFT_TESTS_MODEL_CHECKER_EXPLORE_H_

#include <weft/types.h>

WEFT__BEGIN

enum model_fault {
  MODEL_NO_FAULT,
  MODEL_RELAXED,     // the operation loses its ordering
  MODEL_SKIPPED,     // a write does not happen, or a load gives zero
  MODEL_ZERO,        // the operation happens, but gives zero
  MODEL_BLIND,       // a compare-and-swap stores without comparing
  MODEL_NO_BARRIER,  // membarrier does nothing
};

// A bug is planted at the seam, in each operation of `function` that starts like `operation`.
struct model_bug {
  enum model_fault fault;
  const char *function;
  const char *operation;  // as in "LOAD &deque->top"
};

// A plain run switches threads only when one waits, and each load sees the latest store. Any other
// choice is a deviation.
struct model_search {
  int deviations;  // every run with at most this many is tried,
  long samples;    // and then this many random runs, which may have any number
  uint64_t seed;
  struct model_bug bug;
};

// Ends the process: with 1 and a report on stderr at the first run that fails, and otherwise 0.
__attribute__((noreturn)) void model_explore(void (*scenario)(void), struct model_search search);

WEFT__END

#endif
