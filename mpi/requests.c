#include "mpi/requests.h"

#include <limits.h>
#include <stdlib.h>

void weft__mpi_post(struct weft__mpi_requests *requests, struct weft__mpi_operation *operation) {
  operation->slot = -1;
  operation->next = WEFT__LOAD(&requests->posted, RELAXED);
  // Pairs with the exchange in take_posted.
  while (!WEFT__CAS(&requests->posted, &operation->next, operation)) {
  }
}

static struct weft__mpi_operation *take_posted(struct weft__mpi_requests *requests) {
  if (!WEFT__LOAD(&requests->posted, RELAXED)) return NULL;
  struct weft__mpi_operation *newest = WEFT__SWAP(&requests->posted, NULL), *oldest = NULL;
  while (newest) {
    struct weft__mpi_operation *operation = newest;
    newest = operation->next;
    operation->next = oldest;
    oldest = operation;
  }
  return oldest;
}

static void finish(struct weft__mpi_operation *operation, int code) {
  weft_status status = WEFT_OK;
  if (code != MPI_SUCCESS) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    status = weft_fail(WEFT_LIBRARY, code, "MPI: %s", text);
  }
  operation->slot = -1;
  weft_event_set(&operation->done, status);
}

// Leaves `array` as it is and clears `ok` if there is no memory.
static void *resize(void *array, int count, size_t size, bool *ok) {
  void *resized = reallocarray(array, (size_t)count, size);
  if (!resized) *ok = false;
  return resized ? resized : array;
}

static bool make_room(struct weft__mpi_requests *requests) {
  if (requests->count < requests->capacity) return true;
  if (requests->capacity > INT_MAX / 2) return false;
  int capacity = requests->capacity ? 2 * requests->capacity : 64;
  bool ok = true;
  requests->active = resize(requests->active, capacity, sizeof(struct weft__mpi_operation *), &ok);
  requests->handles = resize(requests->handles, capacity, sizeof(MPI_Request), &ok);
  requests->finished = resize(requests->finished, capacity, sizeof(int), &ok);
  requests->results = resize(requests->results, capacity, sizeof(MPI_Status), &ok);
  if (ok) requests->capacity = capacity;
  return ok;
}

// Returns whether the operation has ended already.
static bool start(struct weft__mpi_requests *requests, struct weft__mpi_operation *operation) {
  // Room comes first: once MPI holds the task's buffer, the task cannot be told to give up.
  if (!make_room(requests)) {
    weft_event_set(&operation->done, weft_fail(WEFT_NO_MEMORY, 0, "no memory for an MPI request"));
    return true;
  }
  int code = operation->start ? operation->start(operation->arg, &operation->request) : MPI_SUCCESS;
  // MPI_Test also ends null and inactive requests, which MPI_Testsome would pass over for ever.
  int complete = 0;
  if (code == MPI_SUCCESS) code = MPI_Test(&operation->request, &complete, &operation->result);
  if (complete || code != MPI_SUCCESS) {
    finish(operation, code);
    return true;
  }
  operation->slot = requests->count++;
  requests->active[operation->slot] = operation;
  requests->handles[operation->slot] = operation->request;
  return false;
}

static void close_gaps(struct weft__mpi_requests *requests) {
  int kept = 0;
  for (int slot = 0; slot < requests->count; slot++) {
    if (!requests->active[slot]) continue;
    requests->active[kept] = requests->active[slot];
    requests->handles[kept] = requests->handles[slot];
    requests->active[kept]->slot = kept;
    kept++;
  }
  requests->count = kept;
}

static int test_active(struct weft__mpi_requests *requests) {
  int ended = 0;
  int code = MPI_Testsome(requests->count, requests->handles, &ended, requests->finished,
                          requests->results);
  if (code != MPI_SUCCESS && code != MPI_ERR_IN_STATUS) {
    // MPI does not say which request is at fault, and would fail the same way next time.
    ended = requests->count;
    requests->count = 0;
    for (int slot = 0; slot < ended; slot++) finish(requests->active[slot], code);
    return ended;
  }
  for (int i = 0; i < ended; i++) {
    int slot = requests->finished[i];
    struct weft__mpi_operation *operation = requests->active[slot];
    requests->active[slot] = NULL;
    operation->request = requests->handles[slot];
    operation->result = requests->results[i];
    int cancelled = 0;
    MPI_Test_cancelled(&operation->result, &cancelled);
    operation->cancelled = cancelled != 0;
    finish(operation, code == MPI_SUCCESS ? code : operation->result.MPI_ERROR);
  }
  if (ended > 0) close_gaps(requests);
  return ended;
}

int weft__mpi_poll(struct weft__mpi_requests *requests) {
  int ended = 0;
  for (struct weft__mpi_operation *next = take_posted(requests); next;) {
    struct weft__mpi_operation *operation = next;
    next = operation->next;
    ended += start(requests, operation);
  }
  return ended + (requests->count > 0 ? test_active(requests) : 0);
}

void weft__mpi_requests_free(struct weft__mpi_requests *requests) {
  free(requests->active);
  free(requests->handles);
  free(requests->finished);
  free(requests->results);
}
