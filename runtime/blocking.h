// The spare threads that run weft_blocking_call. They start on demand and last as long as the
// runtime.
#ifndef WEFT_RUNTIME_BLOCKING_H_
#define WEFT_RUNTIME_BLOCKING_H_

#include "runtime/topology.h"
#include "runtime/wait.h"

enum { WEFT__MAX_BLOCKING = 512 };

// `lock` guards all of it.
struct weft__blocking {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  struct weft__blocking_call *oldest, **end;
  int demand;  // calls that are running, queued or about to be
  int thread_count;
  bool stopping;
  struct weft__cpus cpus;  // a new thread would otherwise inherit a pinned worker's one
  pthread_t threads[WEFT__MAX_BLOCKING];
};

extern const struct weft__source weft__blocking_source;

void weft__blocking_init(struct weft__blocking *blocking, const struct weft__cpus *cpus);
void weft__blocking_stop(struct weft__blocking *blocking);

#endif
