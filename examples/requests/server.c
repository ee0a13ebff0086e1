#include "examples/requests/server.h"

weft_status server_start(struct server *server) {
  weft_pool_options connections = {.size = SERVER_CONNECTIONS, .name = "connections"};
  WEFT_TRY(weft_pool_create(&connections, &server->connections));
  weft_runtime_options options = {.max_submissions = SERVER_BACKLOG};
  weft_status status = weft_runtime_create(&options, &server->runtime);
  if (status) weft_pool_destroy(server->connections);
  return status;
}

static void reply(void *arg, weft_status status) {
  const struct request *request = arg;
  request->reply(request->id, status);
}

// Starts only once it holds a connection, which weft_task_lease would name and its end releases.
static weft_status handle(weft_task *task, void *arg) {
  const struct request *request = arg;
  // Like any wait, the query ends early at the request's deadline or at shutdown.
  reply(arg, weft_sleep(task, request->query_time));
  return WEFT_OK;
}

weft_status server_accept(struct server *server, struct request *request) {
  weft_options options = {
      .name = "request",
      .priority = request->priority,
      .timeout = request->timeout,
      .copy = sizeof *request,
      .needs = server->connections,
      .cleanup = reply,  // for a request that is given up while it queues
  };
  weft_future *future;
  WEFT_TRY(weft_submit(server->runtime, handle, request, &options, &future));
  weft_future_release(future);
  return WEFT_OK;
}

weft_status server_stop(struct server *server, weft_duration grace, size_t *abandoned) {
  weft_status status = weft_runtime_shutdown(server->runtime, grace, abandoned);
  if (weft_status_code(status) != WEFT_TIMED_OUT) WEFT_TRY(status);
  WEFT_TRY(weft_runtime_destroy(server->runtime));
  return weft_pool_destroy(server->connections);
}
