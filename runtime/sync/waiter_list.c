#include "runtime/sync/waiter_list.h"

#include <stdlib.h>

// A cell's state. It is freed once both the list and the waiter have let go of it.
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

struct weft__cell *weft__waiter_list_join(struct weft__waiter_list *list,
                                          struct weft__waiter *waiter) {
  struct weft__cell *cell = malloc(sizeof *cell);
  if (!cell) return NULL;
  *cell = (struct weft__cell){.waiter = waiter};
  for (;;) {
    struct weft__cell *last = follow(&list->last), *next = NULL;
    bool linked = WEFT__CAS(last ? &last->next : &list->first, &next, cell);
    WEFT__CAS(&list->last, &last, linked ? cell : next);
    if (linked) return cell;
  }
}

// Unlinks decided cells: the leading ones, or all of them. It stops short of `last`, so `last` is
// always linked, and an unlinked cell still leads a reader back to the list.
static void tidy(struct weft__waiter_list *list, bool all) {
  if (WEFT__LOAD(&list->tidying, RELAXED) || WEFT__SWAP(&list->tidying, 1)) return;
  if (all) WEFT__STORE(&list->withdrawn, 0, RELAXED);
  struct weft__cell *last = follow(&list->last), **link = &list->first;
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
  if (all) WEFT__STORE(&list->kept, kept, RELAXED);
  WEFT__STORE(&list->tidying, 0, RELEASE);  // pairs with the next tidier's swap
}

struct weft__cell *weft__waiter_list_front(struct weft__waiter_list *list) {
  struct weft__cell *cell = follow(&list->first);
  unsigned passed = 0;
  for (; cell && weft__cell_is_decided(cell); passed++) cell = follow(&cell->next);
  if (passed > WEFT__CLUTTER) tidy(list, false);
  return cell;
}

// A sweep visits every cell, so it waits for withdrawals in proportion to the list's length.
bool weft__waiter_list_withdraw(struct weft__waiter_list *list, struct weft__cell *cell) {
  if (!weft__cell_win(cell)) return false;
  if (WEFT__ADD(&list->withdrawn, 1) >= WEFT__LOAD(&list->kept, RELAXED) / 2 + WEFT__CLUTTER)
    tidy(list, true);
  return true;
}

void weft__waiter_list_destroy(struct weft__waiter_list *list) {
  for (struct weft__cell *cell = follow(&list->first), *next; cell; cell = next) {
    next = follow(&cell->next);
    let_go(cell, UNLINKED);
  }
}
