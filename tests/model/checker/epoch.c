// In place of runtime/base/epoch.c, whose atomics are inside Concurrency Kit. It frees each block
// at the first moment that epoch.h allows, which is the hardest case for the callers.
#include "runtime/base/epoch.h"

#include "tests/model/checker/run.h"

enum { MAX_RETIRED = 64 };

static unsigned open_sections;  // a bit for each thread
static struct clock retirements, exits;
static struct retired {
  void *block;
  unsigned awaits;
} retired[MAX_RETIRED];
static int retired_count;

void epoch_reset(void) {
  open_sections = 0;
  retirements = exits = (struct clock){0};
  retired_count = 0;
}

// The free comes after every exit and retirement, but the thread that does it learns nothing.
static void free_unawaited(void) {
  struct clock *clock = &run.clocks[run.thread], own = *clock;
  acquire(&retirements);
  acquire(&exits);
  for (int i = retired_count; i--;) {
    retired[i].awaits &= open_sections;
    if (retired[i].awaits) continue;
    model_free(retired[i].block);
    retired[i] = retired[--retired_count];
  }
  *clock = own;
}

struct weft__epoch_reader *weft__epoch_enter(void) {
  MODEL_CHECK(!(open_sections >> run.thread & 1));
  open_sections |= 1U << run.thread;
  acquire(&retirements);
  return NULL;
}

void weft__epoch_exit(struct weft__epoch_reader *reader) {
  (void)reader;
  open_sections &= ~(1U << run.thread);
  release(&exits);
  free_unawaited();
}

void weft__epoch_retire(struct weft__retired *block) {
  MODEL_CHECK(retired_count < MAX_RETIRED);
  retired[retired_count++] = (struct retired){block, open_sections};
  release(&retirements);
  free_unawaited();
}

void weft__epoch_flush(void) {}
