// Memory and stacks. Nothing is used twice in one run, so every late access can be caught.
#include <stdalign.h>

#include "tests/model/checker/run.h"

enum { GRAIN = 16, ARENA = 1 << 20, MAX_STACKS = 32, GARBAGE = 0xa5, PAGE = 4096 };
enum { HEADER = 3 * PAGE };

static alignas(PAGE) char arena[ARENA];
static uint32_t sizes[ARENA / GRAIN];  // of the block that starts at each grain
static bool freed[ARENA / GRAIN];
static size_t used;
static int blocks;

static struct stack {
  char *start;
  size_t length;
} stacks[MAX_STACKS];
static int stacks_used;
static struct stack unmapped[MAX_STACKS];
static int unmapped_count;

void heap_reset(void) {
  memset(freed, false, used / GRAIN);
  used = 0;
  blocks = stacks_used = unmapped_count = 0;
}

void heap_check_empty(void) {
  if (blocks) model_fail("leak of %d blocks", blocks);
}

bool is_freed(const void *address) {
  for (int i = 0; i < unmapped_count; i++)
    if ((uintptr_t)address - (uintptr_t)unmapped[i].start < unmapped[i].length) return true;
  uintptr_t offset = (uintptr_t)address - (uintptr_t)arena;
  return offset < ARENA && freed[offset / GRAIN];
}

void *model_aligned_alloc(size_t alignment, size_t size) {
  size_t start = (used + alignment - 1) / alignment * alignment;
  size = (size + GRAIN - 1) / GRAIN * GRAIN;
  if (start + size > ARENA) model_fail("the model's heap is full");
  used = start + size;
  sizes[start / GRAIN] = (uint32_t)size;
  blocks++;
  return memset(arena + start, GARBAGE, size);
}

void *model_malloc(size_t size) {
  return model_aligned_alloc(GRAIN, size);
}

void *model_calloc(size_t count, size_t size) {
  return memset(model_malloc(count * size), 0, count * size);
}

void *model_realloc(void *block, size_t size) {
  void *moved = model_malloc(size);
  size_t old = block ? sizes[((char *)block - arena) / GRAIN] : 0;
  if (block) memcpy(moved, block, old < size ? old : size);
  model_free(block);
  return moved;
}

char *model_strdup(const char *text) {
  return memcpy(model_malloc(strlen(text) + 1), text, strlen(text) + 1);
}

void model_free(void *block) {
  if (!block) return;
  size_t offset = (uintptr_t)block - (uintptr_t)arena, grain = offset / GRAIN;
  if (offset >= used) model_fail("free of %p, which was not allocated", block);
  if (freed[grain]) model_fail("second free of %p", block);
  check_free(block, sizes[grain]);
  memset(&freed[grain], true, sizes[grain] / GRAIN);
  blocks--;
}

static char *map(size_t length) {
  char *start = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) model_fail("cannot map a stack");
  return start;
}

// Of a new stack, the runtime expects only the top pages to be zero.
void *model_map(size_t length) {
  if (!run.observing) return map(length);
  if (stacks_used == MAX_STACKS) model_fail("too many stacks");
  struct stack *stack = &stacks[stacks_used++];
  if (stack->length < length) *stack = (struct stack){map(length), length};
  memset(stack->start + length - HEADER, 0, HEADER);
  return stack->start;
}

int model_unmap(void *start, size_t length) {
  if (is_freed(start)) model_fail("second free of the stack at %p", start);
  unmapped[unmapped_count++] = (struct stack){start, length};
  return 0;
}
