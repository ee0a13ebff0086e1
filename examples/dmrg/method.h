// A way to run a workload on one device.
#ifndef WEFT_EXAMPLES_DMRG_METHOD_H_
#define WEFT_EXAMPLES_DMRG_METHOD_H_

#include <weft/runtime.h>

#include "examples/dmrg/workload.h"

#ifdef __cplusplus
extern "C" {
#endif

// Each function is called by a task of the device.
typedef struct dmrg_method {
  const char *name;
  // `data` is the workload's array in device memory. Both outlive `state`.
  weft_status (*prepare)(weft_task *task, const dmrg_workload *workload, double *data,
                         void **state);
  // Returns when the device has finished.
  weft_status (*run)(weft_task *task, void *state);
  weft_status (*release)(weft_task *task, void *state);
} dmrg_method;

// A task for each output block of a stage, which leases a handle and calls cuBLAS.
extern const dmrg_method dmrg_tasks;

// One GEMM plan.
extern const dmrg_method dmrg_plans;

#ifdef __cplusplus
}
#endif

#endif  // WEFT_EXAMPLES_DMRG_METHOD_H_
