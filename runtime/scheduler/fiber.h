// A fiber is a stack with its slots for forks, and the state of the one task or stolen job that
// runs on it. A slot's index is its level. The code that was given a slot runs at that level, and
// the left side of its fork at the next.
#ifndef WEFT_RUNTIME_SCHEDULER_FIBER_H_
#define WEFT_RUNTIME_SCHEDULER_FIBER_H_

#include "runtime/base/stack.h"
#include "runtime/base/system.h"
#include "runtime/base/work.h"
#include "runtime/scheduler/claim_list.h"
#include "runtime/scheduler/registry.h"
#include "runtime/scheduler/waiter.h"

WEFT__BEGIN

// The slots that come with the stack. The first fork past them maps more.
#ifndef WEFT__FIRST_SLOTS
#define WEFT__FIRST_SLOTS 2048
#endif

// Forks at these levels always take the slow path, which checks the task and reads the modes. To do
// that at every level would cost several times what a fork does.
#ifndef WEFT__CHECKED_LEVELS
#define WEFT__CHECKED_LEVELS 3
#endif

// What a task shares with its forks and hands down to its children. It never changes, and lives in
// the frame that started the task or opened the scope.
struct weft__context {
  weft_scope *scope;
  const struct weft_lease *needed;  // what weft_task_lease returns
  const char *name;
  void *local;
  uint8_t priority;
  void *catcher;  // see weft__catcher
};

// A slot's flags.
enum {
  // Changed under the fiber's lock.
  WEFT__SEIZING = 1,
  WEFT__PUBLIC = 2,
  // Changed by the fiber's thread. The code at this level has claims or has moved, so a job that is
  // called here needs a mark. The second says the same of the next level.
  WEFT__HAS_STATE = 4,
  WEFT__CHILD_HAS_STATE = 8,
};

struct weft__slot {
  alignas(WEFT__LINE / 2) weft_task head;

  // Fixed before the slot is first used.
  struct weft__fiber *fiber;
  uint32_t level;

  uint32_t modes;    // at its latest fork that took the slow path
  weft_group *home;  // where the code at this level began, if it has moved since

  // The rest is set when the job is published.
  weft_fn job;
  const struct weft__context *context;
  struct weft__work stolen;  // as thieves get it
  struct weft__work queued;  // as it waits in a deque or queue, once its fiber has parked
  size_t split;  // for a fold: one more than the job's first index, once that is settled

  // For a shared job, which any number of threads may run; see weft__share.
  int64_t ripe_at;
  uint32_t max_runners;  // zero for an ordinary job
  uint32_t exhausted;

  uint32_t progress;       // see forks.h
  bool taken;              // no thief may have it, or have it again
  bool abandoned;          // it was queued, but there was no stack to run it on
  uint8_t noted_uncaught;  // C++ exceptions that were unwinding its stack when `modes` was read
  uint8_t uncaught;        // the same, as published
  weft_status status;
  struct weft__claim_batch *claim_batches;
};

struct weft__fiber {
  // Only the fiber's thread writes these.
  struct weft__worker *worker;
  const struct weft__context *context;  // NULL between tasks
  struct weft__work work;               // links it into a queue, or a list of free fibers
  struct weft__stack stack;
  size_t extent;               // of the stack; zero in the child of a fork()
  int hook_count;              // how many hooks there were when the task started
  const char *cannot_wait;     // see weft_task_forbid_waits
  const char *waits_for;       // see weft_task_describe_waits
  struct weft__work *origin;   // the job or spawned task that it runs
  struct weft__fiber *root;    // that of the spawned task whose job it runs, or itself
  struct weft__fiber *joiner;  // the fiber that lent it the thread, and gets it back

  uint32_t checked;      // the levels below this take the slow path
  uint32_t level_hint;   // near the first free slot
  uint32_t waited;       // the jobs below this level have been queued or stolen, and know of a park
  uint32_t ready_waits;  // since it last looked for other work
  int forkers_uncaught;  // see weft__forkers_uncaught
  bool is_invited;       // it runs a job whose `progress` may not count it; see invitation.h
  // Where its last lease was. Going back there keeps those cache lines on its core.
  uint32_t last_slot;
  struct weft__claims claims;

  // See wait.c.
  struct weft__waiter waiter;
  weft_scope *listens_to;
  struct weft__alarm *cancel_alarm;
  const struct weft__source *source;  // while it waits
  void *source_arg;
  weft_duration timeout;

  struct weft__listing listing;

  // Shared with thieves; see forks.h.
  alignas(WEFT__LINE / 2) uint32_t signal;
  alignas(WEFT__LINE / 2) uint32_t lock;
  uint32_t first_open;        // the level below which every job is taken
  uint32_t first_private;     // and below which every job is public
  uint32_t depth;             // how many steals lie between it and its root
  struct weft__slot *parent;  // the slot of the job that it runs, or NULL
  struct weft__slot *deep_slots;

  struct weft__slot slots[WEFT__FIRST_SLOTS];
};

// NULL if there is no memory.
struct weft__fiber *weft__fiber_create(size_t stack_size, void (*body)(struct weft__stack *stack));
// Returns false, and leaves the fiber usable, if the process is at its limit of mappings.
bool weft__fiber_destroy(struct weft__fiber *fiber);

static inline struct weft__slot *weft__slot_of(const weft_task *task) {
  return (struct weft__slot *)task;
}

static inline struct weft__fiber *weft__fiber_of(const weft_task *task) {
  return weft__slot_of(task)->fiber;
}

static inline const struct weft__context *weft__context_of(const weft_task *task) {
  return weft__fiber_of(task)->context;
}

static inline weft_task *weft__base_of(struct weft__fiber *fiber) {
  return &fiber->slots[0].head;
}

// NULL if nothing has gone that deep, which only a thief can find.
static inline struct weft__slot *weft__slot_at(struct weft__fiber *fiber, uint32_t level) {
  if (level < WEFT__FIRST_SLOTS) return &fiber->slots[level];
  struct weft__slot *deep = WEFT__LOAD(&fiber->deep_slots, ACQUIRE);  // pairs with weft__next_slot
  return deep ? &deep[level - WEFT__FIRST_SLOTS] : NULL;
}

// The level of `slot`, which is only compared, or UINT32_MAX if it is not the fiber's.
uint32_t weft__level_in(const struct weft__fiber *fiber, const struct weft__slot *slot);

// The slot after one whose fork is taking the slow path. Later forks there need not.
struct weft__slot *weft__next_slot(struct weft__slot *slot);

// Sends the slot's next fork down the slow path.
void weft__slow_down(struct weft__slot *slot);

// Does that for every fork up to the task's level, until the task ends.
void weft__check_forks_up_to(const weft_task *task);

weft_task *weft__first_free_slot(struct weft__fiber *fiber);

// Says that the code at the task's level has something to be seen to when it returns.
static inline void weft__note_state(weft_task *task) {
  if (WEFT__LOAD(&task->weft__flags, RELAXED) & WEFT__HAS_STATE) return;
  WEFT__OR(&task->weft__flags, WEFT__HAS_STATE);
  const struct weft__slot *slot = weft__slot_of(task);
  if (slot->level) {
    WEFT__OR(&weft__slot_at(slot->fiber, slot->level - 1)->head.weft__flags, WEFT__CHILD_HAS_STATE);
  }
}

static inline void weft__forget_state(struct weft__slot *slot) {
  slot->home = NULL;
  if (WEFT__LOAD(&slot->head.weft__flags, RELAXED) & WEFT__HAS_STATE) {
    WEFT__AND(&slot->head.weft__flags, ~(uint32_t)WEFT__HAS_STATE);
  }
}

// Snapshots read the context, so a probe must follow before the old one dies.
static inline void weft__set_context(struct weft__fiber *fiber,
                                     const struct weft__context *context) {
  WEFT__STORE(&fiber->context, context, RELEASE);  // pairs with a snapshot's load
}

WEFT__END

#endif
