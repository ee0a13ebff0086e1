// A worker is a thread that runs one loop: find work, do it. The loop runs on a fiber, and tasks
// are plain calls in it. A task that parks keeps the fiber, and the loop goes on on a free one.
#ifndef WEFT_RUNTIME_SCHEDULER_WORKER_H_
#define WEFT_RUNTIME_SCHEDULER_WORKER_H_

#include <pthread.h>

#include "runtime/base/deque.h"
#include "runtime/base/locals.h"
#include "runtime/scheduler/fiber.h"
#include "runtime/scheduler/pacing.h"

// Runs on the next fiber, once `fiber` is off its thread: only then may anyone resume it.
typedef void (*weft__after_leaving)(struct weft__fiber *fiber, void *arg);

// What others want of a worker. It hears of them at its task's next fork; see forks.h.
enum {
  WEFT__ASKED = 1,     // a thief wants its private forks; set at `asked_at`
  WEFT__ANNOUNCE = 2,  // workers are asleep, so new work must be announced; see sleep.h
  WEFT__YIELD = 4,     // other work may deserve its core; see preempt.h
  WEFT__FENCED = 8,    // for good: there is no heavy barrier, so every fork is published at once
};

// Whose thread uses a worker's record. Those past the group's `worker_count` change hands.
enum weft__occupant { WEFT__VACANT, WEFT__REGULAR, WEFT__SPARE, WEFT__GUEST };

struct weft__worker {
  // Shared with thieves; see forks.h.
  struct weft__fiber *running;  // NULL on the thread's own stack
  uint32_t requests;
  uint32_t priority;  // of its task, or WEFT__NORMAL if it has none
  int64_t asked_at;

  // Shared with thieves; see ready.h.
  alignas(WEFT__LINE) struct weft__deque deque;
  struct weft__work *next;
  int64_t next_seen_at;

  alignas(WEFT__LINE) uintptr_t invitation;  // see invitation.h

  // Others rarely touch these.
  alignas(WEFT__LINE) uint32_t occupant;
  uint32_t readers;      // see weft__read_begin
  uint32_t aside;        // see preempt.c
  uint32_t index_taken;  // some thread has the index that is this record's position

  // The rest is written only by the worker's thread.
  weft_group *group;
  weft_runtime *runtime;
  struct weft__handover {
    struct weft__fiber *fiber;
    weft__after_leaving then;
    void *arg;
  } handover;
  struct weft__work *free_fibers;
  int free_fiber_count;
  int position;  // in the group's array
  int index;     // what weft_task_worker gave its task, or -1
  int home;      // the range of a loop that it takes first
  bool searching;
  bool is_guest;          // an outside thread that came to run `assigned`; see guest.h
  bool retired;           // a spare thread that is no longer needed
  bool is_invited;        // to the job that it has just found
  int64_t invited_until;  // of the last invitation that it accepted
  unsigned lingers;
  bool has_thread;
  struct weft__work *assigned;
  uint8_t priority_choices;
  uint8_t source_choices[WEFT__PRIORITIES];
  unsigned picks;
  unsigned pops;
  struct weft__pacing pacing;
  int64_t undisturbed_until;  // these four are for preempt.c
  weft_duration slice;
  int64_t own_work_seen_at;
  unsigned picks_seen;
  uint32_t takes;  // from the group's queues; others read this and the next three
  uint32_t answers;
  uint64_t parks;
  uint64_t steals;
  uint32_t random;
  struct weft__stack own_stack;
  pthread_t thread;
};

static inline struct weft__worker *weft__worker_of(const weft_task *task) {
  return weft__fiber_of(task)->worker;
}

// `arg` is the worker.
void *weft__worker_main(void *arg);

// The loop: the body of every fiber.
void weft__worker_loop(struct weft__stack *stack);

// From the thread's own stack: runs `fiber`, a free or a resumed one, until the worker comes home.
void weft__worker_enter(struct weft__worker *worker, struct weft__fiber *fiber);

// Takes the task off its worker, and returns when something has resumed it. weft__park also calls
// the hooks and carries the thread's locals.
void weft__suspend(weft_task *task, weft__after_leaving then, void *arg);
void weft__park(weft_task *task, weft__after_leaving then, void *arg);

// Parks the task, and puts it at the back of a group's queue.
void weft__requeue(weft_task *task, weft_group *group);

// Runs `job` on a free fiber, which the worker must have, and returns on this thread when it has
// ended or parked.
void weft__help_with(weft_task *task, struct weft__work *job);

// In the child of a fork() that the fiber's task made, the rest of the work is the parent's.
__attribute__((noreturn)) void weft__end_in_child(struct weft__fiber *fiber);
__attribute__((noreturn)) void weft__exit_child(void);

static inline void weft__end_if_in_child(struct weft__fiber *fiber) {
  if (WEFT__RARELY(!fiber->extent)) weft__end_in_child(fiber);
}

#endif
