// A stack that a thread can leave and any thread can go on with.
#ifndef WEFT_RUNTIME_BASE_STACK_H_
#define WEFT_RUNTIME_BASE_STACK_H_

#include <weft/types.h>

WEFT__BEGIN

// As wide as the gap that Linux leaves under the main thread's stack. A larger frame steps over it
// unless it was compiled with -fstack-clash-protection.
enum { WEFT__GUARD_SIZE = 1 << 20 };

// A zeroed one can stand for a thread's own stack, from the first switch away from it.
struct weft__stack {
  void *saved;                   // the stack pointer, while no thread is on it
  char *bottom;                  // the lowest usable byte; the guard lies below
  size_t size;                   // of the usable part
  size_t mapped;                 // from `bottom` on, the header included
  void *sanitizer;               // ASan's fake stack or TSan's fiber
  struct weft__stack *previous;  // for ASan: the stack that last switched to this one
};

// Zeroed memory that is committed as it is touched, above a guard. NULL if there is none.
char *weft__map_guarded(size_t size);
// Returns false, having done nothing, if the process is at its limit of mappings.
bool weft__unmap_guarded(char *memory, size_t size);

// Maps a stack, and returns `header` zeroed bytes above it, in which its record is at `offset`. The
// first switch to it calls `body`, which calls weft__stack_begin and never returns. NULL if there
// is no memory.
void *weft__stack_create(size_t size, size_t header, size_t offset,
                         void (*body)(struct weft__stack *stack));
void weft__stack_begin(struct weft__stack *stack);

// Fails as weft__unmap_guarded does.
bool weft__stack_destroy(struct weft__stack *stack);

// Returns when some thread switches back to `from`.
void weft__stack_switch(struct weft__stack *from, struct weft__stack *to);

WEFT__END

#endif
