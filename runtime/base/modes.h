// A thread's floating-point modes, in one word: rounding, flushing to zero, and which exceptions
// trap. The flags that record past exceptions are no part of it.
#ifndef WEFT_RUNTIME_BASE_MODES_H_
#define WEFT_RUNTIME_BASE_MODES_H_

#include <stdint.h>

#if defined(__x86_64__)

// The word has MXCSR in its low half, and the x87 control word in its high half.
enum { WEFT__MXCSR_FLAGS = 0x3f };

static inline uint32_t weft__modes(void) {
  uint32_t mxcsr;
  uint16_t x87;
  __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(mxcsr), "=m"(x87));
  return (mxcsr & ~(uint32_t)WEFT__MXCSR_FLAGS & UINT16_MAX) | (uint32_t)x87 << 16;
}

// An x87 flag that is left set would trap as soon as it was unmasked.
static inline void weft__write_modes(uint32_t modes) {
  uint32_t mxcsr = (modes & UINT16_MAX) | (__builtin_ia32_stmxcsr() & WEFT__MXCSR_FLAGS);
  uint16_t x87 = (uint16_t)(modes >> 16);
  __asm__ volatile("ldmxcsr %0; fnclex; fldcw %1" : : "m"(mxcsr), "m"(x87) : "memory");
}

#else

static inline uint32_t weft__modes(void) {
  uint64_t fpcr;
  __asm__ volatile("mrs %0, fpcr" : "=r"(fpcr));
  return (uint32_t)fpcr;
}

static inline void weft__write_modes(uint32_t modes) {
  __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)modes) : "memory");
}

#endif

// Writing costs far more than reading. Returns the earlier modes.
static inline uint32_t weft__set_modes(uint32_t modes) {
  uint32_t before = weft__modes();
  if (before != modes) weft__write_modes(modes);
  return before;
}

#endif
