// The part of fork/join that is inlined into callers. Nothing here is for users.
#ifndef WEFT_INTERNAL_JOB_H_
#define WEFT_INTERNAL_JOB_H_

#include <weft/event.h>
#include <weft/internal/atomic.h>
#include <weft/types.h>

WEFT__BEGIN

#define WEFT__INLINE static inline __attribute__((always_inline))
#define WEFT__RARELY(condition) __builtin_expect(!!(condition), 0)

// The head of anything that a deque or queue holds.
struct weft__work {
  struct weft__work *next;
  struct weft__work *last;
  weft_group *group;
  uint8_t kind;
  uint8_t rank;   // its priority, 0 being the highest
  uint8_t parts;  // of a spawned task's record
};

// A fork, in the forker's frame. The fork writes three words; publishing fills in the rest. To keep
// it to three, a job of weft_fork_words has its function's address complemented, which on Linux
// makes it negative, and `arg` holds first its argument and then its result.
struct weft__job {
  struct weft__work work;
  weft_fn private_fn;  // NULL once published
  void *arg;
  struct weft__job *older;
  weft_fn fn;
  const struct weft__context *context;
  weft_event done;
};

// The private end of a worker's deque: the running task's unpublished forks.
struct weft__forks {
  struct weft__job *newest;  // written by the worker alone
  char padding[120];         // thieves read `signal` without disturbing `newest`
  uint32_t signal;           // not zero: leave the fast path. See runtime/forks.h.
};

// The first field of every weft_task.
struct weft__task_head {
  struct weft__forks *forks;
};

// The indices that one job of weft_fork_each stands for. Its forker takes them from the front.
struct weft__rest {
  weft_status (*fn)(weft_task *task, void *arg, size_t index);
  void *arg;
  size_t unclaimed;  // written by the forker alone
  size_t begin;      // what `unclaimed` was when claims ended
  size_t end;
};

void weft__fork_slow(weft_task *task);
// `done` is the job's. The job's own address would be kept in a register from the fork to here.
weft_status weft__join_slow(weft_task *task, weft_event *done, weft_status status);
intptr_t weft__join_word_slow(weft_task *task, weft_event *done);
weft_status weft__claim_slow(weft_task *task, weft_event *done, size_t index);
weft_status weft__move_back(weft_task *task, const struct weft__forks *home, weft_status status);
intptr_t weft__move_word_back(weft_task *task, const struct weft__forks *home, intptr_t word);
weft_status weft__run_rest(weft_task *task, void *arg);  // `arg` is a struct weft__rest

// A word in which the C++ header keeps where exceptions go. It is NULL when a spawned task or a
// scope's body starts, which may set it before anything else. Their forks share it.
void **weft__catcher(weft_task *task);

// Read again after every call, since the task may have changed workers.
WEFT__INLINE struct weft__forks *weft__forks_of(const weft_task *task) {
  return ((const struct weft__task_head *)(const void *)task)->forks;
}

// Follows each store that a seizing thief must not miss.
WEFT__INLINE bool weft__is_signalled(const struct weft__forks *forks) {
  WEFT__LIGHT_BARRIER();
  return WEFT__LOAD(&forks->signal, ACQUIRE) != 0;  // pairs with that thief's unlock
}

// Returns whether the worker was signalled.
WEFT__INLINE bool weft__set_newest(struct weft__forks *forks, struct weft__job *job) {
  WEFT__STORE(&forks->newest, job, RELEASE);  // pairs with a seizing thief's load
  return weft__is_signalled(forks);
}

WEFT__INLINE void weft__push(weft_task *task, struct weft__forks *forks, struct weft__job *job,
                             weft_fn fn, void *arg) {
  job->private_fn = fn;
  job->arg = arg;
  job->older = WEFT__LOAD(&forks->newest, RELAXED);
  if (WEFT__RARELY(weft__set_newest(forks, job))) weft__fork_slow(task);
}

// Returns whether the job, pushed on `forks`, is certain to be still the caller's. A task that has
// changed workers has published its jobs, and a seizure leaves the signal set until the owner
// looks.
WEFT__INLINE bool weft__pop(struct weft__forks *forks, const struct weft__job *job) {
  return !WEFT__RARELY(!WEFT__LOAD(&job->private_fn, RELAXED)) &&
         !WEFT__RARELY(weft__set_newest(forks, job->older));
}

// The same for one index of a job that stays pushed.
WEFT__INLINE bool weft__claim_index(const struct weft__forks *forks, const struct weft__job *job,
                                    struct weft__rest *rest, size_t index) {
  WEFT__STORE(&rest->unclaimed, index + 1, RELAXED);
  return !WEFT__RARELY(!WEFT__LOAD(&job->private_fn, RELAXED)) &&
         !WEFT__RARELY(weft__is_signalled(forks));
}

// Ends a direct call that began on the worker `home`.
WEFT__INLINE weft_status weft__come_home(weft_task *task, const struct weft__forks *home,
                                         weft_status status) {
  if (WEFT__RARELY(weft__forks_of(task) != home)) return weft__move_back(task, home, status);
  return status;
}

WEFT__END

#endif
