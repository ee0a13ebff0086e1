// Forks through the header's inline code, which calls the library's weft__ functions.
#include <stdio.h>
#include <weft/runtime.h>

static weft_status fib(weft_task *task, void *arg) {
  long *n = arg, a = *n - 1, b = *n - 2;
  if (*n < 2) return WEFT_OK;
  WEFT_TRY(weft_fork_join(task, fib, &a, fib, &b));
  *n = a + b;
  return WEFT_OK;
}

int main(void) {
  long n = 25;
  weft_runtime *runtime = NULL;
  weft_status status = weft_runtime_create(NULL, &runtime);
  if (!status) status = weft_run(runtime, fib, &n, NULL);
  weft_runtime_destroy(runtime);
  printf("%s: %ld\n", weft_status_message(status), n);
  return status || n != 75025;
}
