// The operations that a runtime has in flight. Any thread posts; one thread at a time polls, and
// only that thread calls MPI.
#ifndef WEFT_MPI_REQUESTS_H_
#define WEFT_MPI_REQUESTS_H_

#include <weft/internal/atomic.h>
#include <weft/mpi.h>

// Lives in the frame of the task that waits for `done`, and may be gone once that is set.
struct weft__mpi_operation {
  weft_mpi_start start;  // NULL if `request` has already started
  void *arg;
  MPI_Request request;
  MPI_Status result;
  bool cancelled;
  int slot;  // its index while it is active, otherwise -1; for the polling thread alone
  struct weft__mpi_operation *next;
  weft_event done;
};

// Parallel arrays, as MPI_Testsome wants them. All zero is an empty set.
struct weft__mpi_requests {
  struct weft__mpi_operation *posted;  // atomic; newest first
  int count;
  int capacity;
  struct weft__mpi_operation **active;
  MPI_Request *handles;
  int *finished;
  MPI_Status *results;
};

void weft__mpi_post(struct weft__mpi_requests *requests, struct weft__mpi_operation *operation);

// Starts what was posted, oldest first, and tests what is active. Returns how many operations
// ended. It makes no MPI call while the set is empty, so the user may then finalize MPI.
int weft__mpi_poll(struct weft__mpi_requests *requests);

void weft__mpi_requests_free(struct weft__mpi_requests *requests);

#endif
