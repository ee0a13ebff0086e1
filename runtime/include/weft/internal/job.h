// The part of fork/join that is inlined into callers. Nothing here is for users.
//
// Each fiber has an array of slots, and the `weft_task *` that a function gets is the first free
// one. A fork writes its job there and passes the next slot down. See runtime/forks.h.
#ifndef WEFT_INTERNAL_JOB_H_
#define WEFT_INTERNAL_JOB_H_

#include <weft/internal/atomic.h>
#include <weft/types.h>

WEFT__BEGIN

#define WEFT__INLINE static inline __attribute__((always_inline))
#define WEFT__RARELY(condition) __builtin_expect(!!(condition), 0)

enum { WEFT__SLOT_SIZE = 256 };

// The arguments of a job, and afterwards its result. A job that runs in its own slot overwrites
// them with its first fork, so it reads them first and writes its result last.
union weft__job_data {
  struct weft__call {
    weft_fn fn;
    void *arg;
  } call;
  struct weft__word_call {
    intptr_t (*fn)(weft_task *task, intptr_t arg);
    intptr_t word;
  } word_call;
  // The indices that one job of weft_fork_each stands for. Its forker takes them from the front.
  struct weft__rest {
    weft_status (*fn)(weft_task *task, void *arg, size_t index);
    void *arg;
    size_t unclaimed;
    size_t end;
    weft_status status;
  } rest;
};

// The head of a slot.
struct weft_task {
  weft_fn weft__job;             // gets the address of `weft__data`; NULL while the slot is free
  const uint32_t *weft__signal;  // what it points to is not zero: the next fork takes the slow path
  uint32_t weft__flags;          // not zero: the join takes the slow path
  union weft__job_data weft__data;
};

weft_task *weft__find_slot(weft_task *task);
weft_task *weft__fork_slow(weft_task *task);
weft_status weft__join_slow(weft_task *task, weft_fn job, weft_status left);
weft_status weft__end_right(weft_task *task, weft_status status);
intptr_t weft__join_word_slow(weft_task *task);
intptr_t weft__end_right_word(weft_task *task, intptr_t word);
bool weft__claim_slow(weft_task *task, size_t index);
weft_status weft__join_rest_slow(weft_task *task, weft_status status);
weft_status weft__fork_one(weft_task *task);

// The three kinds of job.
weft_status weft__run_call(weft_task *task, void *data);
weft_status weft__run_word_call(weft_task *task, void *data);
weft_status weft__run_rest(weft_task *task, void *data);

// A word in which the C++ header keeps where exceptions go. It is NULL when a spawned task or a
// scope's body starts, which may set it before anything else. Their forks share it.
void **weft__catcher(weft_task *task);

// For a job on a stack of its own: how many C++ exceptions were unwinding its forkers' stacks.
int weft__forkers_uncaught(const weft_task *task);

// The slot for a fork that was given `task`.
WEFT__INLINE weft_task *weft__free_slot(weft_task *task) {
  if (WEFT__RARELY(!task || WEFT__LOAD(&task->weft__job, RELAXED))) return weft__find_slot(task);
  return task;
}

WEFT__INLINE bool weft__is_signalled(const weft_task *task) {
  const uint32_t *signal = WEFT__LOAD(&task->weft__signal, RELAXED);
  return WEFT__LOAD(signal, RELAXED) != 0;
}

WEFT__INLINE bool weft__is_flagged(const weft_task *task) {
  return WEFT__LOAD(&task->weft__flags, ACQUIRE) != 0;  // pairs with a thief's clearing of its flag
}

// Opens the job whose data is in the slot, and returns the next slot.
WEFT__INLINE weft_task *weft__push(weft_task *task, weft_fn job) {
  WEFT__STORE(&task->weft__job, job, RELEASE);  // pairs with a seizing thief's load
  WEFT__LIGHT_BARRIER();
  if (WEFT__RARELY(weft__is_signalled(task))) return weft__fork_slow(task);
  return (weft_task *)(void *)((char *)task + WEFT__SLOT_SIZE);
}

// Returns whether the job is certain to be still the caller's, with nothing else to see to.
WEFT__INLINE bool weft__pop(weft_task *task) {
  WEFT__STORE(&task->weft__job, (weft_fn)NULL, RELAXED);
  WEFT__LIGHT_BARRIER();
  return !WEFT__RARELY(weft__is_flagged(task));
}

// The same for one index of a job that stays pushed.
WEFT__INLINE bool weft__claim(weft_task *task, size_t index) {
  WEFT__STORE(&task->weft__data.rest.unclaimed, index + 1, RELAXED);
  WEFT__LIGHT_BARRIER();
  if (!WEFT__RARELY(weft__is_flagged(task) || weft__is_signalled(task))) return true;
  return weft__claim_slow(task, index);
}

// Follows the direct call of a job that was popped.
WEFT__INLINE weft_status weft__after_right(weft_task *task, weft_status status) {
  return WEFT__RARELY(weft__is_flagged(task)) ? weft__end_right(task, status) : status;
}

WEFT__END

#endif
