#ifndef WEFT_RUNTIME_FLOW_BULK_H_
#define WEFT_RUNTIME_FLOW_BULK_H_

#include "runtime/flow/run.h"

// A parallel loop on the host, which a device's bulk step falls back on.
struct weft__bulk {
  struct weft__step step;
  size_t count;
  weft_bulk_fn fn;
  void *arg;
};

struct weft__bulk weft__bulk_step(size_t count, weft_bulk_fn fn, void *arg);

#endif
