// Scales a vector with a kernel of its own, and takes its norm with cuBLAS.
#include <stdio.h>
#include <weft/blas.h>

#include "kernels.h"

static weft_kernel scale = {.image = kernels, .name = "scale"};

static weft_status scaled_norm(weft_task *task, void *norm) {
  static const double values[] = {3, 4};
  double factor = 2;
  void *data = NULL;
  weft_blas_lease lease;
  WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
  WEFT_TRY(weft_memory_alloc(task, &lease.stream, WEFT_MEMORY_DEVICE, sizeof values, &data));
  WEFT_TRY(weft_memory_copy(&lease.stream, data, values, sizeof values));
  WEFT_TRY(weft_kernel_launch(&lease.stream, &scale, (weft_launch){.grid = {1}, .block = {2}},
                              (void *[]){&data, &factor}));
  WEFT_TRY(weft_cublas(cublasDnrm2(lease.handle, 2, data, 1, norm)));
  return weft_blas_finish(task, &lease);
}

int main(void) {
  double norm = 0;
  weft_runtime *runtime = NULL;
  weft_status status = weft_runtime_create(NULL, &runtime);
  if (!status) status = weft_cuda_enrol(runtime, NULL);
  if (!status) {
    const weft_options options = {.group = weft_device_group(weft_device_default(runtime))};
    status = weft_run(runtime, scaled_norm, &norm, &options);
  }
  weft_runtime_destroy(runtime);
  printf("%s: %g\n", weft_status_message(status), norm);
  return status || norm != 10;
}
