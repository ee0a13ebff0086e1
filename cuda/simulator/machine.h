// The simulated machine. One lock guards all of the simulator's state; every weft__sim_ function
// expects it held unless it says otherwise.
#ifndef WEFT_CUDA_SIMULATOR_MACHINE_H_
#define WEFT_CUDA_SIMULATOR_MACHINE_H_

#include <pthread.h>
#include <sys/queue.h>
#include <weft/simulator.h>

struct sim_device {
  weft_simulator_usage usage;
  cudaError_t fault;
  bool paused;
  bool lacks_pools;
  int major, minor;
  size_t memory;
  uint64_t peers;  // bit i: this device has enabled access to device i
  cudaStream_t legacy_stream;
  cudaMemPool_t default_pool;
  TAILQ_HEAD(, sim_operation) unfinished;  // oldest first
};

struct sim_machine {
  pthread_mutex_t lock;
  uint64_t generation;  // counts resets, so that threads notice that their context is gone
  int device_count;
  bool peer_capable;
  int peer_limit;
  struct sim_device devices[WEFT_SIMULATOR_MAX_DEVICES];
};

struct sim_thread {
  uint64_t generation;
  int device;  // the current context, or -1
  cudaError_t last_error;
  enum cudaStreamCaptureMode capture_mode;
  bool in_work;  // running a twin or a host function
};

extern struct sim_machine weft__sim;

// Takes the lock, and builds the machine on first use.
void weft__sim_lock(void);
void weft__sim_unlock(void);

struct sim_thread *weft__sim_thread(void);

static inline struct sim_device *weft__sim_device(int device) {
  return &weft__sim.devices[device];
}

static inline bool weft__sim_is_device(int device) {
  return device >= 0 && device < weft__sim.device_count;
}

// Whether `device` has enabled access to `peer`, or has a connection left for it.
bool weft__sim_can_connect(int device, int peer);

// Makes the device's context current, creating it if need be.
void weft__sim_select(int device);

// Drops the device's queued work, then destroys its context and everything made in it.
void weft__sim_clear_device(int device);

#endif  // WEFT_CUDA_SIMULATOR_MACHINE_H_
