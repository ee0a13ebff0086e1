#include "runtime/base/signal_mask.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/system.h"

struct start {
  void *(*main)(void *arg);
  void *arg;
  sigset_t added;
  uint32_t *taken;  // NULL if it is on the heap
};

// These come first, since a thread's first free() reserves a malloc arena of 64 MiB.
enum { STARTS = 256 };
static struct start starts[STARTS];
static uint32_t taken[STARTS];

// What Weft blocks beyond what the program did. Empty on the program's own threads.
static _Thread_local sigset_t added;

// The kernel kills a thread that causes one of these while it is blocked, and runs no handler.
static bool is_fault(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
         signal == SIGTRAP || signal == SIGSYS || signal == SIGABRT;
}

// Profilers sample whichever thread runs, and blocking the others would change what I/O does.
static bool is_inherited(int signal) {
  return signal == SIGPROF || signal == SIGVTALRM || signal == SIGPIPE || signal == SIGXFSZ ||
         signal == SIGTTIN || signal == SIGTTOU;
}

static struct start *new_start(void) {
  for (int i = 0; i < STARTS; i++) {
    if (WEFT__SWAP(&taken[i], 1)) continue;
    starts[i].taken = &taken[i];
    return &starts[i];
  }
  return calloc(1, sizeof(struct start));
}

void weft__masked_start_discard(void *start) {
  uint32_t *flag = ((struct start *)start)->taken;
  if (flag) {
    WEFT__STORE(flag, 0, RELEASE);  // pairs with new_start
  } else {
    free(start);
  }
}

void *weft__masked_start_make(void *(*main)(void *arg), void *arg, sigset_t *blocked) {
  struct start *start = new_start();
  if (!start) return NULL;
  start->main = main;
  start->arg = arg;
  sigset_t present;
  pthread_sigmask(SIG_BLOCK, NULL, &present);
  sigfillset(blocked);
  sigemptyset(&start->added);
  for (int signal = 1; signal < NSIG; signal++) {
    if (sigismember(blocked, signal) != 1) continue;  // libc's own
    const bool by_program = sigismember(&present, signal) && !sigismember(&added, signal);
    if (is_fault(signal) || (is_inherited(signal) && !by_program)) {
      sigdelset(blocked, signal);
    } else if (!by_program) {
      sigaddset(&start->added, signal);
    }
  }
  return start;
}

void *weft__masked_main(void *start) {
  const struct start own = *(struct start *)start;
  weft__masked_start_discard(start);
  added = own.added;
  void *result = own.main(own.arg);
  weft__deliver_raised_signals();
  return result;
}

// sigpending() adds the process's to the thread's. Only /proc tells them apart.
static uint64_t pending_for_thread(void) {
  static const char key[] = "SigPnd:";
  FILE *file = fopen("/proc/thread-self/status", "re");
  if (!file) return 0;
  uint64_t pending = 0;
  for (char line[128]; fgets(line, sizeof line, file);) {
    if (strncmp(line, key, strlen(key)) == 0) pending = strtoull(line + strlen(key), NULL, 16);
  }
  fclose(file);
  return pending;
}

// Never inlined, so that no caller keeps a thread-local address across a park.
__attribute__((noinline)) void weft__deliver_raised_signals(void) {
  sigset_t pending = {0}, raised;
  static const sigset_t none;  // glibc's sigisemptyset overlooks real-time signals
  sigpending(&pending);
  sigandset(&pending, &pending, &added);
  if (memcmp(&pending, &none, sizeof none) == 0) return;
  int saved = errno;
  const uint64_t own = pending_for_thread();
  sigemptyset(&raised);
  for (int signal = 1; signal < NSIG; signal++) {
    if (own >> (signal - 1) & 1 && sigismember(&pending, signal)) sigaddset(&raised, signal);
  }
  pthread_sigmask(SIG_UNBLOCK, &raised, NULL);
  pthread_sigmask(SIG_BLOCK, &raised, NULL);
  errno = saved;
}

static void restore_in_child(void) {
  pthread_sigmask(SIG_UNBLOCK, &added, NULL);
  sigemptyset(&added);
}

__attribute__((constructor)) static void register_fork_handler(void) {
  pthread_atfork(NULL, NULL, restore_in_child);
}
