#include "tests/injection/ledger.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

// Relaxed throughout, so that the ledger orders nothing that Weft does not.
#define ADD(counter, change) atomic_fetch_add_explicit(&(counter), change, memory_order_relaxed)
#define GET(counter) atomic_load_explicit(&(counter), memory_order_relaxed)

static atomic_long requests, refusals, blocks, block_bytes, mapped_bytes, threads;
static atomic_long refuse_begin, refuse_end;

struct ledger ledger_read(void) {
  return (struct ledger){GET(requests),    GET(refusals),     GET(blocks),
                         GET(block_bytes), GET(mapped_bytes), GET(threads)};
}

void ledger_refuse(long nth, long count) {
  refuse_end = 0;
  refuse_begin = requests + nth;
  refuse_end = refuse_begin + count;
}

static bool refused(void) {
  long request = ADD(requests, 1);
  if (request < GET(refuse_begin) || request >= GET(refuse_end)) return false;
  ADD(refusals, 1);
  errno = ENOMEM;
  return true;
}

static void *enter(void *block, long sign) {
  if (block) {
    ADD(blocks, sign);
    ADD(block_bytes, sign * (long)malloc_usable_size(block));
  }
  return block;
}

#define WRAP(result, name, ...)      \
  result __real_##name(__VA_ARGS__); \
  result __wrap_##name(__VA_ARGS__); \
  __attribute__((used)) result __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size) {
  return refused() ? NULL : enter(__real_malloc(size), 1);
}

WRAP(void *, calloc, size_t count, size_t size) {
  return refused() ? NULL : enter(__real_calloc(count, size), 1);
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
  return refused() ? NULL : enter(__real_aligned_alloc(alignment, size), 1);
}

WRAP(void *, realloc, void *block, size_t size) {
  if (refused()) return NULL;
  return enter(__real_realloc(enter(block, -1), size), 1);
}

WRAP(char *, strdup, const char *text) {
  return refused() ? NULL : enter(__real_strdup(text), 1);
}

WRAP(void, free, void *block) {
  __real_free(enter(block, -1));
}

WRAP(void *, mmap, void *address, size_t size, int protection, int flags, int fd, off_t offset) {
  if (refused()) return MAP_FAILED;
  void *mapping = __real_mmap(address, size, protection, flags, fd, offset);
  if (mapping != MAP_FAILED && !(flags & MAP_FIXED)) ADD(mapped_bytes, (long)size);
  return mapping;
}

WRAP(int, munmap, void *address, size_t size) {
  ADD(mapped_bytes, -(long)size);
  return __real_munmap(address, size);
}

WRAP(int, madvise, void *address, size_t size, int advice) {
  return refused() ? -1 : __real_madvise(address, size, advice);
}

WRAP(int, mprotect, void *address, size_t size, int protection) {
  return refused() ? -1 : __real_mprotect(address, size, protection);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*start)(void *), void *arg) {
  int error = refused() ? EAGAIN : __real_pthread_create(thread, attributes, start, arg);
  ADD(threads, !error);
  return error;
}

WRAP(int, pthread_join, pthread_t thread, void **result) {
  ADD(threads, -1);
  return __real_pthread_join(thread, result);
}

WRAP(int, pthread_tryjoin_np, pthread_t thread, void **result) {
  int error = __real_pthread_tryjoin_np(thread, result);
  ADD(threads, error ? 0 : -1);
  return error;
}
