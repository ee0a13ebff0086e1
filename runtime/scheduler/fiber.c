#include "runtime/scheduler/fiber.h"

#include <assert.h>

static_assert(sizeof(struct weft__slot) == WEFT__SLOT_SIZE, "inlined forks step by this much");

// No frame that forks is smaller, so the stack runs out before the slots do.
enum { MIN_FRAME = 16 };

static const uint32_t always = 1;

static size_t deep_count(const struct weft__fiber *fiber) {
  return fiber->stack.size / MIN_FRAME;
}

static void init_slot(struct weft__slot *slot, struct weft__fiber *fiber, uint32_t level) {
  slot->fiber = fiber;
  slot->level = level;
  slot->head.weft__fiber_signal = &fiber->signal;
  weft__slow_down(slot);
}

struct weft__fiber *weft__fiber_create(size_t stack_size, void (*body)(struct weft__stack *stack)) {
  struct weft__fiber *fiber =
      weft__stack_create(stack_size, sizeof *fiber, offsetof(struct weft__fiber, stack), body);
  if (!fiber) return NULL;
  fiber->extent = stack_size;
  fiber->checked = WEFT__CHECKED_LEVELS;
  fiber->work.kind = WEFT__RESUMED;
  fiber->waiter.work = &fiber->work;
  weft__claims_init(&fiber->claims);
  init_slot(&fiber->slots[0], fiber, 0);
  return fiber;
}

bool weft__fiber_destroy(struct weft__fiber *fiber) {
  char *deep = (char *)fiber->deep_slots;
  if (deep && !weft__unmap_guarded(deep, deep_count(fiber) * WEFT__SLOT_SIZE)) return false;
  fiber->deep_slots = NULL;
  return weft__stack_destroy(&fiber->stack);
}

uint32_t weft__level_in(const struct weft__fiber *fiber, const struct weft__slot *slot) {
  size_t index = ((uintptr_t)slot - (uintptr_t)fiber->slots) / WEFT__SLOT_SIZE;
  if (index < WEFT__FIRST_SLOTS) return (uint32_t)index;
  const struct weft__slot *deep = WEFT__LOAD(&fiber->deep_slots, RELAXED);
  index = ((uintptr_t)slot - (uintptr_t)deep) / WEFT__SLOT_SIZE;
  return deep && index < deep_count(fiber) ? (uint32_t)index + WEFT__FIRST_SLOTS : UINT32_MAX;
}

void weft__slow_down(struct weft__slot *slot) {
  WEFT__STORE(&slot->head.weft__signal, &always, RELAXED);
}

static void map_deep_slots(struct weft__fiber *fiber) {
  void *deep = weft__map_guarded(deep_count(fiber) * WEFT__SLOT_SIZE);
  if (!deep) weft__die("no memory or address space for forks nested %d deep", WEFT__FIRST_SLOTS);
  WEFT__STORE(&fiber->deep_slots, deep, RELEASE);  // pairs with weft__slot_at
}

struct weft__slot *weft__next_slot(struct weft__slot *slot) {
  struct weft__fiber *fiber = slot->fiber;
  const uint32_t level = slot->level + 1;
  if (level == WEFT__FIRST_SLOTS && !fiber->deep_slots) map_deep_slots(fiber);
  if (level == WEFT__FIRST_SLOTS + deep_count(fiber)) {
    weft__die("forks are nested %u deep; see weft_runtime_options.stack_size", level);
  }
  struct weft__slot *next = weft__slot_at(fiber, level);
  if (!next->fiber) init_slot(next, fiber, level);
  if (slot->level >= fiber->checked && next == slot + 1) {
    WEFT__STORE(&slot->head.weft__signal, &fiber->signal, RELAXED);
  }
  return next;
}

void weft__check_forks_up_to(const weft_task *task) {
  struct weft__fiber *fiber = weft__fiber_of(task);
  while (fiber->checked <= weft__slot_of(task)->level) {
    weft__slow_down(weft__slot_at(fiber, fiber->checked++));
  }
}

static bool is_free(struct weft__fiber *fiber, uint32_t level) {
  return !WEFT__LOAD(&weft__slot_at(fiber, level)->head.weft__job, RELAXED);
}

weft_task *weft__first_free_slot(struct weft__fiber *fiber) {
  uint32_t level = fiber->level_hint;
  while (level && is_free(fiber, level - 1)) level--;
  while (!is_free(fiber, level)) level++;
  fiber->level_hint = level;
  return &weft__slot_at(fiber, level)->head;
}
