#include "runtime/base/system.h"

#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// A thread that has not finished a few instructions after this many pauses has lost its CPU.
enum { PAUSES_BEFORE_YIELD = 64 };

const weft_error weft__no_memory = {WEFT_NO_MEMORY, ENOMEM, "out of memory"};

// The barrier keeps the compiler, even with LTO, from learning that two calls give one result.
__attribute__((noinline)) int *weft__errno(void) {
  __asm__ volatile("" ::: "memory");
  return __errno_location();
}

void weft__die(const char *format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fprintf(stderr, "weft: %s\n", message);
  abort();
}

int64_t weft__now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * WEFT_SECOND + now.tv_nsec;
}

static void futex(uint32_t *word, int operation, uint32_t value, const struct timespec *deadline) {
  int saved = errno;
  syscall(SYS_futex, word, operation, value, deadline, NULL, FUTEX_BITSET_MATCH_ANY);
  errno = saved;
}

void weft__futex_wait(uint32_t *word, uint32_t seen, int64_t deadline) {
  struct timespec until = {deadline / WEFT_SECOND, deadline % WEFT_SECOND};
  futex(word, FUTEX_WAIT_BITSET_PRIVATE, seen, deadline == WEFT__NEVER ? NULL : &until);
}

void weft__futex_wake(uint32_t *word, int count) {
  futex(word, FUTEX_WAKE_PRIVATE, (uint32_t)count, NULL);
}

void weft__nap(weft_duration duration) {
  uint32_t unwoken = 0;
  int64_t deadline = weft__now() + duration;
  while (weft__now() < deadline) weft__futex_wait(&unwoken, 0, deadline);
}

void weft__pause(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#else
  __asm__ volatile("isb");
#endif
}

void weft__yield_thread(void) {
  sched_yield();
}

void weft__relax(unsigned *spins) {
  if (++*spins < PAUSES_BEFORE_YIELD) {
    weft__pause();
  } else {
    weft__yield_thread();
  }
}

static bool membarrier(int command) {
  int saved = errno;
  bool done = syscall(SYS_membarrier, command, 0, 0) == 0;
  errno = saved;
  return done;
}

bool weft__heavy_barrier_enable(void) {
  return membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
         membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}

void weft__heavy_barrier(void) {
  // A program can enter a sandbox after creating its runtime. No processor holds a store this long.
  if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) weft__nap(WEFT_MILLISECOND);
}

void *weft__allocate_lines(size_t size) {
  size = (size + WEFT__LINE - 1) / WEFT__LINE * WEFT__LINE;
  void *memory = aligned_alloc(WEFT__LINE, size);
  return memory ? memset(memory, 0, size) : NULL;
}
