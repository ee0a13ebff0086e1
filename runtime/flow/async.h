// Work that a step has left running on something other than a worker. A binding to a device makes
// it, and flows carry it along until a host step or the end needs it finished.
#ifndef WEFT_RUNTIME_FLOW_ASYNC_H_
#define WEFT_RUNTIME_FLOW_ASYNC_H_

#include "runtime/flow/step.h"

// The first member of a binding's own struct. Work is *open* while more can be added to it. Only
// then does it hold a lease, and a run closes it before it waits for anything but that work.
struct weft__async {
  const struct weft__async_kind *kind;
  struct weft__async *next;
};

struct weft__async_kind {
  // Does not wait.
  weft_status (*close)(struct weft__async *work);
  // Closes the work and waits for it, which is quicker than doing one and then the other.
  weft_status (*finish)(weft_task *task, struct weft__async *work);
  // For closed work, from any run. It ignores cancellation, and also gives the errors of the work
  // that this follows.
  weft_status (*wait)(weft_task *task, const struct weft__async *work);
  // A stand-in for closed work that owns nothing but itself, or NULL if memory ran out.
  struct weft__async *(*copy)(const struct weft__async *work);
  // For finished work, or a stand-in.
  void (*destroy)(struct weft__async *work);
  // For open work, to which each round of `body` adds the same `steps` steps: runs `rounds` more.
  weft_status (*replay)(struct weft__run *run, const weft_flow *body, size_t steps, size_t rounds);
};

// Puts the list `from` before the list `*to`.
void weft__async_prepend(struct weft__async **to, struct weft__async *from);

// Adds a stand-in for each of `from` to `*to`.
weft_status weft__async_copy_all(struct weft__async **to, const struct weft__async *from);

// Waits for each in turn, and returns the first error.
weft_status weft__async_wait_all(weft_task *task, const struct weft__async *list);

void weft__async_destroy_all(struct weft__async **list);

#endif
