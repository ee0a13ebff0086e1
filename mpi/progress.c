#include "mpi/progress.h"

#include <stdlib.h>

// The main thread polls this many times without progress before it naps, for doubling times.
enum { SPINS = 256 };
static const weft_duration first_nap = 20 * WEFT_MICROSECOND;
static const weft_duration longest_nap = WEFT_MILLISECOND;

// `state` is SERVING while the main thread serves, plus IN_FLIGHT for each operation that has not
// ended.
enum { SERVING = 1, IN_FLIGHT = 2 };

struct progress {
  struct weft__mpi_requests requests;
  bool exclusive;           // this runtime holds `mpi_taken`
  bool funneled;            // the main thread polls, and uses the last two fields
  weft_poller *poller;      // otherwise
  weft_semaphore *wakeups;  // released after each post, and when the root task ends
  long state;               // each change pairs with the next
};

// MPI's thread level belongs to the process, and the pollers of two runtimes would overlap.
// Giving it up pairs with the next taker's swap.
static bool mpi_taken;

static void destroy(void *arg) {
  struct progress *progress = arg;
  if (progress->exclusive) WEFT__STORE(&mpi_taken, false, RELEASE);
  weft_semaphore_destroy(progress->wakeups);
  weft__mpi_requests_free(&progress->requests);
  free(progress);
}

static const weft_hooks hooks = {.on_destroy = destroy};

static const weft_error not_enrolled = {WEFT_INVALID, 0, "call weft_mpi_enrol first"};

static weft_poll poll_requests(void *arg) {
  struct progress *progress = arg;
  if (weft__mpi_poll(&progress->requests) > 0) return WEFT_POLL_PROGRESS;
  return progress->requests.count > 0 ? WEFT_POLL_PENDING : WEFT_POLL_IDLE;
}

static weft_status prepare(weft_runtime *runtime, struct progress *progress) {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  if (level < MPI_THREAD_MULTIPLE) {
    progress->exclusive = !WEFT__SWAP(&mpi_taken, true);
    if (!progress->exclusive)
      return weft_fail(WEFT_INVALID, 0, "enrolling two runtimes needs MPI_THREAD_MULTIPLE");
  }
  progress->funneled = level < MPI_THREAD_SERIALIZED;
  if (progress->funneled) return weft_semaphore_create(0, &progress->wakeups);
  return weft_poller_create(weft_runtime_host(runtime), poll_requests, progress, &progress->poller);
}

weft_status weft_mpi_enrol(weft_runtime *runtime) {
  if (!runtime) return weft_fail(WEFT_INVALID, 0, "weft_mpi_enrol: the runtime is NULL");
  int initialized = 0, finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  if (!initialized || finalized)
    return weft_fail(WEFT_INVALID, 0, "weft_mpi_enrol belongs between MPI_Init and MPI_Finalize");
  if (weft_hooks_find(runtime, &hooks)) return WEFT_OK;
  struct progress *progress = calloc(1, sizeof *progress);
  if (!progress) return weft_fail(WEFT_NO_MEMORY, 0, "no memory to enrol MPI");
  // A poller that is never requested is never called, so it may outlive `progress`.
  weft_status status = prepare(runtime, progress);
  if (!status) status = weft_hooks_add(runtime, &hooks, progress);
  if (status) destroy(progress);
  return status;
}

weft_status weft__mpi_submit(weft_task *task, struct weft__mpi_operation *operation) {
  if (!task) return weft_fail(WEFT_INVALID, 0, "only a task can park on an MPI request");
  struct progress *progress = weft_hooks_find(weft_task_runtime(task), &hooks);
  if (!progress) return &not_enrolled;
  if (progress->funneled && !(WEFT__ADD(&progress->state, IN_FLIGHT) & SERVING)) {
    WEFT__SUB(&progress->state, IN_FLIGHT);
    return weft_fail(WEFT_INVALID, 0, "below MPI_THREAD_SERIALIZED, start tasks with weft_mpi_run");
  }
  weft__mpi_post(&progress->requests, operation);
  if (progress->funneled)
    weft_semaphore_release(progress->wakeups);
  else
    weft_poller_request(progress->poller);
  return WEFT_OK;
}

struct root {
  struct progress *progress;
  weft_fn fn;
  void *arg;
  bool ended;  // pairs with the load in serve
};

static void end_root(void *arg, weft_status why) {
  (void)why;
  struct root *root = arg;
  WEFT__STORE(&root->ended, true, SEQ_CST);
  weft_semaphore_release(root->progress->wakeups);
}

static weft_status run_root(weft_task *task, void *arg) {
  struct root *root = arg;
  weft_status status = weft_scope_run(task, root->fn, root->arg, NULL);
  end_root(root, status);
  return status;
}

// Polls until the root has ended and no other task has an operation in flight either.
static void serve(struct progress *progress, struct root *root) {
  int spins = 0;
  weft_duration nap = first_nap;
  for (;;) {
    long ended = weft__mpi_poll(&progress->requests), idle = SERVING;
    if (ended > 0) WEFT__SUB(&progress->state, ended * IN_FLIGHT);
    if (WEFT__LOAD(&root->ended, SEQ_CST) && WEFT__CAS(&progress->state, &idle, 0)) return;
    if (ended == 0 && ++spins < SPINS) continue;
    weft_duration timeout = progress->requests.count > 0 ? nap : WEFT_FOREVER;
    if (ended > 0 || weft_semaphore_acquire(NULL, progress->wakeups, timeout) == WEFT_OK) {
      spins = 0;
      nap = first_nap;
    } else {
      spins = SPINS;
      nap = 2 * nap < longest_nap ? 2 * nap : longest_nap;
    }
  }
}

weft_status weft_mpi_run(weft_runtime *runtime, weft_fn fn, void *arg) {
  if (!runtime || !fn) return weft_fail(WEFT_INVALID, 0, "weft_mpi_run: an argument is NULL");
  struct progress *progress = weft_hooks_find(runtime, &hooks);
  if (!progress) return &not_enrolled;
  if (!progress->funneled) return weft_run(runtime, fn, arg, NULL);

  int is_main = 0;
  MPI_Is_thread_main(&is_main);
  if (!is_main || weft_task_current())
    return weft_fail(WEFT_INVALID, 0, "weft_mpi_run belongs on MPI's main thread, outside tasks");
  struct root root = {.progress = progress, .fn = fn, .arg = arg};
  weft_future *future = NULL;
  WEFT__OR(&progress->state, SERVING);
  weft_status status =
      weft_submit(runtime, run_root, &root, &(weft_options){.cleanup = end_root}, &future);
  if (status) end_root(&root, status);
  serve(progress, &root);
  if (status) return status;
  status = weft_future_wait(NULL, future, WEFT_UNINTERRUPTIBLE);
  weft_future_release(future);
  return status;
}
