#include "runtime/scheduler/current.h"

#include <weft/hooks.h>
#include <weft/inspect.h>
#include "runtime/base/generation.h"
#include "runtime/scheduler/group.h"

// The barrier is there for the same reason as in weft__errno.
__attribute__((noinline)) struct weft__thread *weft__this_thread(void) {
  static _Thread_local struct weft__thread thread;
  __asm__ volatile("" ::: "memory");
  return &thread;
}

weft_task *weft_task_current(void) {
  const struct weft__worker *worker = weft__this_thread()->worker;
  struct weft__fiber *fiber = worker ? worker->running : NULL;
  return fiber && fiber->context ? weft__first_free_slot(fiber) : NULL;
}

void weft__die_of_captured_task(void) {
  weft__die(
      "a call was given a captured task, which belongs to an outer function or to another thread: "
      "use the task that the body itself was given");
}

void weft__check_thread(const struct weft__fiber *fiber) {
  const struct weft__worker *worker = weft__this_thread()->worker;
  if (!worker || worker->running != fiber) weft__die_of_captured_task();
}

weft_status weft__check_task_slow(const weft_task *task) {
  const struct weft__fiber *fiber = weft__fiber_of(task);
  if (!fiber->extent) return &weft__made_before_fork;
  if (WEFT__LOAD(&task->weft__job, RELAXED)) weft__die_of_captured_task();
  weft__check_thread(fiber);
  return WEFT_OK;
}

void weft_task_forbid_waits(weft_task *task, const char *why) {
  weft__fiber_of(task)->cannot_wait = why;
}

weft_runtime *weft_task_runtime(const weft_task *task) {
  return weft_task_group(task)->runtime;
}

weft_group *weft_task_group(const weft_task *task) {
  return weft__fiber_of(task)->work.group;
}

weft_priority weft_task_priority(const weft_task *task) {
  return (weft_priority)(WEFT_PRIORITY_HIGH + weft__context_of(task)->priority);
}

const char *weft_task_name(const weft_task *task) {
  const char *name = weft__context_of(task)->name;
  return name ? name : "task";
}

void *weft_task_local(const weft_task *task) {
  return weft__context_of(task)->local;
}

void **weft__catcher(weft_task *task) {
  return &((struct weft__context *)weft__context_of(task))->catcher;
}

int weft__forkers_uncaught(const weft_task *task) {
  return weft__fiber_of(task)->forkers_uncaught;
}

const char *weft_task_describe_waits(weft_task *task, const char *what) {
  if (!task) task = weft_task_current();
  if (!task) return NULL;
  const char *before = weft__fiber_of(task)->waits_for;
  weft__fiber_of(task)->waits_for = what;
  return before;
}
