// A request handler: each request is a task with a priority and a deadline, a few database
// connections are shared between them, and every request that is accepted gets one reply.
#ifndef WEFT_EXAMPLES_REQUESTS_SERVER_H_
#define WEFT_EXAMPLES_REQUESTS_SERVER_H_

#include <weft/runtime.h>

enum { SERVER_CONNECTIONS = 2, SERVER_BACKLOG = 16 };

struct request {
  int id;
  weft_priority priority;
  weft_duration timeout;     // from acceptance, so time in the queue counts
  weft_duration query_time;  // how long the pretend database takes over it
  // Called once, on any thread. `status` is WEFT_OK, or why the request was given up.
  void (*reply)(int id, weft_status status);
};

struct server {
  weft_runtime *runtime;
  weft_pool *connections;
};

WEFT_MUST_CHECK weft_status server_start(struct server *server);

// Copies the request. Fails with WEFT_FULL, and sends no reply, when the backlog is full.
WEFT_MUST_CHECK weft_status server_accept(struct server *server, struct request *request);

// Gives the accepted requests `grace` to finish, cancels the rest and counts them in `abandoned`.
WEFT_MUST_CHECK weft_status server_stop(struct server *server, weft_duration grace,
                                        size_t *abandoned);

#endif
