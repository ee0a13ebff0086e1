// A flow is a list of steps. It changes only while it has one owner, so runs can share it.
#ifndef WEFT_RUNTIME_FLOW_STEP_H_
#define WEFT_RUNTIME_FLOW_STEP_H_

#include <stdatomic.h>
#include <weft/flow.h>

struct weft__run;

// The outcome that a step handles.
enum weft__trigger { WEFT__ON_ANY, WEFT__ON_VALUES, WEFT__ON_ERROR, WEFT__ON_STOPPED };

// The first member of every step.
struct weft__step {
  // Returns the new outcome.
  weft_status (*run)(struct weft__run *run, const struct weft__step *step);
  void (*destroy)(struct weft__step *step);  // drops what it owns; may be NULL
  enum weft__trigger trigger;
  bool on_host;  // it calls the user's host code, so earlier work must finish first
  struct weft__step *next;
};

// Where steps run. Zero in either field means "as before".
struct weft__place {
  weft_group *group;
  weft_priority priority;
};

struct weft_flow {
  atomic_size_t owners;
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

// Drops `flow`, which may be NULL, and returns a flow that is spoilt by its error or by `error`.
weft_flow *weft__flow_spoil(weft_flow *flow, weft_status error);

// As weft__flow_spoil, for a bad argument.
weft_flow *weft__flow_refuse(weft_flow *flow, const char *why);

extern const weft_error weft__flow_no_memory, weft__flow_too_deep, weft__flow_stopped;

// A flow with no steps.
weft_flow *weft__flow_create(void);

// Adds a copy of the `size` bytes that start with `step`. On failure it destroys the step.
weft_flow *weft__flow_add(weft_flow *flow, struct weft__step *step, size_t size);

// As weft__flow_add, for a step that came from malloc, or NULL if that failed.
weft_flow *weft__flow_adopt(weft_flow *flow, struct weft__step *step);

// Notes that the newest step of `flow` holds a flow of depth `depth`.
weft_flow *weft__flow_deepen(weft_flow *flow, int depth);

// Adds a step that runs `inner`.
weft_flow *weft__flow_nest(weft_flow *flow, enum weft__trigger trigger, weft_flow *inner);

#endif
