// Loads each plug-in that is named, runs them all on a thread, and unloads them. Then it does what
// would call into one that was gone: that thread's exit, a fork, a fault, and its own exit.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_PLUGINS = 8, PAGE = 4096 };

static _Thread_local volatile int allocations;
static char *forbidden;

void *__libc_malloc(size_t size);

void *malloc(size_t size) {
  allocations++;
  return __libc_malloc(size);
}

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "%s\n", what);
  _exit(EXIT_FAILURE);
}

static void allow_access(int signal) {
  (void)signal;
  mprotect(forbidden, PAGE, PROT_READ | PROT_WRITE);
}

static void *run_plugins(void *paths) {
  void *plugins[MAX_PLUGINS];
  int count = 0;
  for (char **path = paths; *path && count < MAX_PLUGINS; path++, count++) {
    plugins[count] = dlopen(*path, RTLD_LAZY | RTLD_LOCAL);
    require(plugins[count] != NULL, dlerror());
    require(((int (*)(void))dlsym(plugins[count], "run"))() == 0, *path);
    // The earlier ones must work whether or not they are unloaded before the later ones run.
    if (count % 2) dlclose(plugins[count]);
  }
  for (int i = 0; i < count; i += 2) dlclose(plugins[i]);
  return NULL;
}

// This thread has never used Weft, so it has none of its thread-local variables yet.
static void *fault(void *unused) {
  const int before = allocations;
  *(volatile char *)forbidden = 1;
  require(allocations == before, "the SIGSEGV handler called malloc");
  return unused;
}

static void on_thread(void *(*body)(void *), void *arg) {
  pthread_t thread;
  require(pthread_create(&thread, NULL, body, arg) == 0, "cannot start a thread");
  pthread_join(thread, NULL);
}

int main(int argc, char **argv) {
  require(argc > 1, "usage: host PLUGIN...");
  forbidden = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGSEGV, allow_access);
  alarm(60);
  on_thread(run_plugins, argv + 1);
  const pid_t child = fork();
  if (child == 0) _exit(EXIT_SUCCESS);
  int status = -1;
  waitpid(child, &status, 0);
  require(status == 0, "the child of a fork crashed");
  on_thread(fault, NULL);
  return EXIT_SUCCESS;
}
