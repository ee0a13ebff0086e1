// Futexes, membarrier, the clock, and the locks that libc builds from them.
#include <limits.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "tests/model/checker/run.h"

// Each look at the clock takes this long, so that the runtime's spins end after a few rounds.
#define TICK (8 * WEFT_MICROSECOND)

#define LOCAL __attribute__((section("model_locals")))

static bool membarrier_refused;

void kernel_reset(void) {
  membarrier_refused = false;
}

void model_refuse_membarrier(void) {
  membarrier_refused = true;
}

int model_ignore(void) {
  return 0;
}

int model_sigaltstack(const stack_t *stack, stack_t *old) {
  (void)stack, (void)old;
  return -1;
}

int *model_errno(void) {
  static LOCAL int error_number;
  return &error_number;
}

int model_clock(struct timespec *time) {
  run.now += TICK;
  *time = (struct timespec){run.now / WEFT_SECOND, run.now % WEFT_SECOND};
  return 0;
}

// It orders stores before later loads in every thread, but makes nothing happen before anything.
static long membarrier(void) {
  if (membarrier_refused) return -1;
  if (run.bug.fault != MODEL_NO_BARRIER) run.barrier_step = run.step;
  return 0;
}

static void futex(const uint32_t *word, int operation, uint32_t value,
                  const struct timespec *until) {
  bool wakes = operation == FUTEX_WAKE_PRIVATE;
  trace(&(struct model_operation){.function = "futex",
                                  .text = wakes ? "wake" : "wait",
                                  .word = (void *)word,
                                  .value = value},
        0, false);
  if (wakes) wake(word, (int)value);
  if (wakes || *word != value) return;
  int began = run.step;
  int64_t settled = run.now + WEFT_MILLISECOND / 2;
  block_on(word, until ? until->tv_sec * WEFT_SECOND + until->tv_nsec : INT64_MAX);
  // With no membarrier, a snapshot naps instead, and trusts no store to be delayed for that long.
  if (membarrier_refused && run.now >= settled && began > run.barrier_step)
    run.barrier_step = began;
}

long model_syscall(long number, ...) {
  threads_step();
  if (number == SYS_membarrier) return membarrier();
  if (number != SYS_futex) model_fail("system call %ld is not modelled", number);
  va_list arguments;
  va_start(arguments, number);
  const uint32_t *word = va_arg(arguments, uint32_t *);
  int operation = va_arg(arguments, int);
  uint32_t value = va_arg(arguments, uint32_t);
  futex(word, operation, value, va_arg(arguments, const struct timespec *));
  va_end(arguments);
  return 0;
}

static uint64_t swap(pthread_mutex_t *mutex, uint64_t locked) {
  return model_atomic((struct model_operation){MODEL_SWAP, __ATOMIC_SEQ_CST, "libc", "SWAP mutex",
                                               mutex, sizeof(int), locked, NULL});
}

int model_lock(pthread_mutex_t *mutex) {
  while (swap(mutex, 1)) block_on(mutex, INT64_MAX);
  return 0;
}

int model_unlock(pthread_mutex_t *mutex) {
  swap(mutex, 0);
  wake(mutex, 1);
  return 0;
}

int model_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
  model_unlock(mutex);
  block_on(condition, INT64_MAX);
  return model_lock(mutex);
}

int model_broadcast(pthread_cond_t *condition) {
  threads_step();
  wake(condition, INT_MAX);
  return 0;
}
