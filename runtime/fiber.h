// A fiber is a stack that a thread can leave and any thread can go on with.
#ifndef WEFT_RUNTIME_FIBER_H_
#define WEFT_RUNTIME_FIBER_H_

#include <weft/types.h>

#include "runtime/exceptions.h"

WEFT__BEGIN

// Wide enough that a frame with a large array does not step over it.
enum { WEFT__GUARD_SIZE = 64 << 10 };

// A zeroed one can stand for a thread's own stack, from the first switch away from it.
struct weft__fiber {
  void *saved;                   // the stack pointer, while no thread is on it
  char *bottom;                  // the lowest usable byte; the guard lies below
  size_t size;                   // of the usable part
  void *sanitizer;               // ASan's fake stack or TSan's fiber
  struct weft__fiber *previous;  // for ASan: the fiber that last switched to this one
};

// Maps a stack, and returns `header` zeroed bytes at its top, in which the fiber is at `offset`.
// The first switch to it calls `body`, which calls weft__fiber_begin and never returns. NULL if
// there is no memory.
void *weft__fiber_create(size_t size, size_t header, size_t offset,
                         void (*body)(struct weft__fiber *fiber));
void weft__fiber_begin(struct weft__fiber *fiber);

// Returns false, and leaves the fiber usable, if the process is at its limit of mappings.
bool weft__fiber_destroy(struct weft__fiber *fiber);

// Returns when some thread switches back to `from`.
void weft__fiber_switch(struct weft__fiber *from, struct weft__fiber *to);

// What libc and the C++ runtime keep for each thread but belongs to the code on the stack.
struct weft__locals {
  struct weft__exceptions exceptions;
  int error_number;
};

// Take leaves the thread with no exception in flight; put undoes it, on any thread.
void weft__locals_take(struct weft__locals *locals);
void weft__locals_put(const struct weft__locals *locals);

WEFT__END

#endif
