#include "cuda/simulator/machine.h"

#include <stdio.h>
#include <stdlib.h>

#include "cuda/simulator/call.h"
#include "cuda/simulator/executor.h"
#include "cuda/simulator/object.h"

enum { DEFAULT_DEVICES = 2 };
static const size_t default_memory = (size_t)80 << 30;

struct sim_machine weft__sim = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void require(bool condition, const char *complaint) {
  if (condition) return;
  (void)fprintf(stderr, "weft simulator: %s\n", complaint);
  abort();
}

static void build(int device_count) {
  require(device_count >= WEFT_SIMULATOR_NO_DRIVER && device_count <= WEFT_SIMULATOR_MAX_DEVICES,
          "the device count must be from 0 to 64, or -1 for no driver");
  weft__sim.generation++;
  weft__sim.device_count = device_count;
  weft__sim.peer_capable = true;
  weft__sim.peer_limit = WEFT_SIMULATOR_MAX_DEVICES;
  for (int i = 0; i < device_count; i++) {
    weft__sim.devices[i] = (struct sim_device){.major = 9, .memory = default_memory};
    TAILQ_INIT(&weft__sim.devices[i].unfinished);
  }
  weft__sim_reset_calls();
  require(weft__sim_parse_schedule(getenv("WEFT_SCHEDULE")),
          "WEFT_SCHEDULE must be fifo, lifo, random or random:SEED");
}

static void build_from_environment(void) {
  const char *text = getenv("WEFT_SIMULATED_DEVICES");
  long count = DEFAULT_DEVICES;
  if (text && *text) {
    char *end = NULL;
    count = strtol(text, &end, 10);
    require(*end == '\0' && count == (int)count, "WEFT_SIMULATED_DEVICES must be a number");
  }
  build((int)count);
}

void weft__sim_lock(void) {
  pthread_mutex_lock(&weft__sim.lock);
  if (weft__sim.generation == 0) build_from_environment();
}

void weft__sim_unlock(void) {
  pthread_mutex_unlock(&weft__sim.lock);
}

// Opaque to the optimizer, so that under LTO a task that moves between two CUDA calls cannot keep
// the first thread's address.
__attribute__((noinline)) struct sim_thread *weft__sim_thread(void) {
  static _Thread_local struct sim_thread thread;
  __asm__ volatile("" ::: "memory");
  if (thread.generation != weft__sim.generation)
    thread = (struct sim_thread){.generation = weft__sim.generation, .device = -1};
  return &thread;
}

void weft__sim_select(int device) {
  weft__sim_device(device)->usage.has_context = true;
  weft__sim_thread()->device = device;
}

bool weft__sim_can_connect(int device, int peer) {
  const uint64_t peers = weft__sim_device(device)->peers;
  return (peers >> peer & 1) || __builtin_popcountll(peers) < weft__sim.peer_limit;
}

static void drop_work(int device) {
  weft__sim_device(device)->fault = cudaErrorContextIsDestroyed;
  weft__sim_wake();
}

void weft__sim_clear_device(int device) {
  struct sim_device *state = weft__sim_device(device);
  drop_work(device);
  weft__sim_wait_device(device);
  weft__sim_destroy_objects(device);
  state->usage = (weft_simulator_usage){0};
  state->fault = cudaSuccess;
  state->peers = 0;
  state->legacy_stream = NULL;
  state->default_pool = NULL;
}

void weft_simulator_reset(int device_count) {
  weft__sim_lock();
  // All devices stop before any is cleared, since one may be using another's memory.
  for (int i = 0; i < weft__sim.device_count; i++) drop_work(i);
  for (int i = 0; i < weft__sim.device_count; i++) weft__sim_wait_device(i);
  for (int i = 0; i < weft__sim.device_count; i++) weft__sim_clear_device(i);
  build(device_count);
  weft__sim_unlock();
}

static struct sim_device *lock_device(int device) {
  weft__sim_lock();
  require(weft__sim_is_device(device), "no such device");
  return weft__sim_device(device);
}

void weft_simulator_set_memory(int device, size_t bytes) {
  lock_device(device)->memory = bytes;
  weft__sim_unlock();
}

void weft_simulator_set_capability(int device, int major, int minor) {
  struct sim_device *state = lock_device(device);
  state->major = major;
  state->minor = minor;
  weft__sim_unlock();
}

void weft_simulator_set_peer_capable(bool capable) {
  weft__sim_lock();
  weft__sim.peer_capable = capable;
  weft__sim_unlock();
}

void weft_simulator_set_peer_limit(int peers) {
  weft__sim_lock();
  weft__sim.peer_limit = peers;
  weft__sim_unlock();
}

void weft_simulator_set_memory_pools(int device, bool supported) {
  lock_device(device)->lacks_pools = !supported;
  weft__sim_unlock();
}

void weft_simulator_set_paused(int device, bool paused) {
  lock_device(device)->paused = paused;
  weft__sim_wake();
  weft__sim_unlock();
}

void weft_simulator_fault_device(int device, cudaError_t error) {
  lock_device(device)->fault = error;
  weft__sim_wake();
  weft__sim_unlock();
}

weft_simulator_usage weft_simulator_device_usage(int device) {
  weft_simulator_usage usage = lock_device(device)->usage;
  weft__sim_unlock();
  return usage;
}

int weft_simulator_current_device(void) {
  weft__sim_lock();
  int device = weft__sim_thread()->device;
  weft__sim_unlock();
  return device;
}
