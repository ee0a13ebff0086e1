#include "runtime/fiber.h"

#include <sys/mman.h>

#include "runtime/sanitizers.h"
#include "runtime/system.h"

// Linux 6.13. Unlike mprotect, it does not split the mapping, of which a process gets 65,530.
#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

// Stacks start at different offsets into their top page, or all would share a few cache sets.
enum { COLOURS = 16 };

// What weft__switch_stacks pops.
struct first_frame {
  void (*body)(struct weft__fiber *fiber);
  struct weft__fiber *argument;
#if defined(__x86_64__)
  void *other_registers[4];
#else
  void *other_registers[17];
#endif
  void (*return_address)(void);
};

void weft__switch_stacks(void **save, void *load);
void weft__fiber_entry(void);

static char *map_stack(size_t size) {
  size_t length = WEFT__GUARD_SIZE + size;
  char *guard = mmap(NULL, length, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (guard == MAP_FAILED) return NULL;
  madvise(guard, length, MADV_NOHUGEPAGE);
  if (madvise(guard, WEFT__GUARD_SIZE, MADV_GUARD_INSTALL) == 0 ||
      mprotect(guard, WEFT__GUARD_SIZE, PROT_NONE) == 0) {
    return guard + WEFT__GUARD_SIZE;
  }
  munmap(guard, length);
  return NULL;
}

void *weft__fiber_create(size_t size, size_t header, size_t offset,
                         void (*body)(struct weft__fiber *fiber)) {
  static unsigned created;
  int saved = errno;
  char *bottom = map_stack(size);
  errno = saved;
  if (!bottom) return NULL;

  size_t lines = (header + WEFT__LINE - 1) / WEFT__LINE + WEFT__ADD(&created, 1) % COLOURS;
  char *top = bottom + size - lines * WEFT__LINE;
  struct weft__fiber *fiber = (void *)(top + offset);
  struct first_frame *frame = (struct first_frame *)(void *)top - 1;
  *frame = (struct first_frame){body, fiber, .return_address = weft__fiber_entry};
  *fiber = (struct weft__fiber){.saved = frame, .bottom = bottom, .size = size};
  WEFT__WITH_TSAN(fiber->sanitizer = __tsan_create_fiber(0));
  return top;
}

// ASan frees a fake stack only when its fiber leaves for good, so this acts that out.
static void forget(const struct weft__fiber *fiber) {
  (void)fiber;
  WEFT__WITH_TSAN(__tsan_destroy_fiber(fiber->sanitizer));
  WEFT__WITH_ASAN({
    static _Thread_local struct {
      void *fake;
      const void *bottom;
      size_t size;
    } own;
    void *fake = fiber->sanitizer;
    __sanitizer_start_switch_fiber(&own.fake, fiber->bottom, fiber->size);
    __sanitizer_finish_switch_fiber(fake, &own.bottom, &own.size);
    __sanitizer_start_switch_fiber(NULL, own.bottom, own.size);
    __sanitizer_finish_switch_fiber(own.fake, NULL, NULL);
  })
}

bool weft__fiber_destroy(struct weft__fiber *fiber) {
  struct weft__fiber copy = *fiber;
  WEFT__WITH_ASAN(__asan_unpoison_memory_region(copy.bottom, copy.size));
  if (munmap(copy.bottom - WEFT__GUARD_SIZE, WEFT__GUARD_SIZE + copy.size) != 0) return false;
  forget(&copy);
  return true;
}

void weft__fiber_begin(struct weft__fiber *fiber) {
  (void)fiber;
  WEFT__WITH_ASAN({
    // This is how the bounds of a thread's own stack become known.
    struct weft__fiber *left = fiber->previous;
    __sanitizer_finish_switch_fiber(fiber->sanitizer, (const void **)&left->bottom, &left->size);
  })
}

void weft__fiber_switch(struct weft__fiber *from, struct weft__fiber *to) {
  WEFT__WITH_ASAN({
    to->previous = from;
    __sanitizer_start_switch_fiber(&from->sanitizer, to->bottom, to->size);
  })
  void *load = to->saved;
  WEFT__WITH_TSAN({
    from->sanitizer = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to->sanitizer, 0);
  })
  weft__switch_stacks(&from->saved, load);
  weft__fiber_begin(from);
}

void weft__locals_take(struct weft__locals *locals) {
  locals->error_number = errno;
  weft__exceptions_take(&locals->exceptions);
}

void weft__locals_put(const struct weft__locals *locals) {
  weft__exceptions_put(&locals->exceptions);
  errno = locals->error_number;
}
