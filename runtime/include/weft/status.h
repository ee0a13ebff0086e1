// Errors. Tasks and calls return a weft_status: WEFT_OK, or a pointer to an error that never
// changes and is never freed. So `if (status)` tests for failure, and any thread may keep one.
#ifndef WEFT_STATUS_H_
#define WEFT_STATUS_H_

#include <stddef.h>

#ifdef __cplusplus
#define WEFT__BEGIN extern "C" {
#define WEFT__END }
#define WEFT_OK nullptr
#else
#define WEFT__BEGIN
#define WEFT__END
#define WEFT_OK ((weft_status)0)
#endif

// Marks a call whose status must be looked at.
#define WEFT_MUST_CHECK __attribute__((warn_unused_result))

WEFT__BEGIN

typedef enum weft_code {
  WEFT_SUCCESS,
  WEFT_FAILED,       // a task's own failure
  WEFT_INVALID,      // a bad argument, or a call that is not allowed here
  WEFT_NO_MEMORY,    // memory, address space or threads ran out
  WEFT_CANCELLED,    // the scope, submission or runtime was cancelled
  WEFT_TIMED_OUT,    // a timeout passed
  WEFT_BUSY,         // a WEFT_NO_WAIT call would have had to wait
  WEFT_FULL,         // a stated limit was reached
  WEFT_CLOSED,       // the runtime, pool or channel takes no more
  WEFT_UNAVAILABLE,  // no such driver, device or feature
  WEFT_DEVICE,       // a device reported `native`
  WEFT_LIBRARY,      // another library reported `native`
} weft_code;

typedef struct weft_error {
  weft_code code;
  int native;  // the code of the library or system call that failed, or 0
  const char *message;
} weft_error;

typedef const weft_error *weft_status;

// Makes an error, with a message formatted as by printf and cut at 511 bytes. Equal errors share
// one record. A `static const weft_error` of your own is a status too. Any thread.
//
// Records are never freed, so past 65,536 of them each format has an allowance for each code: 32
// more messages in full, then 256 with only their %s filled in, and then the format's own text.
// `code` and `native` are always kept, at about 50 bytes for each new value of `native`.
__attribute__((format(printf, 3, 4), returns_nonnull, cold)) weft_status
weft_fail(weft_code code, int native, const char *format, ...);

static inline weft_code weft_status_code(weft_status status) {
  return status ? status->code : WEFT_SUCCESS;
}

static inline const char *weft_status_message(weft_status status) {
  return status ? status->message : "ok";
}

// Returns from the calling function if `call` fails.
#define WEFT_TRY(call)                                                   \
  do {                                                                   \
    weft_status weft__tried = (call);                                    \
    if (__builtin_expect(weft__tried != WEFT_OK, 0)) return weft__tried; \
  } while (0)

// The status of a C++ body whose exception waits to be thrown again. It is in the library, so that
// it has one address however its users are linked.
extern const weft_error weft__threw;

// Makes tasks carry the exceptions of the C++ runtime whose __cxa_get_globals this is.
void weft__add_cxx_runtime(void *(*get_globals)(void));

// Weft cannot see a C++ runtime that is loaded after it, or that is private to a library, so each
// C++ file announces its own. The references are weak, since a file may be linked with neither.
#if defined(__cpp_exceptions) && !defined(__CUDA_ARCH__)
static void *weft__weak_globals() __attribute__((weakref("__cxa_get_globals")));
static void weft__weak_add(void *(*)()) __attribute__((weakref("weft__add_cxx_runtime")));

__attribute__((constructor(101))) static void weft__announce_cxx_runtime() {
  if (weft__weak_add) weft__weak_add(weft__weak_globals);
}
#endif

WEFT__END

#endif
