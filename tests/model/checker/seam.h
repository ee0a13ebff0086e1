// Included first in every source that runs in the model. It supplies the runtime's atomics, and
// stands in for libc wherever libc would block, tell the time or allocate.
#if !defined(WEFT_TESTS_MODEL_CHECKER_SEAM_H_) && !defined(__ASSEMBLER__)
#define WEFT_TESTS_MODEL_CHECKER_SEAM_H_

#include "tests/model/checker/model.h"

#define WEFT__ATOMIC_SEAM "tests/model/checker/seam.h"
// Lines tidy at every chance, takers join them at once, and three tokens need a stack.
#define WEFT__CLUTTER 0
#define WEFT__LINGER 0
#define WEFT__MAX_SET 2
// Fibers and groups are small, and every fork but the outermost takes the fast path.
#define WEFT__FIRST_SLOTS 12
#define WEFT__CHECKED_LEVELS 1
#define WEFT__MIN_EXTRA_WORKERS 0

#define MODEL_TYPE(word) __typeof__(__atomic_load_n(word, __ATOMIC_RELAXED))
#define MODEL_ATOMIC(kind, text, order, word, value, expected)                     \
  __extension__({                                                                  \
    (MODEL_TYPE(word)) model_atomic((struct model_operation){                      \
        MODEL_##kind, __ATOMIC_##order, __func__, #kind " " text, (void *)(word),  \
        sizeof(MODEL_TYPE(word)), (uint64_t)(MODEL_TYPE(word))(value), expected}); \
  })

#define WEFT__LOAD(word, order) MODEL_ATOMIC(LOAD, #word, order, word, 0, NULL)
#define WEFT__STORE(word, value, order) (void)MODEL_ATOMIC(STORE, #word, order, word, value, NULL)
#define WEFT__SWAP(word, value) MODEL_ATOMIC(SWAP, #word, SEQ_CST, word, value, NULL)
#define WEFT__ADD(word, value) MODEL_ATOMIC(ADD, #word, SEQ_CST, word, value, NULL)
#define WEFT__OR(word, value) MODEL_ATOMIC(OR, #word, SEQ_CST, word, value, NULL)
#define WEFT__AND(word, value) MODEL_ATOMIC(AND, #word, SEQ_CST, word, value, NULL)
#define WEFT__CAS(word, expected, value) \
  __extension__({ MODEL_ATOMIC(CAS, #word, SEQ_CST, word, value, expected) != 0; })
#define WEFT__LIGHT_BARRIER() __asm__ volatile("" ::: "memory")

// The model swaps this section's contents when it switches threads.
#define _Thread_local __attribute__((section("model_locals")))
#define __errno_location model_errno

#define aligned_alloc model_aligned_alloc
#define calloc model_calloc
#define free model_free
#define malloc model_malloc
#define memcpy __tsan_memcpy
#define realloc model_realloc
#define strdup model_strdup

#define madvise(address, length, advice) model_ignore()
#define mmap(address, length, ...) model_map(length)
#define munmap model_unmap

#define __builtin_ia32_pause model_yield
#define clock_gettime(clock, time) model_clock(time)
#define sched_yield model_yield
#define syscall model_syscall

// What is done once for a process, such as installing signal handlers, is left out.
#define pthread_once(once, function) ((void)(once), (void)(function))
#define sigaltstack model_sigaltstack

#define pthread_cond_broadcast model_broadcast
#define pthread_cond_signal model_broadcast
#define pthread_cond_wait model_cond_wait
#define pthread_create(thread, attributes, main, arg) model_spawn(thread, main, arg)
#define pthread_join(thread, result) model_join(thread)
#define pthread_mutex_lock model_lock
#define pthread_mutex_unlock model_unlock
#define pthread_setname_np(thread, name) ((void)(name), model_ignore())
#define pthread_tryjoin_np(thread, result) model_try_join(thread)

#endif
