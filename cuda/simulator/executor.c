#include "cuda/simulator/executor.h"

#include <signal.h>
#include <weft/internal/schedule_setting.h>

// Twins may block, so threads are added while ready work has none. H100s run 128 kernels at once.
enum { MAX_THREADS = 128 };

static weft_simulator_schedule schedule;
static uint64_t random_state;
static uint64_t last_sequence;
static TAILQ_HEAD(, sim_operation) ready = TAILQ_HEAD_INITIALIZER(ready);

static size_t threads, busy_threads;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;

static bool can_start(const struct sim_operation *operation) {
  const struct sim_device *device = weft__sim_device(operation->device);
  return !device->paused || device->fault;
}

static uint64_t next_random(void) {
  random_state = random_state * 6364136223846793005U + 1442695040888963407U;  // Knuth's MMIX
  return random_state >> 33;
}

// Says whether the `rank`th startable operation displaces the choice so far.
static bool displaces(const struct sim_operation *operation, const struct sim_operation *chosen,
                      uint64_t rank) {
  if (schedule == WEFT_SIMULATOR_RANDOM) return next_random() % rank == 0;
  if (operation->priority != chosen->priority) return operation->priority < chosen->priority;
  return (operation->sequence > chosen->sequence) == (schedule == WEFT_SIMULATOR_LIFO);
}

static struct sim_operation *choose(void) {
  struct sim_operation *chosen = NULL;
  struct sim_operation *operation = NULL;
  uint64_t rank = 0;
  TAILQ_FOREACH(operation, &ready, ready_link) {
    if (!can_start(operation)) continue;
    rank++;
    if (!chosen || displaces(operation, chosen, rank)) chosen = operation;
  }
  return chosen;
}

static void finish(struct sim_operation *operation) {
  struct sim_device *device = weft__sim_device(operation->device);
  operation->finished = true;
  clock_gettime(CLOCK_MONOTONIC, &operation->finish_time);
  TAILQ_REMOVE(&device->unfinished, operation, unfinished_link);
  device->usage.queued--;
  for (struct sim_edge *edge = operation->waiters; edge; edge = edge->next)
    if (--edge->waiter->blockers == 0) TAILQ_INSERT_TAIL(&ready, edge->waiter, ready_link);
  weft__sim_work_release(operation->work);
  weft__sim_assign(&operation, NULL);
}

static void run(struct sim_work *work, struct sim_device *device) {
  struct sim_thread *thread = weft__sim_thread();
  thread->in_work = true;
  weft__sim_unlock();
  cudaError_t fault = work->run(work->payload);
  weft__sim_lock();
  thread->in_work = false;
  device->usage.kernels_run += work->is_kernel;
  if (!device->fault) device->fault = fault;
}

// Runs one operation, if any can start. A faulted device's operations finish without running.
static bool step(void) {
  struct sim_operation *operation = choose();
  if (!operation) return false;
  TAILQ_REMOVE(&ready, operation, ready_link);
  struct sim_device *device = weft__sim_device(operation->device);
  if (operation->work && operation->work->run && !device->fault) run(operation->work, device);
  finish(operation);
  return true;
}

// The program's signals are for its own threads. Those that a twin causes, and a profiler's, pass.
static void unblock_own_signals(void) {
  static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, SIGPROF};
  sigset_t own;
  sigemptyset(&own);
  for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) sigaddset(&own, signals[i]);
  pthread_sigmask(SIG_UNBLOCK, &own, NULL);
}

static void *serve(void *unused) {
  unblock_own_signals();
  weft__sim_lock();
  for (;;) {
    busy_threads++;
    bool stepped = schedule == WEFT_SIMULATOR_THREADS && step();
    busy_threads--;
    if (stepped)
      weft__sim_wake();
    else
      pthread_cond_wait(&work_ready, &weft__sim.lock);
  }
  return unused;
}

static void forget_threads(void) {
  threads = busy_threads = 0;
  pthread_cond_init(&work_ready, NULL);
  pthread_cond_init(&progress, NULL);
  weft__sim_unlock();
}

// Death tests fork, and the child has none of the parent's threads.
static void prepare_for_forks(void) {
  pthread_atfork(weft__sim_lock, weft__sim_unlock, forget_threads);
}

// The thread inherits a full mask, so it takes no signal before it has set its own.
static bool start_masked(pthread_t *thread) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const int error = pthread_create(thread, NULL, serve, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return error == 0;
}

static bool add_thread(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, prepare_for_forks);
  pthread_t thread;
  if (threads == MAX_THREADS || !start_masked(&thread)) return false;
  pthread_setname_np(thread, "weft-simulator");
  pthread_detach(thread);
  threads++;
  return true;
}

void weft__sim_wake(void) {
  pthread_cond_broadcast(&progress);
  if (schedule != WEFT_SIMULATOR_THREADS) return;
  size_t wanted = busy_threads;
  struct sim_operation *operation = NULL;
  TAILQ_FOREACH(operation, &ready, ready_link) {
    if (!can_start(operation)) continue;
    if (++wanted > threads && !add_thread()) break;
    pthread_cond_signal(&work_ready);
  }
}

struct sim_operation *weft__sim_submit(struct sim_work *work, int device, int priority,
                                       struct sim_operation *const *after, size_t count) {
  struct sim_operation *operation = malloc(sizeof *operation + count * sizeof(struct sim_edge));
  if (!operation) return NULL;
  *operation = (struct sim_operation){.references = 2,  // the caller's, and one until it finishes
                                      .work = weft__sim_work_retain(work),
                                      .device = device,
                                      .priority = priority,
                                      .sequence = ++last_sequence};
  for (size_t i = 0; i < count; i++) {
    if (!after[i] || after[i]->finished) continue;
    struct sim_edge *edge = &operation->edges[operation->blockers++];
    *edge = (struct sim_edge){.waiter = operation, .next = after[i]->waiters};
    after[i]->waiters = edge;
  }
  TAILQ_INSERT_TAIL(&weft__sim_device(device)->unfinished, operation, unfinished_link);
  weft__sim_device(device)->usage.queued++;
  if (operation->blockers == 0) {
    TAILQ_INSERT_TAIL(&ready, operation, ready_link);
    weft__sim_wake();
  }
  return operation;
}

void weft__sim_assign(struct sim_operation **slot, struct sim_operation *operation) {
  if (operation) operation->references++;
  if (*slot && --(*slot)->references == 0) free(*slot);
  *slot = operation;
}

static bool step_as_caller(void) {
  if ((schedule == WEFT_SIMULATOR_THREADS && threads > 0) || !step()) return false;
  weft__sim_wake();
  return true;
}

static void make_progress(void) {
  if (!step_as_caller()) pthread_cond_wait(&progress, &weft__sim.lock);
}

static cudaError_t observe(struct sim_operation *operation, int device, bool block) {
  struct sim_operation *held = NULL;
  weft__sim_assign(&held, operation);
  if (!block) step_as_caller();
  while (block && held && !held->finished) make_progress();
  cudaError_t state = !held || held->finished ? cudaSuccess : cudaErrorNotReady;
  weft__sim_assign(&held, NULL);
  return weft__sim_device(device)->fault ? weft__sim_device(device)->fault : state;
}

cudaError_t weft__sim_query(struct sim_operation *operation, int device) {
  return observe(operation, device, false);
}

cudaError_t weft__sim_wait(struct sim_operation *operation, int device) {
  return observe(operation, device, true);
}

void weft__sim_wait_device(int device) {
  const uint64_t newest = last_sequence;
  for (;;) {
    const struct sim_operation *oldest = TAILQ_FIRST(&weft__sim_device(device)->unfinished);
    if (!oldest || oldest->sequence > newest) return;
    make_progress();
  }
}

bool weft__sim_parse_schedule(const char *text) {
  struct weft__schedule_setting setting;
  if (!weft__parse_schedule(text, &setting)) return false;
  schedule = (weft_simulator_schedule)setting.order;
  random_state = setting.seed;
  return true;
}

void weft_simulator_set_schedule(weft_simulator_schedule new_schedule, uint64_t seed) {
  weft__sim_lock();
  schedule = new_schedule;
  random_state = seed;
  weft__sim_wake();
  weft__sim_unlock();
}
