// What libc, the C++ runtime and the processor keep for each thread, but belongs to the code on the
// stack.
#ifndef WEFT_RUNTIME_BASE_LOCALS_H_
#define WEFT_RUNTIME_BASE_LOCALS_H_

#include "runtime/base/exceptions.h"
#include "runtime/base/modes.h"

struct weft__locals {
  struct weft__exceptions exceptions;
  int error_number;
  uint32_t modes;
  uint32_t plain_modes;
};

// Leaves the thread with no exception in flight, and in `plain_modes`.
static inline void weft__locals_take(struct weft__locals *locals, uint32_t plain_modes) {
  locals->error_number = errno;
  locals->modes = weft__set_modes(plain_modes);
  locals->plain_modes = plain_modes;
  weft__exceptions_take(&locals->exceptions);
}

// Undoes that, on any thread that is in that state.
static inline void weft__locals_put(const struct weft__locals *locals) {
  weft__exceptions_put(&locals->exceptions);
  if (locals->modes != locals->plain_modes) weft__write_modes(locals->modes);
  errno = locals->error_number;
}

#endif
