// Calling the hooks of <weft/hooks.h>. Those that close something run in the reverse order.
#ifndef WEFT_RUNTIME_SCHEDULER_HOOKS_H_
#define WEFT_RUNTIME_SCHEDULER_HOOKS_H_

#include <weft/hooks.h>

struct weft__hook {
  const weft_hooks *calls;
  void *arg;
};

struct weft__hook_state {
  void *saved[WEFT_MAX_HOOKS];
};

void weft__hooks_start(weft_task *task);
weft_status weft__hooks_end(weft_task *task, weft_status status);
void weft__hooks_park(weft_task *task, struct weft__hook_state *state);
void weft__hooks_resume(weft_task *task, const struct weft__hook_state *state);
void weft__hooks_drained(weft_runtime *runtime);
void weft__hooks_destroy(weft_runtime *runtime);

#endif
