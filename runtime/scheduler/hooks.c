#include "runtime/scheduler/hooks.h"

#include "runtime/scheduler/scheduler.h"

static int count_hooks(const weft_runtime *runtime) {
  return WEFT__LOAD(&weft__scheduler_of(runtime)->hook_count,
                    ACQUIRE);  // pairs with weft_hooks_add
}

static const struct weft__hook *find(const weft_runtime *runtime, const weft_hooks *hooks) {
  for (int i = count_hooks(runtime); i-- > 0;) {
    if (weft__scheduler_of(runtime)->hooks[i].calls == hooks)
      return &weft__scheduler_of(runtime)->hooks[i];
  }
  return NULL;
}

weft_status weft_hooks_add(weft_runtime *runtime, const weft_hooks *hooks, void *arg) {
  WEFT_TRY(weft__runtime_check(runtime));
  if (!hooks) return WEFT__ERROR(WEFT_INVALID, "weft_hooks_add: hooks is NULL");
  weft_status status = WEFT_OK;
  weft__spin_lock(&weft__scheduler_of(runtime)->lock);
  int count = count_hooks(runtime);
  if (find(runtime, hooks)) {
    status = WEFT__ERROR(WEFT_INVALID, "the runtime already has these hooks");
  } else if (count == WEFT_MAX_HOOKS) {
    status = WEFT__ERROR(WEFT_FULL, "the runtime already has WEFT_MAX_HOOKS sets of hooks");
  } else {
    weft__scheduler_of(runtime)->hooks[count] = (struct weft__hook){hooks, arg};
    WEFT__STORE(&weft__scheduler_of(runtime)->hook_count, count + 1,
                RELEASE);  // pairs with count_hooks
  }
  weft__spin_unlock(&weft__scheduler_of(runtime)->lock);
  return status;
}

void *weft_hooks_find(const weft_runtime *runtime, const weft_hooks *hooks) {
  const struct weft__hook *hook = find(runtime, hooks);
  return hook ? hook->arg : NULL;
}

static const struct weft__hook *hook_at(const weft_task *task, int index) {
  return &weft__scheduler_of(weft__fiber_of(task)->work.group->runtime)->hooks[index];
}

void weft__hooks_start(weft_task *task) {
  weft__fiber_of(task)->hook_count = count_hooks(weft__fiber_of(task)->work.group->runtime);
  for (int i = 0; i < weft__fiber_of(task)->hook_count; i++) {
    const struct weft__hook *hook = hook_at(task, i);
    if (hook->calls->on_start) hook->calls->on_start(hook->arg, task);
  }
}

weft_status weft__hooks_end(weft_task *task, weft_status status) {
  for (int i = weft__fiber_of(task)->hook_count; i-- > 0;) {
    const struct weft__hook *hook = hook_at(task, i);
    weft_status own = hook->calls->on_end ? hook->calls->on_end(hook->arg, task) : WEFT_OK;
    if (!status) status = own;
  }
  weft__fiber_of(task)->hook_count = 0;
  return status;
}

void weft__hooks_park(weft_task *task, struct weft__hook_state *state) {
  for (int i = weft__fiber_of(task)->hook_count; i-- > 0;) {
    const struct weft__hook *hook = hook_at(task, i);
    state->saved[i] = hook->calls->on_park ? hook->calls->on_park(hook->arg, task) : NULL;
  }
}

void weft__hooks_resume(weft_task *task, const struct weft__hook_state *state) {
  for (int i = 0; i < weft__fiber_of(task)->hook_count; i++) {
    const struct weft__hook *hook = hook_at(task, i);
    if (hook->calls->on_resume) hook->calls->on_resume(hook->arg, task, state->saved[i]);
  }
}

void weft__hooks_drained(weft_runtime *runtime) {
  for (int i = count_hooks(runtime); i-- > 0;) {
    const struct weft__hook *hook = &weft__scheduler_of(runtime)->hooks[i];
    if (hook->calls->on_drained) hook->calls->on_drained(hook->arg);
  }
}

void weft__hooks_destroy(weft_runtime *runtime) {
  for (int i = count_hooks(runtime); i-- > 0;) {
    const struct weft__hook *hook = &weft__scheduler_of(runtime)->hooks[i];
    if (hook->calls->on_destroy) hook->calls->on_destroy(hook->arg);
  }
}
