// A C++ runtime keeps, for each thread, the exceptions that are being thrown or handled. They
// belong to the code on the stack, so a task takes them along. A process may have several C++
// runtimes, and gain one at any time: <weft/status.h> announces each.
#ifndef WEFT_RUNTIME_BASE_EXCEPTIONS_H_
#define WEFT_RUNTIME_BASE_EXCEPTIONS_H_

#include <weft/types.h>

WEFT__BEGIN

// How many C++ runtimes one stack may have exceptions of at once.
enum { WEFT__MAX_THROWING = 4 };

struct weft__exceptions {
  unsigned count;
  struct weft__taken_exceptions {
    void *caught;
    unsigned uncaught;
    unsigned runtime;  // an index
  } taken[WEFT__MAX_THROWING];
};

// How many exceptions are unwinding the caller's stack.
unsigned weft__exceptions_uncaught(void);

// Take leaves the thread with no exception. Put undoes it, on any thread that has none.
void weft__exceptions_take(struct weft__exceptions *exceptions);
__attribute__((cold)) void weft__exceptions_put_each(const struct weft__exceptions *exceptions);

static inline void weft__exceptions_put(const struct weft__exceptions *exceptions) {
  if (exceptions->count) weft__exceptions_put_each(exceptions);
}

WEFT__END

#endif
