// Counting a runtime's submissions in and out. The two counts have a cache line each, so that
// submitters and workers do not meet until there is a bound or a shutdown.
#ifndef WEFT_RUNTIME_TASK_ADMISSION_H_
#define WEFT_RUNTIME_TASK_ADMISSION_H_

#include <weft/event.h>

#include "runtime/base/system.h"

struct weft__admission {
  alignas(WEFT__LINE) weft_event cancelled;  // the outer scope of every submission
  alignas(WEFT__LINE) uint64_t accepted;
  size_t limit;  // zero for none
  alignas(WEFT__LINE) uint64_t finished;
  weft_event drained;  // after closing, once everything accepted has finished
};

// A submission from `inside` the runtime is part of draining, and is accepted until that ends.
weft_status weft__admit(struct weft__admission *admission, bool inside);

// Whoever learns of a submission's end must find its place free, but the runtime must not drain
// until they have been told. So one that has results to give out is settled first.
void weft__admission_settle(struct weft__admission *admission);
void weft__admission_finish(struct weft__admission *admission, bool settled);

void weft__admission_close(struct weft__admission *admission);
bool weft__admission_is_closed(const struct weft__admission *admission);
size_t weft__admission_unsettled(const struct weft__admission *admission);

#endif
