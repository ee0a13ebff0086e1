#include "runtime/base/stack.h"

#include <sys/mman.h>

#include "runtime/base/sanitizers.h"
#include "runtime/base/system.h"

// Linux 6.13. Unlike mprotect, it does not split the mapping, of which a process gets 65,530.
#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

// Stacks start at different offsets into their top page, or all would share a few cache sets.
// The start of the header shares that page, so a shallow task touches no other.
enum { COLOURS = 8, HEADER_IN_TOP_PAGE = 1024 };

#if defined(__x86_64__)
enum { MAX_PAGE = 4 << 10 };
#else
enum { MAX_PAGE = 64 << 10 };
#endif

// What weft__switch_stacks pops.
struct first_frame {
  void (*body)(struct weft__stack *stack);
  struct weft__stack *argument;
#if defined(__x86_64__)
  void *other_registers[4];
#else
  void *other_registers[17];
#endif
  void (*return_address)(void);
};

void weft__switch_stacks(void **save, void *load);
void weft__stack_entry(void);

char *weft__map_guarded(size_t size) {
  int saved = errno;
  size_t length = WEFT__GUARD_SIZE + size;
  char *guard = mmap(NULL, length, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  char *memory = guard == MAP_FAILED ? NULL : guard + WEFT__GUARD_SIZE;
  if (memory) madvise(guard, length, MADV_NOHUGEPAGE);
  if (memory && madvise(guard, WEFT__GUARD_SIZE, MADV_GUARD_INSTALL) != 0 &&
      mprotect(guard, WEFT__GUARD_SIZE, PROT_NONE) != 0) {
    munmap(guard, length);
    memory = NULL;
  }
  errno = saved;
  return memory;
}

bool weft__unmap_guarded(char *memory, size_t size) {
  return munmap(memory - WEFT__GUARD_SIZE, WEFT__GUARD_SIZE + size) == 0;
}

void *weft__stack_create(size_t size, size_t header, size_t offset,
                         void (*body)(struct weft__stack *stack)) {
  static unsigned created;
  size_t mapped = size + (header + MAX_PAGE - 1) / MAX_PAGE * MAX_PAGE;
  char *bottom = weft__map_guarded(mapped);
  if (!bottom) return NULL;

  const size_t colour = WEFT__ADD(&created, 1) % COLOURS;
  char *top = bottom + size - HEADER_IN_TOP_PAGE - colour * WEFT__LINE;
  struct weft__stack *stack = (void *)(top + offset);
  struct first_frame *frame = (struct first_frame *)(void *)top - 1;
  *frame = (struct first_frame){body, stack, .return_address = weft__stack_entry};
  *stack = (struct weft__stack){.saved = frame, .bottom = bottom, .size = size, .mapped = mapped};
  WEFT__WITH_TSAN(stack->sanitizer = __tsan_create_fiber(0));
  return top;
}

// ASan frees a fake stack only when its fiber leaves for good, so this acts that out.
static void forget(const struct weft__stack *stack) {
  (void)stack;
  WEFT__WITH_TSAN(__tsan_destroy_fiber(stack->sanitizer));
  WEFT__WITH_ASAN({
    static _Thread_local struct {
      void *fake;
      const void *bottom;
      size_t size;
    } own;
    void *fake = stack->sanitizer;
    __sanitizer_start_switch_fiber(&own.fake, stack->bottom, stack->size);
    __sanitizer_finish_switch_fiber(fake, &own.bottom, &own.size);
    __sanitizer_start_switch_fiber(NULL, own.bottom, own.size);
    __sanitizer_finish_switch_fiber(own.fake, NULL, NULL);
  })
}

bool weft__stack_destroy(struct weft__stack *stack) {
  struct weft__stack copy = *stack;
  WEFT__WITH_ASAN(__asan_unpoison_memory_region(copy.bottom, copy.size));
  if (!weft__unmap_guarded(copy.bottom, copy.mapped)) return false;
  forget(&copy);
  return true;
}

void weft__stack_begin(struct weft__stack *stack) {
  (void)stack;
  WEFT__WITH_ASAN({
    // This is how the bounds of a thread's own stack become known.
    struct weft__stack *left = stack->previous;
    __sanitizer_finish_switch_fiber(stack->sanitizer, (const void **)&left->bottom, &left->size);
  })
}

void weft__stack_switch(struct weft__stack *from, struct weft__stack *to) {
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
  weft__stack_begin(from);
}
