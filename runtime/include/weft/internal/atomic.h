// The one seam over atomics. Every shared word in the library goes through these macros, which
// are C11's memory model in the spelling that C and C++ share. The model checker defines
// WEFT__ATOMIC_SEAM as a header that supplies the same names.
#ifndef WEFT_INTERNAL_ATOMIC_H_
#define WEFT_INTERNAL_ATOMIC_H_

#ifdef WEFT__ATOMIC_SEAM
#include WEFT__ATOMIC_SEAM
#else

// `order` is RELAXED, ACQUIRE, RELEASE or SEQ_CST.
#define WEFT__LOAD(word, order) __atomic_load_n(word, __ATOMIC_##order)
#define WEFT__STORE(word, value, order) __atomic_store_n(word, value, __ATOMIC_##order)

// The same instructions, but gcc folds the address of a volatile access into them. That of a
// builtin it keeps in a register, which makes a fork take half as long again.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#undef WEFT__LOAD
#undef WEFT__STORE
#define WEFT__ORDERING(order) \
  if (__ATOMIC_##order != __ATOMIC_RELAXED) __asm__ volatile("" ::: "memory")
#define WEFT__LOAD(word, order)                                                  \
  __extension__({                                                                \
    if (__ATOMIC_##order == __ATOMIC_SEQ_CST) __asm__ volatile("" ::: "memory"); \
    __typeof__(__atomic_load_n(word, __ATOMIC_RELAXED)) weft__loaded =           \
        *(const volatile __typeof__(*(word)) *)(word);                           \
    WEFT__ORDERING(order);                                                       \
    weft__loaded;                                                                \
  })
#define WEFT__STORE(word, value, order)                             \
  __extension__({                                                   \
    __typeof__(*(word)) weft__stored = (value);                     \
    WEFT__ORDERING(order);                                          \
    (void)(*(volatile __typeof__(*(word)) *)(word) = weft__stored); \
  })
#endif

// Read-modify-writes are all sequentially consistent, and return the old value.
#define WEFT__SWAP(word, value) __atomic_exchange_n(word, value, __ATOMIC_SEQ_CST)
#define WEFT__ADD(word, value) __atomic_fetch_add(word, value, __ATOMIC_SEQ_CST)
#define WEFT__OR(word, value) __atomic_fetch_or(word, value, __ATOMIC_SEQ_CST)
#define WEFT__AND(word, value) __atomic_fetch_and(word, value, __ATOMIC_SEQ_CST)

// Returns whether it stored. If not, `*expected` becomes the current value.
#define WEFT__CAS(word, expected, value) \
  __atomic_compare_exchange_n(word, expected, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

// Orders a store before a later load, but only against a thread that calls weft__heavy_barrier.
#define WEFT__LIGHT_BARRIER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#endif

#define WEFT__SUB(word, value) WEFT__ADD(word, -(__typeof__(*(word)))(value))

#endif
