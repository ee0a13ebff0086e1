// Finds data races and uses of freed memory. The code under test is compiled for ThreadSanitizer,
// so it reports each plain access, and this file takes the place of that tool's library.
#include "tests/model/checker/run.h"

enum { WORD = 8, RECORDS = 6, TABLE_BITS = 13 };

static struct shadow {
  uintptr_t word;
  uint32_t run;
  unsigned count;
  struct record {
    uint16_t time;
    uint8_t thread;
    uint8_t access;
    uint8_t bytes;
  } records[RECORDS];
} shadows[1 << TABLE_BITS];

static struct shadow *find(uintptr_t word) {
  uint32_t index = hash(word, TABLE_BITS);
  for (int probes = 0; shadows[index].run == run.number && shadows[index].word != word; probes++) {
    if (probes >> TABLE_BITS) model_fail("too much memory is in use");
    index = (index + 1) % (1 << TABLE_BITS);
  }
  return &shadows[index];
}

// Whether anything that would race with `old` races with `record` too.
static bool covers(struct record record, struct record old) {
  return !(old.bytes & ~record.bytes) && !(old.access & ~record.access & WRITE) &&
         !(record.access & ~old.access & ATOMIC);
}

static void add(struct shadow *shadow, uint8_t bytes, unsigned access) {
  const struct clock *clock = &run.clocks[run.thread];
  struct record record = {clock->of[run.thread], (uint8_t)run.thread, (uint8_t)access, bytes};
  unsigned kept = 0;
  for (unsigned i = 0; i < shadow->count; i++) {
    struct record old = shadow->records[i];
    bool ordered = old.time <= clock->of[old.thread];
    if (!ordered && old.bytes & bytes && (old.access | access) & WRITE &&
        !(old.access & access & ATOMIC))
      model_fail("data race at %p: a %s here, and a %s in thread %d", (void *)(shadow->word * WORD),
                 access & WRITE ? "write" : "read", old.access & WRITE ? "write" : "read",
                 old.thread);
    if (!ordered || !covers(record, old)) shadow->records[kept++] = old;
  }
  shadow->count = kept < RECORDS ? kept + 1 : RECORDS;
  shadow->records[shadow->count - 1] = record;
}

void check_access(const void *address, size_t size, unsigned access) {
  if (!run.observing || size == 0 || is_thread_local(address)) return;
  if (is_freed(address)) model_fail("use of freed memory at %p", address);
  for (uintptr_t at = (uintptr_t)address, end = at + size; at < end; at = (at / WORD + 1) * WORD) {
    struct shadow *shadow = find(at / WORD);
    if (shadow->run != run.number) *shadow = (struct shadow){.word = at / WORD, .run = run.number};
    unsigned bytes = end - at < WORD ? (1U << (end - at)) - 1 : UINT8_MAX;
    add(shadow, (uint8_t)(bytes << at % WORD), access);
  }
}

void check_free(const void *block, size_t size) {
  for (uintptr_t at = (uintptr_t)block; at < (uintptr_t)block + size; at += WORD) {
    struct shadow *shadow = find(at / WORD);
    if (shadow->run == run.number) add(shadow, UINT8_MAX, WRITE);
  }
}

// They are weak so that a build with the real library still links, though it cannot run this.
#define HOOK(type, name, ...)      \
  type __tsan_##name(__VA_ARGS__); \
  __attribute__((weak)) type __tsan_##name(__VA_ARGS__)
#define ACCESS(name, size, access)        \
  HOOK(void, name, const void *address) { \
    check_access(address, size, access);  \
  }
#define ACCESSES(size)                     \
  ACCESS(read##size, size, READ)           \
  ACCESS(write##size, size, WRITE)         \
  ACCESS(unaligned_read##size, size, READ) \
  ACCESS(unaligned_write##size, size, WRITE)
#define IGNORED(name)        \
  HOOK(void *, name, void) { \
    return NULL;             \
  }

ACCESSES(1)
ACCESSES(2)
ACCESSES(4)
ACCESSES(8)
ACCESSES(16)

IGNORED(init)
IGNORED(func_entry)
IGNORED(func_exit)
IGNORED(create_fiber)
IGNORED(destroy_fiber)
IGNORED(get_current_fiber)
IGNORED(switch_to_fiber)

HOOK(void, read_range, const void *address, size_t size) {
  check_access(address, size, READ);
}

HOOK(void, write_range, const void *address, size_t size) {
  check_access(address, size, WRITE);
}

HOOK(void *, memmove, void *to, const void *from, size_t size) {
  check_access(from, size, READ);
  check_access(to, size, WRITE);
  return memmove(to, from, size);
}

__attribute__((weak)) void *__tsan_memcpy(void *to, const void *from, size_t size) {
  return __tsan_memmove(to, from, size);
}

HOOK(void *, memset, void *to, int byte, size_t size) {
  check_access(to, size, WRITE);
  return memset(to, byte, size);
}
