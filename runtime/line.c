#include "runtime/line.h"

#include <stdlib.h>

// A cell's state. It is freed once both the line and the waiter have let go of it.
enum { DECIDED = 1, UNLINKED = 2, LEFT = 4 };

// How many decided cells are worth the atomic that tidying costs.
#ifndef WEFT__CLUTTER
#define WEFT__CLUTTER 4
#endif

static struct weft__cell *follow(struct weft__cell *const *link) {
  return WEFT__LOAD(link, ACQUIRE);  // pairs with whatever linked the cell
}

bool weft__cell_is_decided(const struct weft__cell *cell) {
  return WEFT__LOAD(&cell->state, RELAXED) & DECIDED;
}

bool weft__cell_win(struct weft__cell *cell) {
  uint32_t undecided = 0;
  return WEFT__CAS(&cell->state, &undecided, DECIDED);
}

static void let_go(struct weft__cell *cell, uint32_t share) {
  const uint32_t other = (UNLINKED | LEFT) ^ share;
  // The load pairs with the other side's update.
  if (WEFT__LOAD(&cell->state, ACQUIRE) & other || WEFT__OR(&cell->state, share) & other)
    weft__epoch_retire(&cell->retired);
}

void weft__cell_leave(struct weft__cell *cell) {
  let_go(cell, LEFT);
}

struct weft__cell *weft__line_join(struct weft__line *line, struct weft__waiter *waiter) {
  struct weft__cell *cell = malloc(sizeof *cell);
  if (!cell) return NULL;
  *cell = (struct weft__cell){.waiter = waiter};
  for (;;) {
    struct weft__cell *last = follow(&line->last), *next = NULL;
    bool linked = WEFT__CAS(last ? &last->next : &line->first, &next, cell);
    WEFT__CAS(&line->last, &last, linked ? cell : next);
    if (linked) return cell;
  }
}

// Unlinks decided cells: the leading ones, or all of them. It stops short of `last`, so `last` is
// always linked, and an unlinked cell still leads a reader back to the line.
static void tidy(struct weft__line *line, bool all) {
  if (WEFT__LOAD(&line->tidying, RELAXED) || WEFT__SWAP(&line->tidying, 1)) return;
  if (all) WEFT__STORE(&line->withdrawn, 0, RELAXED);
  struct weft__cell *last = follow(&line->last), **link = &line->first;
  uint32_t kept = 0;
  for (struct weft__cell *cell; last && (cell = follow(link)) != last;) {
    if (weft__cell_is_decided(cell)) {
      WEFT__STORE(link, follow(&cell->next), RELEASE);  // pairs with follow
      let_go(cell, UNLINKED);
    } else {
      if (!all) break;
      link = &cell->next;
      kept++;
    }
  }
  if (all) WEFT__STORE(&line->kept, kept, RELAXED);
  WEFT__STORE(&line->tidying, 0, RELEASE);  // pairs with the next tidier's swap
}

struct weft__cell *weft__line_front(struct weft__line *line) {
  struct weft__cell *cell = follow(&line->first);
  unsigned passed = 0;
  for (; cell && weft__cell_is_decided(cell); passed++) cell = follow(&cell->next);
  if (passed > WEFT__CLUTTER) tidy(line, false);
  return cell;
}

// A sweep visits every cell, so it waits for withdrawals in proportion to the line's length.
bool weft__line_withdraw(struct weft__line *line, struct weft__cell *cell) {
  if (!weft__cell_win(cell)) return false;
  if (WEFT__ADD(&line->withdrawn, 1) >= WEFT__LOAD(&line->kept, RELAXED) / 2 + WEFT__CLUTTER)
    tidy(line, true);
  return true;
}

void weft__line_destroy(struct weft__line *line) {
  for (struct weft__cell *cell = follow(&line->first), *next; cell; cell = next) {
    next = follow(&cell->next);
    let_go(cell, UNLINKED);
  }
}
