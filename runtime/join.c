#include "runtime/join.h"

#include <weft/fork.h>
#include <weft/inspect.h>

#include "runtime/debug.h"
#include "runtime/forks.h"
#include "runtime/ready.h"
#include "runtime/runtime.h"
#include "runtime/scope.h"
#include "runtime/task.h"

// A guest that parks is gone for good, and a worker must be woken in its place, which takes about
// this long. So it first waits this long for a stolen job.
#define GUEST_PATIENCE (50 * WEFT_MICROSECOND)

void weft__fork_slow(weft_task *task) {
  struct weft__worker *worker = weft__worker_of(task);
  weft__forks_publish(worker);
  if (worker->runtime->debug) weft__debug_after_fork(task);
}

static bool takes_a_word(weft_fn fn) {
  return (intptr_t)fn < 0;
}

static weft_status call(weft_task *task, weft_fn fn, struct weft__job *job) {
  if (!takes_a_word(fn)) return fn(task, job->arg);
  job->arg = (void *)((weft_word_fn) ~(uintptr_t)fn)(task, (intptr_t)job->arg);
  return WEFT_OK;
}

static weft_status await(weft_task *task, struct weft__job *job) {
  const struct weft__worker *worker = weft__worker_of(task);
  if (worker->is_seat && !worker->runtime->debug && !weft__deque_has_work(&worker->deque)) {
    int64_t deadline = weft__now() + GUEST_PATIENCE;
    for (unsigned spins = 0; !weft_event_is_set(&job->done) && weft__now() < deadline;) {
      weft__relax(&spins);
    }
  }
  const char *described = weft_task_describe_waits(task, "a join");
  weft_status status = weft_event_wait(task, &job->done, WEFT_UNINTERRUPTIBLE);
  weft_task_describe_waits(task, described);
  return status;
}

weft_status weft__join_slow(weft_task *task, weft_event *done, weft_status status) {
  struct weft__job *job = WEFT__CONTAINER(done, struct weft__job, done);
  struct weft__worker *worker = weft__worker_of(task);
  weft__forks_publish(worker);
  weft__end_claims(job);
  weft_fn fn = job->private_fn;
  weft_group *home = fn ? worker->group : job->work.group;
  if (!fn && home == worker->group && weft__take_back(worker, &job->work)) fn = job->fn;
  if (!fn) {
    weft_status stolen = await(task, job);
    // All that a job of words can report is that there was no stack to run it on.
    if (stolen && takes_a_word(job->fn)) fn = job->fn;
    if (!status) status = stolen;
  }
  if (fn && (!status || takes_a_word(fn))) status = call(task, fn, job);
  weft__go_to(task, home);
  return status;
}

intptr_t weft__join_word_slow(weft_task *task, weft_event *done) {
  weft__join_slow(task, done, WEFT_OK);
  return (intptr_t)WEFT__CONTAINER(done, struct weft__job, done)->arg;
}

// Whoever published the job saw the claim on `index` or did not, and the job's `begin` says which.
weft_status weft__claim_slow(weft_task *task, weft_event *done, size_t index) {
  const struct weft__rest *rest = WEFT__CONTAINER(done, struct weft__job, done)->arg;
  weft__forks_publish(weft__worker_of(task));
  return weft__join_slow(task, done,
                         rest->begin > index ? rest->fn(task, rest->arg, index) : WEFT_OK);
}

weft_status weft__move_back(weft_task *task, const struct weft__forks *home, weft_status status) {
  weft__go_to(task, WEFT__CONTAINER(home, const struct weft__worker, forks)->group);
  return status;
}

intptr_t weft__move_word_back(weft_task *task, const struct weft__forks *home, intptr_t word) {
  weft__move_back(task, home, WEFT_OK);
  return word;
}

// Halving lets thieves share the indices out in a logarithmic number of steals.
weft_status weft__run_rest(weft_task *task, void *arg) {
  const struct weft__rest *rest = arg;
  if (rest->end - rest->begin == 1) return rest->fn(task, rest->arg, rest->begin);
  size_t middle = rest->begin + (rest->end - rest->begin) / 2;
  struct weft__rest left = {rest->fn, rest->arg, rest->begin, rest->begin, middle};
  struct weft__rest right = {rest->fn, rest->arg, middle, middle, rest->end};
  return weft_fork_join(task, weft__run_rest, &left, weft__run_rest, &right);
}

void weft__job_run(weft_task *task, struct weft__job *job) {
  weft__task_begin(task, job->context);
  weft_status status = weft__task_end(task, call(task, job->fn, job));
  if (takes_a_word(job->fn)) {
    weft__scope_fail(job->context->scope, status);
    status = WEFT_OK;
  }
  weft_event_set(&job->done, status);
}
