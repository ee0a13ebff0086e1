// Making, extending and freeing flows.
#include <stdlib.h>
#include <string.h>

#include "runtime/base/status.h"
#include "runtime/flow/run.h"

const weft_error weft__flow_no_memory = {WEFT_NO_MEMORY, 0, "no memory for a flow"};
const weft_error weft__flow_too_deep = {WEFT_FULL, 0, "flows nest deeper than WEFT_MAX_FLOW_DEPTH"};
const weft_error weft__flow_stopped = {WEFT_CANCELLED, 0, "the flow was stopped"};

// Inlined, gcc takes the tagged pointer for a flow that is about to be read, and warns.
__attribute__((noinline)) weft_flow *weft__flow_spoil(weft_flow *flow, weft_status error) {
  if (flow && weft__flow_error(flow)) return flow;
  weft_flow_drop(flow);
  return (weft_flow *)((uintptr_t)error + 1);
}

weft_flow *weft__flow_refuse(weft_flow *flow, const char *why) {
  return weft__flow_spoil(flow, weft__fail_verbatim(WEFT_INVALID, 0, why));
}

weft_flow *weft__flow_create(void) {
  weft_flow *flow = malloc(sizeof *flow);
  if (!flow) return weft__flow_spoil(NULL, &weft__flow_no_memory);
  *flow = (weft_flow){.owners = 1};
  return flow;
}

weft_flow *weft_flow_copy(weft_flow *flow) {
  if (!weft__flow_error(flow)) WEFT__ADD(&flow->owners, 1);
  return flow;
}

static void free_step(struct weft__step *step) {
  if (step && step->destroy) step->destroy(step);
  free(step);
}

void weft_flow_drop(weft_flow *flow) {
  if (weft__flow_error(flow)) return;
  // Pairs with the other owners' drops, and with the load in `extensible`.
  if (WEFT__SUB(&flow->owners, 1) > 1) return;
  for (struct weft__step *step = flow->first, *next = NULL; step; step = next) {
    next = step->next;
    free_step(step);
  }
  free(flow);
}

// `flow` if nobody else has it, and otherwise a new flow that runs it.
static weft_flow *extensible(weft_flow *flow) {
  if (weft__flow_error(flow)) return weft__flow_spoil(flow, weft__flow_error(flow));
  // Pairs with the drops of earlier owners.
  if (WEFT__LOAD(&flow->owners, ACQUIRE) == 1) return flow;
  return weft__flow_nest(weft__flow_create(), WEFT__ON_ANY, flow);
}

weft_flow *weft__flow_adopt(weft_flow *flow, struct weft__step *step) {
  flow = extensible(flow);
  if (weft__flow_error(flow) || !step) {
    free_step(step);
    return weft__flow_spoil(flow, &weft__flow_no_memory);
  }
  *(flow->last ? &flow->last->next : &flow->first) = step;
  flow->last = step;
  return flow;
}

weft_flow *weft__flow_add(weft_flow *flow, struct weft__step *step, size_t size) {
  struct weft__step *copy = malloc(size);
  if (copy)
    memcpy(copy, step, size);
  else if (step->destroy)
    step->destroy(step);
  return weft__flow_adopt(flow, copy);
}

weft_flow *weft__flow_deepen(weft_flow *flow, int depth) {
  if (weft__flow_error(flow) || depth < flow->depth) return flow;
  flow->depth = depth + 1;
  return flow->depth <= WEFT_MAX_FLOW_DEPTH ? flow : weft__flow_spoil(flow, &weft__flow_too_deep);
}

struct nest {
  struct weft__step step;
  weft_flow *inner;
};

static weft_status run_nest(struct weft__run *run, const struct weft__step *step) {
  return weft__run_flow(run, ((const struct nest *)step)->inner);
}

static void destroy_nest(struct weft__step *step) {
  weft_flow_drop(((struct nest *)step)->inner);
}

weft_flow *weft__flow_nest(weft_flow *flow, enum weft__trigger trigger, weft_flow *inner) {
  if (weft__flow_error(inner)) return weft__flow_spoil(flow, weft__flow_error(inner));
  const int depth = inner->depth;
  if (!weft__flow_error(flow) && !flow->first) flow->opening = inner->opening;
  struct nest nest = {{run_nest, destroy_nest, trigger, false, NULL}, inner};
  return weft__flow_deepen(weft__flow_add(flow, &nest.step, sizeof nest), depth);
}

weft_flow *weft_flow_sequence(weft_flow *flow, weft_flow *next) {
  return weft__flow_nest(flow, WEFT__ON_VALUES, next);
}
