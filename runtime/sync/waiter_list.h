// A lock-free FIFO of waiters. Cells are appended as in Michael and Scott's queue. One atomic
// decides each cell, for a server or for its own withdrawal, and only that winner touches the
// waiter. Decided cells are passed over until a thread that finds nobody else tidying unlinks them.
#ifndef WEFT_RUNTIME_SYNC_WAITER_LIST_H_
#define WEFT_RUNTIME_SYNC_WAITER_LIST_H_

#include "runtime/base/epoch.h"
#include "runtime/scheduler/waiter.h"

WEFT__BEGIN

struct weft__cell {
  struct weft__retired retired;
  struct weft__cell *next;
  uint32_t state;
  // Written by the server that won the cell, before it signals.
  uint32_t token;
  weft_status refusal;
  struct weft__waiter *waiter;
};

// A zeroed list is empty.
struct weft__waiter_list {
  struct weft__cell *first;
  struct weft__cell *last;  // may lag by one; NULL stands for the place before `first`
  uint32_t tidying;
  uint32_t withdrawn;  // since the last sweep
  uint32_t kept;       // by the last sweep
};

// These four are called in an epoch section.

// NULL if there is no memory. The caller has a share in the cell, to end with weft__cell_leave.
struct weft__cell *weft__waiter_list_join(struct weft__waiter_list *list,
                                          struct weft__waiter *waiter);
// The oldest undecided cell, or NULL.
struct weft__cell *weft__waiter_list_front(struct weft__waiter_list *list);
// Both return whether they decided the cell.
bool weft__waiter_list_withdraw(struct weft__waiter_list *list, struct weft__cell *cell);
bool weft__cell_win(struct weft__cell *cell);

bool weft__cell_is_decided(const struct weft__cell *cell);
void weft__cell_leave(struct weft__cell *cell);
void weft__waiter_list_destroy(struct weft__waiter_list *list);

WEFT__END

#endif
