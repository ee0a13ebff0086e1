// The simulated machine, with the host twins of kernels.cu.
#include <pthread.h>
#include <weft/simulator.h>

#include "tests/cuda/machine.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t opened = PTHREAD_COND_INITIALIZER;

static cudaError_t mix(const weft_simulator_launch *launch) {
  uint64_t *out = *(uint64_t **)launch->arguments[0];
  const uint64_t scale = *(uint64_t *)launch->arguments[1];
  const uint64_t *plus = *(uint64_t **)launch->arguments[2];
  const uint64_t *minus = *(uint64_t **)launch->arguments[3];
  const uint64_t add = *(uint64_t *)launch->arguments[4];
  if (!out) return cudaErrorIllegalAddress;
  *out = *out * scale + (plus ? *plus : 0) - (minus ? *minus : 0) + add;
  return cudaSuccess;
}

// Sleeps, so that a waiting kernel costs the host nothing, as on a GPU.
static cudaError_t wait_for(const weft_simulator_launch *launch) {
  const uint64_t *gate = *(uint64_t **)launch->arguments[0];
  pthread_mutex_lock(&lock);
  while (!*gate) pthread_cond_wait(&opened, &lock);
  pthread_mutex_unlock(&lock);
  return cudaSuccess;
}

WEFT_SIMULATOR_KERNEL(mix, mix, sizeof(void *), sizeof(uint64_t), sizeof(void *), sizeof(void *),
                      sizeof(uint64_t))
WEFT_SIMULATOR_KERNEL(wait_for, wait_for, sizeof(void *))

void machine_open_gate(uint64_t *gate) {
  pthread_mutex_lock(&lock);
  *gate = 1;
  pthread_cond_broadcast(&opened);
  pthread_mutex_unlock(&lock);
}

void machine_reset(int devices, weft_schedule schedule, uint64_t seed) {
  static const weft_simulator_schedule same[] = {[WEFT_SCHEDULE_FIFO] = WEFT_SIMULATOR_FIFO,
                                                 [WEFT_SCHEDULE_LIFO] = WEFT_SIMULATOR_LIFO,
                                                 [WEFT_SCHEDULE_RANDOM] = WEFT_SIMULATOR_RANDOM};
  weft_simulator_reset(devices);
  if (schedule != WEFT_SCHEDULE_PARALLEL) weft_simulator_set_schedule(same[schedule], seed);
}

void machine_pause(int device, bool paused) {
  weft_simulator_set_paused(device, paused);
}

void machine_shrink(size_t bytes) {
  weft_simulator_set_memory(0, bytes);
}

void machine_unload(void) {
  weft_simulator_fault_device(0, cudaErrorCudartUnloading);
}

size_t machine_resources(int device) {
  const weft_simulator_usage used = weft_simulator_device_usage(device);
  return used.streams + used.events + used.memory_pools + used.graphs + used.blas_handles +
         used.device_bytes + used.pinned_bytes + used.managed_bytes + used.queued;
}
