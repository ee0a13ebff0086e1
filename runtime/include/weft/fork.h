// Fork/join: the fine-grained way to start work. A fork allocates nothing, and is a direct call
// unless another worker takes it. Each call here joins what it forks, so a fork cannot be left
// behind. If no job waits, the call returns on the thread that made it, and that thread runs
// nothing else meanwhile.
//
// A job shares its task's scope, priority and local pointer, and may itself wait. It may use its
// forker's leases and mutexes. Those that it takes pass to the forker if it succeeds, and are
// released at once if it returns an error. Jobs do not look for cancellation; call weft_cancelled
// where it matters.
//
// A job starts in its forker's floating-point modes. One that is stolen from more than three forks
// deep has those of the fork or loop around it.
//
// Everything here is for tasks only, and may park if a job does. NULL stands for the current task;
// with none, or with a captured one, the process aborts with a message.
#ifndef WEFT_FORK_H_
#define WEFT_FORK_H_

#include <weft/internal/job_types.h>
#include <weft/types.h>

// ---- Functions of your own types ----
// Arguments and results travel by value, and stay in registers unless the job is stolen. An error
// from a hook fails the task's scope.

// Declares `static inline R name(weft_task *task, ...)` as a function that can be forked. It has
// from one to six further parameters, of these types. They take at most 64 bytes together, as does
// the result.
#define WEFT_FORKABLE(R, name, ...) WEFT__FORKABLE(R, name, __VA_ARGS__)

// Makes two calls of such functions, the right one open to other workers. Both always run. Each is
// written as `(result, name, arguments...)`, and gets its task from Weft:
//
//   WEFT_FORK(task, (a, fib, n - 1), (b, fib, n - 2));
#define WEFT_FORK(task, left, right) WEFT__FORK_VALUES(task, left, right)

// The same for `static inline R name(weft_task *task, size_t index, ...)`. `R combine(R left, R
// right)` must be associative, since stealing changes how results are grouped, but not their order.
#define WEFT_FOLDABLE(R, name, combine, ...) WEFT__FOLDABLE(R, name, combine, __VA_ARGS__)

// Calls such a function for each index below `count`. During each call, all later indices are open
// to other workers. `each` is `(sum, name, arguments...)`, and the results are combined into `sum`:
//
//   WEFT_FOLD(task, node->child_count, (total, count_leaves, node));
#define WEFT_FOLD(task, count, each) WEFT__FOLD_VALUES(task, count, each)

// ---- Functions of a pointer, which may fail ----

typedef weft_status (*weft_index_fn)(weft_task *task, void *arg, size_t index);

// Calls `left` while `right` is open to other workers, and returns when both have ended. If `left`
// fails, that is the result, and `right` may not run.
WEFT_MUST_CHECK WEFT__INLINE weft_status weft_fork_join(weft_task *task, weft_fn left,
                                                        void *left_arg, weft_fn right,
                                                        void *right_arg) {
  struct weft__args__plain first = {left, left_arg}, second = {right, right_arg};
  char none;
  weft_status status;
  WEFT__FORK(status, task, weft__call__plain, first, none, weft__call__plain, second, none,
             weft__job__plain, false);
  return status;
}

// Calls `fn` for each index below `count`. During each call, all later indices are open to other
// workers. The result is the error of the lowest index that failed; higher ones may not run.
WEFT_MUST_CHECK WEFT__INLINE weft_status weft_fork_each(weft_task *task, size_t count,
                                                        weft_index_fn fn, void *arg) {
  struct weft__args__indexed args = {fn, arg};
  char none = 0;
  weft_status status;
  WEFT__FOLD(status, task, count, *weft__fold__indexed(), weft__call__indexed,
             weft__combine__indexed, args, none, none);
  return status;
}

// A word is an integer or a pointer.
typedef intptr_t (*weft_word_fn)(weft_task *task, intptr_t arg);

typedef struct weft_words {
  intptr_t left;
  intptr_t right;
} weft_words;

WEFT_FORKABLE(intptr_t, weft__word_of, weft_word_fn, intptr_t);

WEFT__INLINE intptr_t weft__word_of(weft_task *task, weft_word_fn fn, intptr_t arg) {
  return fn(task, arg);
}

// WEFT_FORK for functions of one word, which need no declaring.
WEFT_MUST_CHECK WEFT__INLINE weft_words weft_fork_words(weft_task *task, weft_word_fn left,
                                                        intptr_t left_arg, weft_word_fn right,
                                                        intptr_t right_arg) {
  weft_words results;
  WEFT_FORK(task, (results.left, weft__word_of, left, left_arg),
            (results.right, weft__word_of, right, right_arg));
  return results;
}

#endif
