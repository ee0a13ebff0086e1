// The state of one run, which the checker's parts share.
#ifndef WEFT_TESTS_MODEL_CHECKER_RUN_H_
#define WEFT_TESTS_MODEL_CHECKER_RUN_H_

#include "tests/model/checker/explore.h"
#include "tests/model/checker/model.h"

enum { MAX_THREADS = 10, MAX_STEPS = 30000 };

// For each thread, the last of its steps that happens before some point.
struct clock {
  uint16_t of[MAX_THREADS];
};

struct run {
  uint32_t number;  // table entries of other runs count as empty
  bool observing;   // a model thread is running, and not the checker itself
  bool begun;
  int thread;
  int step;
  int barrier_step;  // no store made before this one is still delayed
  int64_t now;
  struct clock clocks[MAX_THREADS];
  struct model_bug bug;
};

extern struct run run;

static inline void clock_merge(struct clock *into, const struct clock *from) {
  for (int i = 0; i < MAX_THREADS; i++)
    if (from->of[i] > into->of[i]) into->of[i] = from->of[i];
}

static inline void acquire(const struct clock *from) {
  clock_merge(&run.clocks[run.thread], from);
}

static inline void release(struct clock *into) {
  clock_merge(into, &run.clocks[run.thread]);
  run.clocks[run.thread].of[run.thread]++;
}

static inline uint32_t hash(uintptr_t key, int bits) {
  return (uint32_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits));
}

// explore.c. A choice is from 0, the plain one, to `count` - 1.
int choose_thread(int count);
int choose_store(int count);
int choose_stall(void);  // for how many steps a thread that was switched out stays out
void trace(const struct model_operation *operation, uint64_t result, bool stale);

// threads.c
void threads_run(void (*scenario)(void));
void threads_step(void);
bool is_thread_local(const void *address);
void block_on(const void *object, int64_t deadline);
void wake(const void *object, int count);

// races.c
enum access { READ = 0, WRITE = 1, ATOMIC = 2 };
void check_access(const void *address, size_t size, unsigned access);
void check_free(const void *block, size_t size);

// heap.c
void heap_reset(void);
void heap_check_empty(void);
bool is_freed(const void *address);

// epoch.c and kernel.c
void epoch_reset(void);
void kernel_reset(void);

#endif
