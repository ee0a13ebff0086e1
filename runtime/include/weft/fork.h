// Fork/join: the fine-grained way to start work. A fork lives in the caller's frame, allocates
// nothing, and is a direct call unless another worker takes it. Each function here joins what it
// forks, so a fork cannot be left behind.
//
// A forked job shares its task's scope, priority, local pointer and leases, and may itself wait.
// Jobs do not look for cancellation; call weft_cancelled where it matters.
#ifndef WEFT_FORK_H_
#define WEFT_FORK_H_

#include <weft/internal/job.h>
#include <weft/types.h>

WEFT__BEGIN

// Calls `left` while `right` is open to other workers, and returns when both have ended. If `left`
// fails, that is the result, and `right` may not run. Tasks only; may park.
WEFT_MUST_CHECK WEFT__INLINE weft_status weft_fork_join(weft_task *task, weft_fn left,
                                                        void *left_arg, weft_fn right,
                                                        void *right_arg) {
  struct weft__job job;
  struct weft__forks *forks = weft__forks_of(task);
  weft__push(task, forks, &job, right, right_arg);
  weft_status status = left(task, left_arg);
  if (!weft__pop(forks, &job)) return weft__join_slow(task, &job.done, status);
  WEFT_TRY(status);
  return weft__come_home(task, forks, right(task, job.arg));
}

// A word is an integer or a pointer.
typedef intptr_t (*weft_word_fn)(weft_task *task, intptr_t arg);

typedef struct weft_words {
  intptr_t left;
  intptr_t right;
} weft_words;

// As weft_fork_join, for functions that turn one word into another and cannot fail. Nothing passes
// through memory, which matters when a call does only nanoseconds of work. Both always run. An
// error from a hook fails the task's scope. Tasks only; may park.
WEFT_MUST_CHECK WEFT__INLINE weft_words weft_fork_words(weft_task *task, weft_word_fn left,
                                                        intptr_t left_arg, weft_word_fn right,
                                                        intptr_t right_arg) {
  struct weft__job job;
  struct weft__forks *forks = weft__forks_of(task);
  weft__push(task, forks, &job, (weft_fn) ~(uintptr_t)right, (void *)right_arg);
  weft_words results = {left(task, left_arg), 0};
  if (!weft__pop(forks, &job)) {
    results.right = weft__join_word_slow(task, &job.done);
    return results;
  }
  results.right = right(task, (intptr_t)job.arg);
  if (WEFT__RARELY(weft__forks_of(task) != forks))
    results.right = weft__move_word_back(task, forks, results.right);
  return results;
}

typedef weft_status (*weft_index_fn)(weft_task *task, void *arg, size_t index);

// Calls `fn` for each index below `count`. During each call, all later indices are open to other
// workers. The result is the error of the lowest index that failed; higher ones may not run.
// Tasks only; may park.
WEFT_MUST_CHECK WEFT__INLINE weft_status weft_fork_each(weft_task *task, size_t count,
                                                        weft_index_fn fn, void *arg) {
  if (count == 0) return WEFT_OK;
  struct weft__forks *forks = weft__forks_of(task);
  if (count > 1) {
    struct weft__rest rest = {fn, arg, 1, 1, count};
    struct weft__job job;
    weft__push(task, forks, &job, weft__run_rest, &rest);
    weft_status status;
    for (size_t index = 0;;) {
      status = fn(task, arg, index++);
      if (WEFT__RARELY(status) || index == count - 1) break;
      if (!weft__claim_index(forks, &job, &rest, index))
        return weft__claim_slow(task, &job.done, index);
    }
    if (!weft__pop(forks, &job)) return weft__join_slow(task, &job.done, status);
    WEFT_TRY(status);
  }
  return weft__come_home(task, forks, fn(task, arg, count - 1));
}

WEFT__END

#endif
