// Who polls a runtime's requests: a poller, or MPI's main thread inside weft_mpi_run.
#ifndef WEFT_MPI_PROGRESS_H_
#define WEFT_MPI_PROGRESS_H_

#include "mpi/requests.h"

// Hands `operation` to the polling thread. On success the caller must wait for its `done`.
WEFT_MUST_CHECK weft_status weft__mpi_submit(weft_task *task,
                                             struct weft__mpi_operation *operation);

#endif
