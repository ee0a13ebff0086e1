#include <math.h>
#include <stdio.h>

#include "examples/lanczos/lanczos.h"

static weft_status run(weft_runtime *runtime, lanczos_result *result) {
  WEFT_TRY(weft_cuda_enrol(runtime, NULL));
  const weft_options options = {.group = weft_device_group(weft_device_default(runtime))};
  return weft_run(runtime, lanczos, result, &options);
}

int main(void) {
  weft_runtime *runtime = NULL;
  lanczos_result result = {0};
  weft_status status = weft_runtime_create(NULL, &runtime);
  if (!status) status = run(runtime, &result);
  weft_runtime_destroy(runtime);
  if (status) {
    fprintf(stderr, "lanczos: %s\n", status->message);
    return 1;
  }
  printf("ground state energy %.10f after %d iterations; exactly %.10f\n", result.energy,
         result.iterations, result.exact);
  return fabs(result.energy - result.exact) < 1e-9 ? 0 : 1;
}
