// Drives the server through overload, a deadline and a shutdown, and checks each outcome.
#include <stdio.h>

#include "examples/requests/server.h"

enum { MOST_REQUESTS = 64 };

static weft_event replies[MOST_REQUESTS];
static int next_id;

static void on_reply(int id, weft_status status) {
  printf("  request %d: %s\n", id, weft_status_message(status));
  weft_event_set(&replies[id], status);
}

static weft_status send(struct server *server, weft_priority priority, weft_duration timeout,
                        weft_duration query_time) {
  struct request request = {next_id, priority, timeout, query_time, on_reply};
  WEFT_TRY(server_accept(server, &request));
  next_id++;
  return WEFT_OK;
}

static weft_status expect(weft_status status, weft_code code) {
  if (weft_status_code(status) == code) return WEFT_OK;
  return weft_fail(WEFT_FAILED, 0, "expected code %d, got: %s", code, weft_status_message(status));
}

static weft_status expect_reply(int id, weft_code code) {
  return expect(weft_event_wait(NULL, &replies[id], WEFT_FOREVER), code);
}

static weft_status serve(struct server *server) {
  const weft_duration quick = WEFT_MILLISECOND, endless = 3600 * WEFT_SECOND;

  puts("A quick request is served, and a slow one is given up at its deadline.");
  WEFT_TRY(send(server, WEFT_PRIORITY_NORMAL, endless, quick));
  WEFT_TRY(expect_reply(0, WEFT_SUCCESS));
  WEFT_TRY(send(server, WEFT_PRIORITY_NORMAL, 5 * quick, endless));
  WEFT_TRY(expect_reply(1, WEFT_TIMED_OUT));

  puts("An urgent request passes a queue of reports that would take hours.");
  weft_lease taken[SERVER_CONNECTIONS];
  for (int i = 0; i < SERVER_CONNECTIONS; i++)
    WEFT_TRY(weft_pool_acquire(NULL, server->connections, WEFT_FOREVER, &taken[i]));
  for (int i = 0; i < 4; i++) WEFT_TRY(send(server, WEFT_PRIORITY_LOW, endless, endless));
  WEFT_TRY(send(server, WEFT_PRIORITY_HIGH, endless, quick));
  for (int i = 0; i < SERVER_CONNECTIONS; i++) WEFT_TRY(weft_lease_release(NULL, taken[i]));
  WEFT_TRY(expect_reply(next_id - 1, WEFT_SUCCESS));

  puts("More reports fill the backlog, and the next is turned away.");
  weft_status status = WEFT_OK;
  while (!status && next_id < MOST_REQUESTS)
    status = send(server, WEFT_PRIORITY_LOW, endless, endless);
  printf("  %s\n", weft_status_message(status));
  return expect(status, WEFT_FULL);
}

static weft_status demonstrate(void) {
  struct server server;
  WEFT_TRY(server_start(&server));
  weft_status served = serve(&server);

  puts("Shutdown waits 10 ms, then cancels what is left.");
  size_t abandoned = 0;
  WEFT_TRY(server_stop(&server, 10 * WEFT_MILLISECOND, &abandoned));
  printf("  %zu abandoned\n", abandoned);
  for (int id = 0; id < next_id; id++)
    if (!weft_event_is_set(&replies[id])) return weft_fail(WEFT_FAILED, 0, "%d got no reply", id);
  return served;
}

int main(void) {
  weft_status status = demonstrate();
  if (status) fprintf(stderr, "requests: %s\n", status->message);
  return status != WEFT_OK;
}
