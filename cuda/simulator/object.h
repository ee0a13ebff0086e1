// The table of everything a program holds a handle to, so that handles can be checked and counted,
// and a reset can free them.
#ifndef WEFT_CUDA_SIMULATOR_OBJECT_H_
#define WEFT_CUDA_SIMULATOR_OBJECT_H_

#include "cuda/simulator/machine.h"

// In the order a reset destroys them: users before what they use.
enum sim_kind {
  SIM_BLAS_HANDLE,
  SIM_CAPTURE,
  SIM_GRAPH,
  SIM_GRAPH_EXEC,
  SIM_EVENT,
  SIM_STREAM,
  SIM_ALLOCATION,
  SIM_MEMORY_POOL,
  SIM_KINDS,
};

// The first member of each such thing.
struct sim_object {
  enum sim_kind kind;
  int device;
  size_t *counter;  // the usage figure that includes it, if any
  void (*finalize)(void *object);
  LIST_ENTRY(sim_object) link;
};

// Returns `size` zeroed bytes that start with a copy of `header`, or NULL.
void *weft__sim_create_object(size_t size, struct sim_object header);
void weft__sim_destroy_object(void *object);
void weft__sim_destroy_objects(int device);

bool weft__sim_is_object(const void *handle, enum sim_kind kind);

// The body of a destroy call. It frees the object even on a faulted device, and reports the fault.
cudaError_t weft__sim_destroy_handle(void *handle, enum sim_kind kind);

void *weft__sim_first_object(enum sim_kind kind);

#define SIM_FOR_EACH(type, variable, kind)                       \
  for (type variable = weft__sim_first_object(kind); (variable); \
       (variable) = (type)LIST_NEXT(&(variable)->object, link))

#endif  // WEFT_CUDA_SIMULATOR_OBJECT_H_
