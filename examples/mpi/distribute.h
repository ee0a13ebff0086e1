// Runs a workload on the devices of all ranks, with its data on rank 0.
#ifndef WEFT_EXAMPLES_MPI_DISTRIBUTE_H_
#define WEFT_EXAMPLES_MPI_DISTRIBUTE_H_

#include <weft/mpi.h>

#include "examples/dmrg/method.h"

// As dmrg_run. Every rank calls it, on MPI's main thread, with the same workload; only rank 0 needs
// `data`. A rank that fails must abort the job, since others wait for it.
WEFT_MUST_CHECK weft_status dmrg_distribute(weft_runtime *runtime, const dmrg_workload *workload,
                                            const dmrg_method *method, double *data);

#endif  // WEFT_EXAMPLES_MPI_DISTRIBUTE_H_
