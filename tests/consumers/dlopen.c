// Loads the library named by the argument, runs a task that parks, unloads it, and does so again.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/runtime.h>

static void *library;

#define CALL(function, ...) ((__typeof__(function) *)dlsym(library, #function))(__VA_ARGS__)

static weft_status nap(weft_task *task, void *arg) {
  WEFT_TRY(CALL(weft_sleep, task, WEFT_MILLISECOND));
  *(weft_task **)arg = CALL(weft_task_current) == task ? task : NULL;
  return WEFT_OK;
}

int main(int argc, char **argv) {
  for (int round = 0; round < 2; round++) {
    library = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!library) {
      fprintf(stderr, "%s\n", dlerror());
      return EXIT_FAILURE;
    }
    weft_runtime *runtime = NULL;
    weft_task *ran = NULL;
    if (CALL(weft_runtime_create, NULL, &runtime) || CALL(weft_run, runtime, nap, &ran, NULL) ||
        CALL(weft_runtime_destroy, runtime) || !ran || dlclose(library))
      return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}
