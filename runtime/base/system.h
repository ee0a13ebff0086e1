// What the runtime asks of the kernel and the processor. Nothing here changes errno.
#ifndef WEFT_RUNTIME_BASE_SYSTEM_H_
#define WEFT_RUNTIME_BASE_SYSTEM_H_

#include <stdalign.h>
#include <weft/internal/atomic.h>
#include <weft/internal/clock.h>
#include <weft/types.h>

WEFT__BEGIN

// Two cache lines, because processors fetch them in pairs.
enum { WEFT__LINE = 128 };

#define WEFT__NEVER INT64_MAX

#define WEFT__CONTAINER(pointer, type, field) \
  ((type *)(void *)((char *)(pointer) - offsetof(type, field)))

// An error with a fixed message, which costs nothing to make.
#define WEFT__ERROR(code, message)                            \
  __extension__({                                             \
    static const weft_error weft__fixed = {code, 0, message}; \
    &weft__fixed;                                             \
  })

extern const weft_error weft__no_memory;

// Prints a line and aborts: for a mistake after which nothing is safe.
__attribute__((noreturn, cold, format(printf, 1, 2))) void weft__die(const char *format, ...);

static inline int64_t weft__after(int64_t time, weft_duration duration) {
  return duration >= WEFT_FOREVER - time ? WEFT__NEVER : time + duration;
}

static inline int64_t weft__min(int64_t a, int64_t b) {
  return a < b ? a : b;
}

static inline size_t weft__smaller(size_t a, size_t b) {
  return a < b ? a : b;
}

static inline size_t weft__larger(size_t a, size_t b) {
  return a < b ? b : a;
}

// Blocks while `*word` is `seen`, until a wake or the deadline. It may return early.
void weft__futex_wait(uint32_t *word, uint32_t seen, int64_t deadline);
// `word` may already be freed.
void weft__futex_wake(uint32_t *word, int count);

void weft__nap(weft_duration duration);
void weft__pause(void);
void weft__yield_thread(void);

static inline void weft__prefetch_to_write(const void *address) {
#if defined(__x86_64__)
  // Every x86-64 accepts this, but compilers emit it only when told which one they are building
  // for.
  __asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
#else
  __builtin_prefetch(address, 1);
#endif
}

// One step of waiting for another thread's next few instructions. `*spins` starts at zero.
void weft__relax(unsigned *spins);

// Returns false where the kernel refuses weft__heavy_barrier.
bool weft__heavy_barrier_enable(void);
// Turns every other thread's WEFT__LIGHT_BARRIER into a full fence.
void weft__heavy_barrier(void);

// A lock for a few stores, on paths that need not be lock-free.
static inline void weft__spin_lock(uint32_t *lock) {
  for (unsigned spins = 0; WEFT__SWAP(lock, 1);) weft__relax(&spins);
}

static inline void weft__spin_unlock(uint32_t *lock) {
  WEFT__STORE(lock, 0, RELEASE);  // pairs with the next holder's swap
}

// Zeroed memory, aligned to WEFT__LINE, for free(). NULL if there is none.
void *weft__allocate_lines(size_t size);

WEFT__END

#endif
