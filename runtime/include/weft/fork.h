// Fork/join: the fine-grained way to start work. A fork allocates nothing, and is a direct call
// unless another worker takes it. Each function here joins what it forks, so a fork cannot be left
// behind. If no job waits, the call returns on the thread that made it, and that thread runs
// nothing else meanwhile.
//
// A job shares its task's scope, priority and local pointer, and may itself wait. It may use its
// forker's leases and mutexes. Those that it takes pass to the forker if it succeeds, and are
// released at once if it fails. Jobs do not look for cancellation; call weft_cancelled where it
// matters.
#ifndef WEFT_FORK_H_
#define WEFT_FORK_H_

#include <weft/internal/job.h>
#include <weft/types.h>

WEFT__BEGIN

// Calls `left` while `right` is open to other workers, and returns when both have ended. If `left`
// fails, that is the result, and `right` may not run. Tasks only; may park if a job does.
WEFT_MUST_CHECK WEFT__INLINE weft_status weft_fork_join(weft_task *task, weft_fn left,
                                                        void *left_arg, weft_fn right,
                                                        void *right_arg) {
  task = weft__free_slot(task);
  task->weft__data.call.fn = right;
  task->weft__data.call.arg = right_arg;
  weft_status status = left(weft__push(task, weft__run_call), left_arg);
  if (!weft__pop(task)) return weft__join_slow(task, weft__run_call, status);
  WEFT_TRY(status);
  return weft__after_right(task, right(task, right_arg));
}

// A word is an integer or a pointer.
typedef intptr_t (*weft_word_fn)(weft_task *task, intptr_t arg);

typedef struct weft_words {
  intptr_t left;
  intptr_t right;
} weft_words;

// As weft_fork_join, for functions that turn one word into another and cannot fail. Nothing passes
// through memory, which matters when a call does only nanoseconds of work. Both always run. An
// error from a hook fails the task's scope. Tasks only; may park if a job does.
WEFT_MUST_CHECK WEFT__INLINE weft_words weft_fork_words(weft_task *task, weft_word_fn left,
                                                        intptr_t left_arg, weft_word_fn right,
                                                        intptr_t right_arg) {
  task = weft__free_slot(task);
  task->weft__data.word_call.fn = right;
  task->weft__data.word_call.word = right_arg;
  weft_words results = {left(weft__push(task, weft__run_word_call), left_arg), 0};
  if (!weft__pop(task)) {
    results.right = weft__join_word_slow(task);
    return results;
  }
  results.right = right(task, task->weft__data.word_call.word);
  if (WEFT__RARELY(weft__is_flagged(task)))
    results.right = weft__end_right_word(task, results.right);
  return results;
}

typedef weft_status (*weft_index_fn)(weft_task *task, void *arg, size_t index);

// Calls `fn` for each index below `count`. During each call, all later indices are open to other
// workers. The result is the error of the lowest index that failed; higher ones may not run.
// Tasks only; may park if a job does.
WEFT_MUST_CHECK WEFT__INLINE weft_status weft_fork_each(weft_task *task, size_t count,
                                                        weft_index_fn fn, void *arg) {
  if (count == 0) return WEFT_OK;
  task = weft__free_slot(task);
  task->weft__data.rest.fn = fn;
  task->weft__data.rest.arg = arg;
  if (count == 1) return weft__fork_one(task);
  task->weft__data.rest.unclaimed = 1;
  task->weft__data.rest.end = count;
  weft_task *child = weft__push(task, weft__run_rest);
  weft_status status;
  for (size_t index = 0;;) {
    status = fn(child, arg, index++);
    if (WEFT__RARELY(status) || index == count - 1 || !weft__claim(task, index)) break;
  }
  if (!weft__pop(task)) return weft__join_rest_slow(task, status);
  WEFT_TRY(status);
  return weft__after_right(task, fn(task, arg, count - 1));
}

WEFT__END

#endif
