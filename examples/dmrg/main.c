#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "examples/dmrg/job.h"

const char *malloc_conf;  // jemalloc's options

static bool is_limited(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

// While it loads, OpenBLAS starts a thread for each core, which spins until it can map 128 MiB.
// Only the environment can stop that, and libc forgets a change made this early.
static void restart_with_serial_openblas(char **argv, char **environment) {
  static char serial[] = "OPENBLAS_NUM_THREADS=1";
  size_t count = 0;
  for (; environment[count]; count++)
    if (strcmp(environment[count], serial) == 0) return;
  char *changed[count + 2];
  changed[0] = serial;
  memcpy((void *)(changed + 1), (void *)environment, (count + 1) * sizeof *changed);
  execve((const char *)getauxval(AT_EXECFN), argv, changed);
}

static void prepare_for_memory_limit(int argc, char **argv, char **environment) {
  (void)argc;
  if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA)) return;
  // jemalloc crashes if it has no room for a new thread's arena or cache, and hoards address space.
  malloc_conf = "narenas:1,tcache:false,retain:false";
  restart_with_serial_openblas(argv, environment);
}

// Runs before any library's constructor.
__attribute__((section(".preinit_array"),
               used)) static void (*const before_libraries)(int, char **,
                                                            char **) = prepare_for_memory_limit;

int main(int argc, char **argv) {
  return dmrg_main(argc, argv);
}
