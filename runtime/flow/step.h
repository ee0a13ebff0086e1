// A flow is a list of steps. It changes only while it has one owner, so runs can share it.
#ifndef WEFT_RUNTIME_FLOW_STEP_H_
#define WEFT_RUNTIME_FLOW_STEP_H_

#include <weft/internal/atomic.h>

#include "runtime/flow/extension.h"

struct weft_flow {
  size_t owners;
  struct weft__step *first, *last;
  int depth;
  struct weft__place opening;  // where its first work is known to be, which saves a move
};

// A spoilt flow is its error with the low bit set, so making one cannot fail.
static inline weft_status weft__flow_error(const weft_flow *flow) {
  static const weft_error null = {WEFT_INVALID, 0, "a flow is NULL"};
  if (!flow) return &null;
  return (uintptr_t)flow & 1 ? (weft_status)((uintptr_t)flow - 1) : WEFT_OK;
}

extern const weft_error weft__flow_too_deep, weft__flow_stopped;

// A flow with no steps.
weft_flow *weft__flow_create(void);

// Notes that the newest step of `flow` holds a flow of depth `depth`.
weft_flow *weft__flow_deepen(weft_flow *flow, int depth);

// Adds a step that runs `inner`.
weft_flow *weft__flow_nest(weft_flow *flow, enum weft__trigger trigger, weft_flow *inner);

#endif
