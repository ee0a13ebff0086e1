// The model's threads: fibers on one real thread, each with its own copy of the thread-locals.
#include <stddef.h>

#include "runtime/base/stack.h"
#include "tests/model/checker/run.h"

enum { STACK_SIZE = 1 << 20, MAX_LOCALS = 256, NOBODY = -1, FREEZE = -2 };

struct thread {
  struct weft__stack *fiber;
  void *(*main)(void *arg);
  void *arg;
  enum { RUNNABLE, BLOCKED, FROZEN, ENDED } state;
  const void *blocked_on;
  int64_t deadline;
  int stalled_until;
  char locals[MAX_LOCALS];
};

extern char __start_model_locals[], __stop_model_locals[];

static struct weft__stack home;
static struct thread threads[MAX_THREADS];
static int thread_count;
static int freezable, may_be_stuck;

static size_t locals_size(void) {
  return (size_t)(__stop_model_locals - __start_model_locals);
}

bool is_thread_local(const void *address) {
  return (uintptr_t)address - (uintptr_t)__start_model_locals < locals_size();
}

static void switch_to(int next) {
  struct thread *from = &threads[run.thread], *to = &threads[next];
  if (to->state == BLOCKED && to->deadline > run.now) run.now = to->deadline;
  to->state = RUNNABLE;
  if (to == from) return;
  memcpy(from->locals, __start_model_locals, locals_size());
  memcpy(__start_model_locals, to->locals, locals_size());
  run.thread = next;
  run.observing = false;
  weft__stack_switch(from->fiber, to->fiber);
  run.observing = true;
}

// How much a thread deserves to run: 0 is most, and LAST_RESORT is only if nobody else can.
enum standing { READY, STALLED, SLEEPING, LAST_RESORT, UNABLE };

static enum standing standing_of(const struct thread *thread) {
  if (thread->state == RUNNABLE) return thread->stalled_until > run.step ? STALLED : READY;
  if (thread->state == FROZEN) return LAST_RESORT;
  if (thread->state == ENDED || thread->deadline == INT64_MAX) return UNABLE;
  return thread->deadline > run.now ? SLEEPING : READY;
}

static bool is_joining(const struct thread *thread) {
  return (uintptr_t)thread->blocked_on - (uintptr_t)threads < sizeof threads;
}

static void thaw(void) {
  int stuck = 0;
  for (int i = 0; i < thread_count; i++)
    stuck += threads[i].state == BLOCKED && !is_joining(&threads[i]);
  if (stuck > may_be_stuck) model_fail("not lock-free: %d threads wait for a frozen one", stuck);
}

static bool anyone_is_frozen(void) {
  for (int i = 0; i < thread_count; i++)
    if (threads[i].state == FROZEN) return true;
  return false;
}

// The plain choice is the most deserving thread, going round from `first`. Choosing one that sleeps
// makes its time pass.
static int pick(int first, bool may_freeze) {
  if (++run.step >= MAX_STEPS)
    model_fail(anyone_is_frozen() ? "not lock-free: threads spin on a frozen one"
                                  : "hang: the run does not end");
  int options[MAX_THREADS + 1], count = 0;
  enum standing best = UNABLE;
  options[0] = NOBODY;
  for (int turn = 0, i = first; turn < thread_count; turn++, i++) {
    if (i == thread_count) i = 0;
    enum standing standing = standing_of(&threads[i]);
    int other = i;
    enum standing others = standing;
    if (standing < best) {
      other = options[0], others = best;
      options[0] = i, best = standing;
    }
    if (others == READY || others == SLEEPING) options[++count] = other;
  }
  if (best == LAST_RESORT) thaw();
  if (may_freeze) options[++count] = FREEZE;
  return options[choose_thread(count + 1)];
}

static void give_way(void) {
  int next = pick(run.thread + 1, false);
  if (next == NOBODY) model_fail("hang: every thread is blocked");
  switch_to(next);
}

void threads_step(void) {
  struct thread *self = &threads[run.thread];
  self->stalled_until = 0;
  int next = pick(run.thread, run.thread == freezable);
  if (next == FREEZE) {
    freezable = NOBODY;
    self->state = FROZEN;
    give_way();
  } else if (next != run.thread) {
    self->stalled_until = run.step + choose_stall();
    switch_to(next);
  }
}

int model_yield(void) {
  run.now += WEFT_MICROSECOND;
  give_way();
  return 0;
}

void model_allow_freezing(int stuck) {
  freezable = run.thread;
  may_be_stuck = stuck;
}

void block_on(const void *object, int64_t deadline) {
  struct thread *self = &threads[run.thread];
  self->state = BLOCKED;
  self->blocked_on = object;
  self->deadline = deadline;
  give_way();
}

void wake(const void *object, int count) {
  for (; count > 0; count--) {
    int waiting[MAX_THREADS], found = 0;
    for (int i = 0; i < thread_count; i++)
      if (threads[i].state == BLOCKED && threads[i].blocked_on == object) waiting[found++] = i;
    if (found == 0) return;
    threads[waiting[count < found ? choose_thread(found) : 0]].state = RUNNABLE;
  }
}

// A fiber serves the same thread in every run.
static void thread_main(struct weft__stack *fiber) {
  for (run.observing = true;;) {
    struct thread *self = &threads[run.thread];
    self->main(self->arg);
    self->state = ENDED;
    wake(self, 1);
    if (run.thread != 0) {
      give_way();
      continue;
    }
    for (int i = 1; i < thread_count; i++)
      if (threads[i].state != ENDED) model_fail("thread %d outlives the scenario", i);
    run.observing = false;
    weft__stack_switch(fiber, &home);
    run.observing = true;
  }
}

// A thread that the caller has joined leaves its index, and its clock runs on.
static int free_index(void) {
  for (int i = 0; i < thread_count; i++)
    if (threads[i].state == ENDED && run.clocks[run.thread].of[i] == run.clocks[i].of[i]) return i;
  if (thread_count == MAX_THREADS) model_fail("too many threads");
  return thread_count++;
}

int model_spawn(pthread_t *thread, void *(*main)(void *arg), void *arg) {
  int index = free_index();
  threads[index] = (struct thread){.fiber = threads[index].fiber, .main = main, .arg = arg};
  if (index) release(&run.clocks[index]);
  run.clocks[index].of[index]++;
  *thread = (pthread_t)index;
  return 0;
}

int model_join(pthread_t thread) {
  while (threads[thread].state != ENDED) block_on(&threads[thread], INT64_MAX);
  acquire(&run.clocks[thread]);
  return 0;
}

int model_try_join(pthread_t thread) {
  return threads[thread].state == ENDED ? model_join(thread) : -1;
}

static void *call(void *scenario) {
  (*(void (**)(void))scenario)();
  return NULL;
}

void threads_run(void (*scenario)(void)) {
  if (locals_size() > MAX_LOCALS) model_fail("too many thread-locals");
  for (int i = 0; i < MAX_THREADS && !threads[i].fiber; i++)
    threads[i].fiber = weft__stack_create(STACK_SIZE, sizeof home, 0, thread_main);
  thread_count = 0;
  freezable = NOBODY;
  memset(__start_model_locals, 0, locals_size());
  pthread_t first = 0;
  model_spawn(&first, call, (void *)&scenario);
  weft__stack_switch(&home, threads[first].fiber);
}
