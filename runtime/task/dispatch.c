#include "runtime/task/dispatch.h"

#include "runtime/task/join.h"
#include "runtime/task/spawned.h"

static void run(struct weft__fiber *fiber, struct weft__work *work) {
  if (weft__is_job(work)) {
    weft__job_run(fiber, work);
  } else {
    weft__spawned_run(fiber, WEFT__CONTAINER(work, struct weft__spawned, work));
  }
}

static void abandon(struct weft__work *work) {
  if (weft__is_job(work)) {
    weft__job_abandon(work);
  } else {
    weft__spawned_skip(WEFT__CONTAINER(work, struct weft__spawned, work), &weft__no_stack);
  }
}

const struct weft__work_calls weft__task_calls = {run, abandon};
