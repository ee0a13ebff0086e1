// What the code under test calls, mostly by way of seam.h.
#ifndef WEFT_TESTS_MODEL_CHECKER_MODEL_H_
#define WEFT_TESTS_MODEL_CHECKER_MODEL_H_

// libc declares its names before seam.h takes them over.
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum model_kind { MODEL_LOAD, MODEL_STORE, MODEL_SWAP, MODEL_ADD, MODEL_OR, MODEL_AND, MODEL_CAS };

struct model_operation {
  enum model_kind kind;
  int order;
  const char *function;
  const char *text;
  void *word;
  size_t size;
  uint64_t value;
  void *expected;
};

// The old value or, for a compare-and-swap, whether it stored.
uint64_t model_atomic(struct model_operation operation);

__attribute__((noreturn, format(printf, 1, 2))) void model_fail(const char *format, ...);

#define MODEL_CHECK(condition) \
  ((condition) ? (void)0 : model_fail("%s:%d: false: %s", __FILE_NAME__, __LINE__, #condition))

// Until this is called, a run is plain: what only sets a scenario up is not explored.
void model_begin(void);

// From now on the calling thread may be frozen before any atomic, until no other thread can run.
// The run fails if more than `stuck` threads are then still waiting on a futex.
void model_allow_freezing(int stuck);

// A number below `count`: any in a random run, and otherwise 0 unless it deviates.
int model_choose(int count);

// Makes membarrier fail for the rest of the run.
void model_refuse_membarrier(void);

int model_spawn(pthread_t *thread, void *(*main)(void *arg), void *arg);
int model_join(pthread_t thread);
int model_try_join(pthread_t thread);
int model_yield(void);
int model_clock(struct timespec *time);
long model_syscall(long number, ...);
int *model_errno(void);
int model_sigaltstack(const stack_t *stack, stack_t *old);
int model_ignore(void);

int model_lock(pthread_mutex_t *mutex);
int model_unlock(pthread_mutex_t *mutex);
int model_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
int model_broadcast(pthread_cond_t *condition);

void *model_aligned_alloc(size_t alignment, size_t size);
void *model_malloc(size_t size);
void *model_calloc(size_t count, size_t size);
void *model_realloc(void *block, size_t size);
char *model_strdup(const char *text);
void model_free(void *block);
void *model_map(size_t length);
int model_unmap(void *start, size_t length);

void *__tsan_memcpy(void *to, const void *from, size_t size);

#endif
