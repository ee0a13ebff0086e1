// A piece of device work: a function and its own copy of its inputs. Streams run it once, and
// graphs share it between launches.
#ifndef WEFT_CUDA_SIMULATOR_WORK_H_
#define WEFT_CUDA_SIMULATOR_WORK_H_

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/simulator/machine.h"

// Runs without the lock. An error is a fault of the device.
typedef cudaError_t (*sim_work_fn)(void *payload);

struct sim_work {
  size_t references;
  sim_work_fn run;  // may be NULL
  void *owned;      // freed with the work, whether or not it ran
  bool is_kernel;
  alignas(max_align_t) unsigned char payload[];
};

// Copies `size` bytes of payload. Returns NULL when out of memory.
static inline struct sim_work *weft__sim_work_create(sim_work_fn run, const void *payload,
                                                     size_t size) {
  struct sim_work *work = malloc(sizeof *work + size);
  if (!work) return NULL;
  *work = (struct sim_work){.references = 1, .run = run};
  if (size) memcpy(work->payload, payload, size);
  return work;
}

static inline struct sim_work *weft__sim_work_retain(struct sim_work *work) {
  if (work) work->references++;
  return work;
}

static inline void weft__sim_work_release(struct sim_work *work) {
  if (!work || --work->references) return;
  free(work->owned);
  free(work);
}

#endif  // WEFT_CUDA_SIMULATOR_WORK_H_
