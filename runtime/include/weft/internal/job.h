// The part of fork/join that is inlined into callers. Nothing here is for users.
//
// Each fiber has an array of slots, and the `weft_task *` that a function gets is the first free
// one. A fork writes its job there and passes the next slot down. See runtime/scheduler/forks.h.
#ifndef WEFT_INTERNAL_JOB_H_
#define WEFT_INTERNAL_JOB_H_

#include <weft/internal/atomic.h>
#include <weft/types.h>

// Copies a value of plain bytes. As memcpy it would hide its fields from the optimizer.
#ifdef __cplusplus
#include <new>
#define WEFT__COPY(type, to, from) \
  (void)::new ((void *)(to))(type)(*(type const *)(const void *)(from))
#else
#define WEFT__COPY(type, to, from) (*(type *)(void *)(to) = *(type const *)(const void *)(from))
#endif

WEFT__BEGIN

#define WEFT__INLINE static inline __attribute__((always_inline))
#define WEFT__RARELY(condition) __builtin_expect(!!(condition), 0)

enum { WEFT__SLOT_SIZE = 320, WEFT__JOB_BYTES = 64 };

// The head of a slot.
struct weft_task {
  weft_fn weft__job;             // gets the address of `weft__data`; NULL while the slot is free
  const uint32_t *weft__signal;  // what it points to is not zero: the next fork takes the slow path
  uint32_t weft__flags;          // not zero: the join takes the slow path
  const uint32_t *weft__fiber_signal;  // what `weft__signal` normally is
  // The job of a fold stands for these indices. Its forker takes them from the front.
  size_t weft__unclaimed;
  size_t weft__end;
  // A job's arguments, and afterwards its result. One that runs in its own slot overwrites them
  // with its first fork, so it reads them first and writes its result last.
  __attribute__((aligned(16))) unsigned char weft__data[WEFT__JOB_BYTES];
};

// How the library runs the indices of a fold that have left their forker's loop.
struct weft__fold_type {
  weft_fn job;  // passes this to weft__run_rest
  weft_status (*call)(weft_task *task, const void *args, size_t index, void *result);
  void (*combine)(const void *args, void *left, const void *right);
};

// The status of a job whose result is an error, which is not Weft's to report.
extern const weft_error weft__job_failed;

weft_task *weft__find_slot(weft_task *task);
weft_task *weft__fork_slow(weft_task *task);
// If the job does not run, the first word of its result is zero.
weft_status weft__join_slow(weft_task *task, weft_fn job, weft_status left);
// The job runs whatever `left` is, and errors from hooks go to the scope.
weft_status weft__join_both_slow(weft_task *task, weft_fn job, weft_status left);
void weft__end_right(weft_task *task, weft_status status);
bool weft__claim_slow(weft_task *task, size_t index);
weft_status weft__join_rest_slow(weft_task *task, const struct weft__fold_type *type,
                                 weft_status left);
weft_status weft__run_rest(weft_task *task, void *data, const struct weft__fold_type *type);

// A word in which the C++ header keeps where exceptions go. It is NULL when a spawned task or a
// scope's body starts, which may set it before anything else. Their forks share it.
void **weft__catcher(weft_task *task);

// For a job on a stack of its own: how many C++ exceptions were unwinding its forkers' stacks.
int weft__forkers_uncaught(const weft_task *task);

// The slot for a fork that was given `task`.
WEFT__INLINE weft_task *weft__free_slot(weft_task *task) {
  // gcc counts this as a call, and so takes a recursion's base case to be likely, and inlines it.
  WEFT__LIGHT_BARRIER();
  if (WEFT__RARELY(!task || WEFT__LOAD(&task->weft__job, RELAXED))) return weft__find_slot(task);
  return task;
}

WEFT__INLINE bool weft__is_flagged(const weft_task *task) {
  return WEFT__LOAD(&task->weft__flags, ACQUIRE) != 0;  // pairs with a thief's clearing of its flag
}

// Opens the job whose data is in the slot, and returns the next slot.
WEFT__INLINE weft_task *weft__push(weft_task *task, weft_fn job) {
  WEFT__STORE(&task->weft__job, job, RELEASE);  // pairs with a seizing thief's load
  WEFT__LIGHT_BARRIER();
  const uint32_t *signal = WEFT__LOAD(&task->weft__signal, RELAXED);
  if (WEFT__RARELY(WEFT__LOAD(signal, RELAXED))) return weft__fork_slow(task);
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
  WEFT__STORE(&task->weft__unclaimed, index + 1, RELAXED);
  WEFT__LIGHT_BARRIER();
  const uint32_t *signal = task->weft__fiber_signal;
  const uint32_t flags = WEFT__LOAD(&task->weft__flags, ACQUIRE);  // as in weft__is_flagged
  return !WEFT__RARELY(flags | WEFT__LOAD(signal, RELAXED)) || weft__claim_slow(task, index);
}

// Follows the direct call of a job, in its own slot.
WEFT__INLINE weft_status weft__after_popped(weft_task *task, weft_status status) {
  if (WEFT__RARELY(weft__is_flagged(task))) weft__end_right(task, status);
  return status;
}

// Every fork is one of these two, which set `status`. They are macros because a compiler unrolls a
// recursion only if it sees the calls from the start. A `call` has the form of a weft__fold_type's,
// and `args`, `result` and `sum` are variables of plain bytes.

// Unless `both` is set, the right side may not run if the left fails. `job` runs it in a slot's
// data.
#define WEFT__FORK(status, task, left_call, left_args, left_result, call, args, result, job, both) \
  do {                                                                                             \
    weft_task *const weft__slot = weft__free_slot(task);                                           \
    WEFT__COPY(__typeof__(args), weft__slot->weft__data, &(args));                                 \
    (status) = left_call(weft__push(weft__slot, job), &(left_args), 0, &(left_result));            \
    if (!weft__pop(weft__slot)) {                                                                  \
      (status) = ((both) ? weft__join_both_slow : weft__join_slow)(weft__slot, job, status);       \
      WEFT__COPY(__typeof__(result), &(result), weft__slot->weft__data);                           \
    } else if ((both) || !WEFT__RARELY(status)) {                                                  \
      (status) = weft__after_popped(weft__slot, call(weft__slot, &(args), 0, &(result)));          \
    }                                                                                              \
  } while (0)

// Combines the result of each index into `sum`, in order. `count` is a variable too.
#define WEFT__FOLD(status, task, count, type, call, combine, args, result, sum)              \
  do {                                                                                       \
    (status) = WEFT_OK;                                                                      \
    if ((count) == 0) break;                                                                 \
    weft_task *const weft__slot = weft__free_slot(task);                                     \
    bool weft__popped = true;                                                                \
    if ((count) > 1 || WEFT__RARELY(weft__is_flagged(weft__slot))) {                         \
      WEFT__COPY(__typeof__(args), weft__slot->weft__data, &(args));                         \
      weft__slot->weft__unclaimed = (count) > 1;                                             \
      weft__slot->weft__end = (count);                                                       \
      weft_task *const weft__child = weft__push(weft__slot, (type).job);                     \
      for (size_t weft__index = 0; weft__index < (count) - 1;) {                             \
        (status) = call(weft__child, &(args), weft__index++, &(result));                     \
        if (WEFT__RARELY(status)) break;                                                     \
        combine(&(args), &(sum), &(result));                                                 \
        if (weft__index == (count) - 1 || !weft__claim(weft__slot, weft__index)) break;      \
      }                                                                                      \
      weft__popped = weft__pop(weft__slot);                                                  \
    }                                                                                        \
    if (!weft__popped) {                                                                     \
      (status) = weft__join_rest_slow(weft__slot, &(type), status);                          \
      WEFT__COPY(__typeof__(result), &(result), weft__slot->weft__data);                     \
    } else if (!WEFT__RARELY(status)) {                                                      \
      (status) =                                                                             \
          weft__after_popped(weft__slot, call(weft__slot, &(args), (count) - 1, &(result))); \
    }                                                                                        \
    if (!WEFT__RARELY(status)) combine(&(args), &(sum), &(result));                          \
  } while (0)

// For a fold whose jobs cannot fail: gives the error of a hook to the task's scope.
void weft__fail_scope(weft_task *task, weft_status status);

WEFT__END

#endif
