#include "runtime/task/submit.h"

#include <stdlib.h>

#include "runtime/scheduler/guest.h"
#include "runtime/scheduler/ready.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/task/admission.h"

static struct weft__root *root_of(weft_future *future) {
  return WEFT__CONTAINER(future, struct weft__root, future);
}

// With `lend`, the task starts in the caller's modes, and its thread may run it until it first
// parks.
static weft_status submit(weft_runtime *runtime, weft_fn fn, void *arg, const weft_options *options,
                          weft_future **future, bool lend) {
  WEFT_TRY(weft__runtime_check(runtime));
  WEFT_TRY(
      weft__admit(weft__scheduler_of(runtime)->admission, weft__this_thread()->runtime == runtime));
  struct weft__spawned *spawned = NULL;
  weft_status status = weft__spawned_create(runtime, NULL, fn, arg, options, future, &spawned);
  if (status) {
    bool visiting = weft__visit_begin(runtime);
    weft__admission_finish(weft__scheduler_of(runtime)->admission, false);
    weft__visit_end(runtime, visiting);
    return status;
  }
  if (lend) spawned->work.modes = weft__modes();
  if (future) {
    *future = &weft__root_of(spawned)->future;
    **future =
        (weft_future){.references = 2, .generation = weft__scheduler_of(runtime)->generation};
  }
  if (weft__spawned_is_ready(spawned) && !(lend && weft__guest_try_run(&spawned->work))) {
    weft__enqueue(&spawned->work, WEFT__FRESH);
  }
  return WEFT_OK;
}

weft_status weft_submit(weft_runtime *runtime, weft_fn fn, void *arg, const weft_options *options,
                        weft_future **future) {
  if (future) *future = NULL;
  return submit(runtime, fn, arg, options, future, false);
}

weft_status weft__run_for(weft_task *task, weft_runtime *runtime, weft_fn fn, void *arg,
                          const weft_options *options) {
  weft_future *future = NULL;
  WEFT_TRY(submit(runtime, fn, arg, options, &future, true));
  WEFT_TRY(weft__check_generation(future->generation));
  weft_status stopped = task ? weft_event_wait(task, &future->done, WEFT_FOREVER) : WEFT_OK;
  if (stopped) weft_future_cancel(future);
  weft_status status = weft_event_wait(task, &future->done, WEFT_UNINTERRUPTIBLE);
  weft_future_release(future);
  return stopped && status == &weft__cancelled ? stopped : status;
}

weft_status weft_run(weft_runtime *runtime, weft_fn fn, void *arg, const weft_options *options) {
  return weft__run_for(NULL, runtime, fn, arg, options);
}

void weft__submission_end(struct weft__spawned *spawned, weft_status status) {
  weft_runtime *runtime = spawned->work.group->runtime;
  bool visiting = weft__visit_begin(runtime);
  bool has_future = spawned->work.parts & WEFT__FUTURE, awaited = has_future || spawned->done;
  if (awaited) {
    weft__admission_settle(weft__scheduler_of(runtime)->admission);
    if (spawned->done) weft_event_set(spawned->done, status);
  } else if (status) {
    weft_runtime_report(runtime, status);
  }
  if (has_future) {
    weft_future *future = &weft__root_of(spawned)->future;
    weft_event_set(&future->done, status);
    weft_future_release(future);
  } else {
    free(spawned);
  }
  weft__admission_finish(weft__scheduler_of(runtime)->admission, awaited);
  weft__visit_end(runtime, visiting);
}

weft_status weft_future_wait(weft_task *task, weft_future *future, weft_duration timeout) {
  if (!future) return WEFT__ERROR(WEFT_INVALID, "weft_future_wait: future is NULL");
  if (!weft_future_is_done(future)) WEFT_TRY(weft__check_generation(future->generation));
  return weft_event_wait(task, &future->done, timeout);
}

bool weft_future_is_done(const weft_future *future) {
  return weft_event_is_set(&future->done);
}

void weft_future_cancel(weft_future *future) {
  if (!weft__check_generation(future->generation)) weft__scope_cancel(&root_of(future)->scope);
}

void weft_future_release(weft_future *future) {
  // The load pairs with the other holder's subtraction.
  if (future && (WEFT__LOAD(&future->references, ACQUIRE) == 1 ||
                 WEFT__ADD(&future->references, UINT32_MAX) == 1)) {
    free(weft__spawned_of(root_of(future)));
  }
}
