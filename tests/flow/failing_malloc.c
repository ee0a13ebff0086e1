#include "tests/flow/failing_malloc.h"

#include <stdatomic.h>
#include <stddef.h>

void *__real_malloc(size_t size);
void *__wrap_malloc(size_t size);

static atomic_long countdown;

long fail_malloc(long nth) {
  return atomic_exchange_explicit(&countdown, nth, memory_order_relaxed);
}

void *__wrap_malloc(size_t size) {
  if (atomic_fetch_sub_explicit(&countdown, 1, memory_order_relaxed) == 1) return NULL;
  return __real_malloc(size);
}
