// Streams, events and graphs all reduce to one graph of operations. The executor runs each
// operation once those before it have finished, on background threads or inside waiting calls.
#ifndef WEFT_CUDA_SIMULATOR_EXECUTOR_H_
#define WEFT_CUDA_SIMULATOR_EXECUTOR_H_

#include <time.h>

#include "cuda/simulator/work.h"

struct sim_edge {
  struct sim_operation *waiter;
  struct sim_edge *next;
};

struct sim_operation {
  size_t references;
  struct sim_work *work;  // NULL for a marker
  int device;
  int priority;  // lower goes first, as in CUDA
  uint64_t sequence;
  size_t blockers;  // unfinished operations that it follows
  bool finished;
  struct timespec finish_time;
  struct sim_edge *waiters;
  TAILQ_ENTRY(sim_operation) unfinished_link, ready_link;
  struct sim_edge edges[];  // one per blocker, linked into that blocker's waiters
};

// Queues `work` behind the `count` operations in `after`, of which any may be NULL. Returns a
// reference, or NULL when out of memory.
struct sim_operation *weft__sim_submit(struct sim_work *work, int device, int priority,
                                       struct sim_operation *const *after, size_t count);

// Makes `*slot` refer to `operation`, and releases what it referred to. Either may be NULL.
void weft__sim_assign(struct sim_operation **slot, struct sim_operation *operation);

// These three let go of the lock, so any handle may be destroyed meanwhile. The first two return
// the device's fault if it has one; a NULL operation counts as finished.
cudaError_t weft__sim_query(struct sim_operation *operation, int device);
cudaError_t weft__sim_wait(struct sim_operation *operation, int device);
void weft__sim_wait_device(int device);

// To be called when an operation may have become free to start.
void weft__sim_wake(void);

// Applies a value of WEFT_SCHEDULE, or returns false.
bool weft__sim_parse_schedule(const char *text);

#endif  // WEFT_CUDA_SIMULATOR_EXECUTOR_H_
