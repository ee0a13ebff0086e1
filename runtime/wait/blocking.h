// The threads that run weft_blocking_call. They start on demand, and retire when idle.
//
// Calls past the limit queue. But a call that waits in Weft may be waiting for a queued one, and
// the other calls for a lock that it holds. So while any does, a queue that stands still gets an
// extra thread now and then. That takes the newest call, since an inner call is newer than its
// outer one. Growing only so keeps a long queue from becoming as many threads.
#ifndef WEFT_RUNTIME_WAIT_BLOCKING_H_
#define WEFT_RUNTIME_WAIT_BLOCKING_H_

#include "runtime/base/topology.h"
#include "runtime/wait/wait.h"

enum { WEFT__MAX_BLOCKING = 512 };

// A ring: from its head, `next` is the oldest and `last` the newest.
struct weft__blocking_link {
  struct weft__blocking_link *next, *last;
};

// `lock` guards all of it.
struct weft__blocking {
  pthread_mutex_t lock;
  struct weft__blocking_link calls;  // queued
  struct weft__blocking_link idle;   // threads; the newest is woken first, so that others retire
  int demand;                        // calls that are running, queued or about to be
  int busy;                          // threads that are in a call
  int waiting;                       // those of them that wait in Weft
  uint32_t threads;
  int64_t moved_at;  // when the queue last got a new front, or an extra thread
  uint64_t queued;   // calls ever
  uint64_t queued_at_stall;
  int busy_at_stall;
  struct weft__blocking_thread *retired;  // the latest, which joins the one before it
  bool stopping;
  struct weft__cpus cpus;  // a new thread would otherwise inherit a pinned worker's one
};

extern const struct weft__source weft__blocking_source;

void weft__blocking_init(struct weft__blocking *blocking, const struct weft__cpus *cpus);
void weft__blocking_stop(struct weft__blocking *blocking);

// For the monitor. Returns when to call again.
int64_t weft__blocking_join_retired(struct weft__blocking *blocking, int64_t now);

// With 1 before a thread, rather than a task, waits in Weft, and with -1 after. Any thread.
void weft__blocking_count_wait(int change);

#endif
