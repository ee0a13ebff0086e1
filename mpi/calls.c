#include <weft/mpi.h>

#include "mpi/progress.h"

static weft_status null_argument(const char *function) {
  return weft_fail(WEFT_INVALID, 0, "%s: an argument is NULL", function);
}

static weft_status complete(weft_task *task, struct weft__mpi_operation *operation,
                            MPI_Status *result) {
  weft_status status = weft_event_wait(task, &operation->done, WEFT_UNINTERRUPTIBLE);
  if (result != MPI_STATUS_IGNORE) *result = operation->result;
  return status;
}

weft_status weft_mpi_call(weft_task *task, weft_mpi_start start, void *arg, MPI_Status *result) {
  if (!start) return null_argument(__func__);
  struct weft__mpi_operation operation = {.start = start, .arg = arg, .request = MPI_REQUEST_NULL};
  WEFT_TRY(weft__mpi_submit(task, &operation));
  return complete(task, &operation, result);
}

weft_status weft_mpi_wait(weft_task *task, MPI_Request *request, MPI_Status *result) {
  if (!request) return null_argument(__func__);
  struct weft__mpi_operation operation = {.request = *request};
  WEFT_TRY(weft__mpi_submit(task, &operation));
  weft_status status = complete(task, &operation, result);
  *request = operation.request;
  return status;
}

static int start_send(void *arg, MPI_Request *request) {
  const weft_mpi_message *m = arg;
  return MPI_Isend(m->data, m->count, m->type, m->peer, m->tag, m->comm, request);
}

static int start_receive(void *arg, MPI_Request *request) {
  const weft_mpi_message *m = arg;
  return MPI_Irecv(m->data, m->count, m->type, m->peer, m->tag, m->comm, request);
}

weft_status weft_mpi_send(weft_task *task, const weft_mpi_message *message) {
  if (!message) return null_argument(__func__);
  return weft_mpi_call(task, start_send, (void *)message, MPI_STATUS_IGNORE);
}

// Operations start in order, so by now the receive is either active or over.
static int withdraw(void *arg, MPI_Request *request) {
  (void)request;
  struct weft__mpi_operation *receive = arg;
  return receive->slot >= 0 ? MPI_Cancel(&receive->request) : MPI_SUCCESS;
}

weft_status weft_mpi_receive(weft_task *task, const weft_mpi_message *message,
                             weft_duration timeout, MPI_Status *result) {
  if (!message) return null_argument(__func__);
  struct weft__mpi_operation receive = {
      .start = start_receive, .arg = (void *)message, .request = MPI_REQUEST_NULL};
  WEFT_TRY(weft__mpi_submit(task, &receive));
  weft_status why = weft_event_wait(task, &receive.done, timeout);
  // If withdrawing fails, MPI still holds the buffer, and waiting on is the only safe course.
  bool withdrawn = !weft_event_is_set(&receive.done) &&
                   weft_mpi_call(task, withdraw, &receive, MPI_STATUS_IGNORE) == WEFT_OK;
  weft_status status = complete(task, &receive, result);
  return withdrawn && receive.cancelled ? why : status;
}
