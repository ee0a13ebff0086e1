// A task that is yet to start is one allocation: this record, then the parts that it has, in the
// order below, then the copy of its argument.
#ifndef WEFT_RUNTIME_TASK_SPAWNED_H_
#define WEFT_RUNTIME_TASK_SPAWNED_H_

#include <weft/submit.h>

#include "runtime/scheduler/worker.h"
#include "runtime/wait/cancellation.h"

struct weft__spawned {
  struct weft__work work;
  weft_fn fn;
  void *arg;
  weft_scope *parent;  // NULL for a submission
  const char *name;
  void *local;
  void (*cleanup)(void *arg, weft_status why);
  weft_event *done;
};

// Bits of `work.parts`.
enum {
  WEFT__ROOT = 1,    // a struct weft__root: submissions and tasks with a timeout
  WEFT__NEED = 2,    // a struct weft__need
  WEFT__FUTURE = 4,  // the root goes on past its scope, to a future
};

struct weft_future {
  weft_event done;
  uint32_t references;  // to the whole record: the user's and the task's
  uint32_t generation;  // the runtime's
};

struct weft__root {
  weft_scope scope;
  weft_future future;
};

static inline struct weft__root *weft__root_of(struct weft__spawned *spawned) {
  return (struct weft__root *)(spawned + 1);
}

static inline struct weft__spawned *weft__spawned_of(struct weft__root *root) {
  return (struct weft__spawned *)root - 1;
}

// The scope that the task runs in.
static inline weft_scope *weft__scope_of(struct weft__spawned *spawned) {
  return spawned->work.parts & WEFT__ROOT ? &weft__root_of(spawned)->scope : spawned->parent;
}

// Checks the options and makes a record. `parent` is NULL for a submission.
weft_status weft__spawned_create(weft_runtime *runtime, const weft_task *parent, weft_fn fn,
                                 void *arg, const weft_options *options, bool has_future,
                                 struct weft__spawned **result);

// Returns whether the caller is to start the task. If not, a pool will.
bool weft__spawned_is_ready(struct weft__spawned *spawned);

void weft__spawned_run(struct weft__fiber *fiber, struct weft__spawned *spawned);

// Ends the task without running it.
void weft__spawned_skip(struct weft__spawned *spawned, weft_status why);

// A root's scope has closed. Returns the parent scope, whose hold the caller must drop, or NULL.
weft_scope *weft__spawned_end(weft_scope *scope, weft_status status);

#endif
