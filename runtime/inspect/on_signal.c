// A snapshot takes locks and memory, so the handler only wakes a thread that writes it.
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/system.h"
#include "runtime/base/topology.h"
#include "runtime/inspect/snapshot.h"
#include "runtime/scheduler/registry.h"

static sem_t signals;

// Under the registry's lock.
static struct request {
  FILE *file;
  weft_format format;
} request;
static pid_t served_process;

static void on_signal(int signal) {
  (void)signal;
  int saved = errno;
  sem_post(&signals);
  errno = saved;
}

static void *serve(void *arg) {
  for (;;) {
    if (sem_wait(&signals) != 0) continue;
    weft__registry_lock();
    struct request copy = request;
    weft__registry_unlock();
    weft_status status = weft_snapshot_write(copy.file, copy.format);
    if (status) fprintf(stderr, "weft: %s\n", status->message);
  }
  return arg;
}

static weft_status start_serving(void) {
  if (served_process == getpid()) return WEFT_OK;
  sem_init(&signals, 0, 0);
  pthread_t thread;
  WEFT_TRY(weft__thread_start(&thread, "weft-snapshot", NULL, serve, NULL));
  pthread_detach(thread);
  served_process = getpid();
  return WEFT_OK;
}

// A handler that returns from a fault meets it again.
static bool is_usable(int signal) {
  static const int refused[] = {SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGILL, SIGFPE};
  for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
    if (signal == refused[i]) return false;
  }
  return sigaction(signal, NULL, NULL) == 0;
}

weft_status weft_snapshot_on_signal(int signal, FILE *file, weft_format format) {
  WEFT_TRY(weft__snapshot_check_output(file, format));
  if (!is_usable(signal)) {
    return weft_fail(WEFT_INVALID, 0, "signal %d cannot be used to ask for snapshots", signal);
  }
  weft__registry_lock();
  request = (struct request){file, format};
  weft_status status = start_serving();
  weft__registry_unlock();
  if (status) return status;
  sigaction(signal, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
  return WEFT_OK;
}
