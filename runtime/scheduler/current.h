// The caller's thread and task, and checking that a task is the caller's.
#ifndef WEFT_RUNTIME_SCHEDULER_CURRENT_H_
#define WEFT_RUNTIME_SCHEDULER_CURRENT_H_

#include <weft/task.h>

#include "runtime/scheduler/worker.h"

// What a thread is to Weft: all zero for an outside thread.
struct weft__thread {
  struct weft__worker *worker;
  const weft_runtime *runtime;  // the one that cannot end while this thread does what it is doing
};

// Never keep the result across a park.
struct weft__thread *weft__this_thread(void);

// Whether the caller is on the fiber's stack, which is the quick way to tell that it runs there.
static inline bool weft__is_on(const struct weft__fiber *fiber) {
  return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)fiber->stack.bottom < fiber->extent;
}

static inline bool weft__is_callers(const weft_task *task) {
  return weft__is_on(weft__fiber_of(task)) && !WEFT__LOAD(&task->weft__job, RELAXED);
}

__attribute__((noreturn, cold)) void weft__die_of_captured_task(void);

// Ends the process unless this thread runs the fiber, perhaps on a stack of the program's own.
void weft__check_thread(const struct weft__fiber *fiber);

weft_status weft__check_task_slow(const weft_task *task);

// Ends the process if `task` is not the one that the caller was given. Fails after a fork().
static inline weft_status weft__check_task(const weft_task *task) {
  return WEFT__RARELY(!weft__is_callers(task)) ? weft__check_task_slow(task) : WEFT_OK;
}

// The same for a call where NULL stands for the thread's current task, if there is one.
static inline weft_status weft__resolve(weft_task **task) {
  if (*task) return weft__check_task(*task);
  *task = weft_task_current();
  return WEFT_OK;
}

#endif
