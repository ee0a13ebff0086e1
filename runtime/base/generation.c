#include "runtime/base/generation.h"

#include <pthread.h>

const weft_error weft__made_before_fork = {
    WEFT_INVALID, 0,
    "the runtime was made before fork(), and its threads are in the parent process: create a new "
    "one in the child"};

uint32_t weft__fork_generation;

static void count_fork(void) {
  weft__fork_generation++;
}

__attribute__((constructor)) static void register_fork_handler(void) {
  pthread_atfork(NULL, NULL, count_fork);
}
