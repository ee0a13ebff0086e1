// Lists of the work that steps have left running.
#ifndef WEFT_RUNTIME_FLOW_ASYNC_H_
#define WEFT_RUNTIME_FLOW_ASYNC_H_

#include "runtime/flow/step.h"

// Puts the list `from` before the list `*to`.
void weft__async_prepend(struct weft__async **to, struct weft__async *from);

// Adds a stand-in for each of `from` to `*to`.
weft_status weft__async_copy_all(struct weft__async **to, const struct weft__async *from);

// Waits for each in turn, and returns the first error.
weft_status weft__async_wait_all(weft_task *task, const struct weft__async *list);

void weft__async_destroy_all(struct weft__async **list);

#endif
