// Everything in @weft//mpi: tasks park on MPI requests, at any MPI thread level. Weft makes its MPI
// calls one at a time, from a poller or, below MPI_THREAD_SERIALIZED, from MPI's main thread.
//
// An MPI error becomes WEFT_LIBRARY with MPI's code in `native`, if the communicator's error
// handler lets the call return. Each `result` may be MPI_STATUS_IGNORE.
#ifndef WEFT_MPI_H_
#define WEFT_MPI_H_

#include <mpi.h>
#include <weft/runtime.h>

WEFT__BEGIN

// Lets the runtime's tasks use the calls below. Call it after MPI_Init_thread, on that thread.
// Below MPI_THREAD_MULTIPLE, only one runtime at a time may be enrolled.
WEFT_MUST_CHECK weft_status weft_mpi_enrol(weft_runtime *runtime);

// As weft_run, for MPI's main thread. Below MPI_THREAD_SERIALIZED this thread makes the MPI calls,
// so the functions below work only while it is here. Waits, whatever is cancelled.
WEFT_MUST_CHECK weft_status weft_mpi_run(weft_runtime *runtime, weft_fn fn, void *arg);

// Makes MPI calls that do not block, and returns MPI's code. It may start one request.
typedef int (*weft_mpi_start)(void *arg, MPI_Request *request);

// Calls `start` where the thread level allows it, and returns when its request, if any, is
// complete. Tasks only; parks, whatever is cancelled.
WEFT_MUST_CHECK weft_status weft_mpi_call(weft_task *task, weft_mpi_start start, void *arg,
                                          MPI_Status *result);

// As MPI_Wait. After WEFT_NO_MEMORY or WEFT_INVALID the request is still active. Tasks only; parks,
// whatever is cancelled.
WEFT_MUST_CHECK weft_status weft_mpi_wait(weft_task *task, MPI_Request *request,
                                          MPI_Status *result);

// One side of a point-to-point message, in MPI's terms.
typedef struct weft_mpi_message {
  void *data;
  int count;
  MPI_Datatype type;
  int peer;
  int tag;
  MPI_Comm comm;
} weft_mpi_message;

// As MPI_Send. Tasks only; parks, whatever is cancelled, since MPI cannot take a send back.
WEFT_MUST_CHECK weft_status weft_mpi_send(weft_task *task, const weft_mpi_message *message);

// As MPI_Recv. A timeout or cancellation withdraws the receive and loses nothing: if a message has
// already matched, the call succeeds. Tasks only; parks.
WEFT_MUST_CHECK weft_status weft_mpi_receive(weft_task *task, const weft_mpi_message *message,
                                             weft_duration timeout, MPI_Status *result);

WEFT__END

#endif
