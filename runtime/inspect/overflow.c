#include "runtime/inspect/overflow.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/scheduler/current.h"
#include "runtime/scheduler/group.h"

static struct sigaction previous;
static pthread_key_t mapped_stack;
// The thread's weft__this_thread(). In a library from dlopen(), a thread's first use of a
// thread-local variable calls malloc(), so the handler uses none.
static pthread_key_t own_state;
static bool has_keys;

// All that the handler calls outside this file. The loader fills in data as it loads a library,
// whereas it may bind a call only when that is first made, under its lock.
static const volatile struct {
  __typeof__(write) *write;
  __typeof__(strlen) *strlen;
  __typeof__(raise) *raise;
  __typeof__(sigaction) *set_action;
  __typeof__(pthread_getspecific) *get_specific;
  int *(*error_number)(void);
} libc = {write, strlen, raise, sigaction, pthread_getspecific, __errno_location};

static void say(const char *text) {
  if (libc.write(STDERR_FILENO, text, libc.strlen(text)) < 0) return;  // there is nobody to tell
}

static void say_number(size_t number) {
  char digits[24] = "", *first = digits + sizeof digits - 1;
  do *--first = (char)('0' + number % 10);
  while (number /= 10);
  say(first);
}

static void report(const struct weft__fiber *fiber) {
  const char *name = fiber->context ? fiber->context->name : NULL;
  say("weft: stack overflow in task #");
  say_number(fiber->listing.id);
  if (name) {
    say(" \"");
    say(name);
    say("\"");
  }
  say(" on ");
  say(fiber->work.group->name);
  say(": its stack is ");
  say_number(fiber->stack.size >> 10);
  say(" KiB; see weft_runtime_options.stack_size\n");
}

static bool is_in_guard(const struct weft__fiber *fiber, const void *address) {
  return fiber && (uintptr_t)fiber->stack.bottom - 1 - (uintptr_t)address < WEFT__GUARD_SIZE;
}

static void hand_on(int signal, siginfo_t *info, void *context) {
  bool was_sent = info->si_code <= 0;
  if (previous.sa_handler == SIG_IGN && was_sent) return;
  if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN ||
      (unsigned)previous.sa_flags & SA_RESETHAND) {
    libc.set_action(signal, &previous, NULL);
    if (was_sent) libc.raise(signal);  // a fault happens again by itself
  } else if (previous.sa_flags & SA_SIGINFO) {
    previous.sa_sigaction(signal, info, context);
  } else {
    previous.sa_handler(signal);
  }
}

static void on_fault(int signal, siginfo_t *info, void *context) {
  int saved = *libc.error_number();
  const struct weft__thread *thread = libc.get_specific(own_state);
  const struct weft__worker *worker = thread ? thread->worker : NULL;
  if (worker && info->si_code > 0) {
    // A task that is leaving its thread is no longer `running`, but is still on its stack.
    if (is_in_guard(worker->running, info->si_addr)) report(worker->running);
    if (is_in_guard(worker->handover.fiber, info->si_addr)) report(worker->handover.fiber);
  }
  *libc.error_number() = saved;
  hand_on(signal, info, context);
}

static void unmap_stack(void *memory) {
  weft__signal_stack_end();
  munmap(memory, WEFT__SIGNAL_STACK_SIZE);
}

void weft__overflow_prepare(void) {
  has_keys = pthread_key_create(&mapped_stack, unmap_stack) == 0 &&
             pthread_key_create(&own_state, NULL) == 0;
}

void weft__overflow_install(void) {
  if (!has_keys) return;
  sigaction(SIGSEGV, NULL, &previous);
  const int kept = previous.sa_flags & (SA_NODEFER | SA_RESTART);
  const struct sigaction action = {.sa_sigaction = on_fault,
                                   .sa_mask = previous.sa_mask,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK | kept};
  sigaction(SIGSEGV, &action, NULL);
}

bool weft__signal_stack_begin(void *memory) {
  if (has_keys) pthread_setspecific(own_state, weft__this_thread());
  stack_t present;
  const stack_t stack = {.ss_sp = memory, .ss_size = WEFT__SIGNAL_STACK_SIZE};
  return sigaltstack(NULL, &present) == 0 && present.ss_flags & SS_DISABLE &&
         sigaltstack(&stack, NULL) == 0;
}

void weft__signal_stack_end(void) {
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

// If this fails, an overflow on this thread still hits its guard, but says nothing.
void weft__signal_stack_map(void) {
  if (!has_keys) return;
  void *memory = mmap(NULL, WEFT__SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) return;
  if (!weft__signal_stack_begin(memory)) {
    munmap(memory, WEFT__SIGNAL_STACK_SIZE);
  } else if (pthread_setspecific(mapped_stack, memory) != 0) {
    unmap_stack(memory);
  }
}
