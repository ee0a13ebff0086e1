// Runs a workload on all of a runtime's devices.
#ifndef WEFT_EXAMPLES_DMRG_RUN_H_
#define WEFT_EXAMPLES_DMRG_RUN_H_

#include "examples/dmrg/method.h"

#ifdef __cplusplus
extern "C" {
#endif

// Seconds until the last device has finished, in the fastest round. Copies are not counted.
typedef struct dmrg_times {
  double prepare;
  double run;
} dmrg_times;

// Applies the workload to `data`, a host array as dmrg_workload_fill leaves it. Each of the
// `rounds` starts from those values, so more than one serves only the timing. `times` may be NULL.
// Waits.
WEFT_MUST_CHECK weft_status dmrg_run(weft_runtime *runtime, const dmrg_workload *workload,
                                     const dmrg_method *method, int rounds, double *data,
                                     dmrg_times *times);

#ifdef __cplusplus
}
#endif

#endif  // WEFT_EXAMPLES_DMRG_RUN_H_
