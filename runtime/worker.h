// A worker is a thread that runs one loop: find work, do it. The loop runs on a fiber, and tasks
// are plain calls in it. A task that parks keeps the fiber, and the loop goes on on a spare one.
#ifndef WEFT_RUNTIME_WORKER_H_
#define WEFT_RUNTIME_WORKER_H_

#include <pthread.h>

#include "runtime/deque.h"
#include "runtime/fiber.h"
#include "runtime/inspect/registry.h"
#include "runtime/stream.h"
#include "runtime/system.h"
#include "runtime/waiter.h"
#include "runtime/work.h"

// What a task shares with its forks and hands down to its children. It never changes, and lives in
// the frame that started the task or opened the scope.
struct weft__context {
  weft_scope *scope;
  struct weft__owner *owner;
  const char *name;
  void *local;
  uint8_t rank;
  void *catcher;  // see weft__catcher
};

// The pointer that a task function gets is its fiber's header. Only the fiber's thread writes it.
struct weft_task {
  struct weft__task_head head;
  const struct weft__context *context;  // NULL between tasks
  struct weft__work work;               // links it into a queue, or a list of spares
  struct weft__fiber fiber;
  int hook_count;             // how many hooks there were when the task started
  const char *cannot_wait;    // see weft_task_forbid_waits
  const char *waits_for;      // see weft_task_describe_waits
  struct weft__work *origin;  // the job or spawned task that it runs

  // Where the fiber's last lease was. Going back there keeps those cache lines on its core.
  uint32_t last_slot;
  uint32_t last_claim;

  // See wait.c.
  struct weft__waiter waiter;
  weft_scope *listens_to;
  struct weft__alarm *cancel_alarm;
  const struct weft__source *source;  // while it waits
  void *source_arg;
  weft_duration timeout;

  struct weft__listing listing;
};

// Snapshots read the context, so a watch point must follow before the old one dies.
static inline void weft__set_context(weft_task *task, const struct weft__context *context) {
  WEFT__STORE(&task->context, context, RELEASE);  // pairs with a snapshot's load
}

// Runs on the next fiber, once `task` is off its thread: only then may anyone resume it.
typedef void (*weft__after_leaving)(weft_task *task, void *arg);

struct weft__worker {
  // Shared with thieves; see forks.h.
  struct weft__forks forks;
  int64_t asked_at;

  // Shared with thieves; see ready.h.
  alignas(WEFT__LINE) struct weft__deque deque;
  struct weft__work *next;
  int64_t next_seen_at;

  // The rest is written only by the worker's thread.
  alignas(WEFT__LINE) weft_group *group;
  weft_runtime *runtime;
  weft_task *running;  // NULL on the thread's own stack
  struct weft__handover {
    weft_task *task;
    weft__after_leaving then;
    void *arg;
  } handover;
  struct weft__work *spares;
  int spare_count;
  int index;
  bool searching;
  bool is_seat;                 // it has no thread: outside threads take turns; see guest.h
  struct weft__work *assigned;  // what the guest in the seat came to run
  uint8_t rank_turn;
  uint8_t source_turn[WEFT__RANKS];
  unsigned picks;
  unsigned pops;
  struct weft__stream stream;
  uint64_t parks;  // these two are read by snapshots
  uint64_t steals;
  uint32_t random;
  struct weft__fiber home;  // the thread's own stack
  pthread_t thread;
};

static inline struct weft__worker *weft__worker_of(const weft_task *task) {
  return WEFT__CONTAINER(task->head.forks, struct weft__worker, forks);
}

// What a thread is to Weft: all zero for an outside thread.
struct weft__thread {
  struct weft__worker *worker;
  const weft_runtime *runtime;  // the one that cannot end while this thread does what it is doing
};

// Never keep the result across a park.
struct weft__thread *weft__this_thread(void);

// `arg` is the worker.
void *weft__worker_main(void *arg);

// The loop: the body of every fiber.
void weft__worker_loop(struct weft__fiber *fiber);

// From the thread's own stack: runs `task`, a spare or a resumed one, until the worker comes home.
void weft__worker_enter(struct weft__worker *worker, weft_task *task);

// Takes the task off its worker, and returns when something has resumed it. weft__park also calls
// the hooks and carries the thread's locals.
void weft__suspend(weft_task *task, weft__after_leaving then, void *arg);
void weft__park(weft_task *task, weft__after_leaving then, void *arg);

// Fails unstarted work for which there is no stack.
void weft__abandon(struct weft__work *work);

#endif
