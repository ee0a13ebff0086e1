#include "runtime/base/exceptions.h"

#include "runtime/base/loader.h"
#include "runtime/base/system.h"

enum { MAX_RUNTIMES = 1024 };

// How the Itanium C++ ABI's record for a thread begins.
struct record {
  void *caught;
  unsigned uncaught;
};

typedef void *get_record(void);

const weft_error weft__threw = {WEFT_FAILED, 0, "a task threw a C++ exception"};

// Each C++ runtime's __cxa_get_globals, and then NULL. It only grows.
static get_record *runtimes[MAX_RUNTIMES + 1];

void weft__add_cxx_runtime(get_record *get) {
  if (!get) return;
  for (unsigned i = 0; i < MAX_RUNTIMES; i++) {
    get_record *listed = WEFT__LOAD(&runtimes[i], RELAXED);
    if (!listed) {
      weft__keep_loaded((uintptr_t)get);
      if (WEFT__CAS(&runtimes[i], &listed, get)) return;
    }
    if (listed == get) return;
  }
  weft__die("the process has more than %d copies of the C++ runtime", MAX_RUNTIMES);
}

// The one that was there when Weft was loaded, for C++ code that includes none of Weft's headers.
get_record __cxa_get_globals __attribute__((weak));

__attribute__((constructor(101))) static void add_first_runtime(void) {
  weft__add_cxx_runtime(__cxa_get_globals);
}

unsigned weft__exceptions_uncaught(void) {
  unsigned count = 0;
  get_record *get;
  // Pairs with weft__add_cxx_runtime.
  for (unsigned i = 0; (get = WEFT__LOAD(&runtimes[i], ACQUIRE)); i++) {
    count += ((const struct record *)get())->uncaught;
  }
  return count;
}

// Out of line, so that a program with no C++ saves no registers for it.
__attribute__((noinline)) static void take_each(struct weft__exceptions *exceptions) {
  get_record *get;
  // Pairs with weft__add_cxx_runtime.
  for (unsigned i = 0; (get = WEFT__LOAD(&runtimes[i], ACQUIRE)); i++) {
    struct record *record = get();
    if (!record->caught && !record->uncaught) continue;
    if (exceptions->count == WEFT__MAX_THROWING) {
      weft__die("a task waits with exceptions of more than %d copies of the C++ runtime",
                WEFT__MAX_THROWING);
    }
    exceptions->taken[exceptions->count++] =
        (struct weft__taken_exceptions){record->caught, record->uncaught, i};
    record->caught = NULL;
    record->uncaught = 0;
  }
}

void weft__exceptions_take(struct weft__exceptions *exceptions) {
  exceptions->count = 0;
  if (WEFT__LOAD(&runtimes[0], RELAXED)) take_each(exceptions);
}

void weft__exceptions_put_each(const struct weft__exceptions *exceptions) {
  for (unsigned i = 0; i < exceptions->count; i++) {
    const struct weft__taken_exceptions *taken = &exceptions->taken[i];
    struct record *record = WEFT__LOAD(&runtimes[taken->runtime], RELAXED)();
    record->caught = taken->caught;
    record->uncaught = taken->uncaught;
  }
}
