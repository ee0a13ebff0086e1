// Device, pinned and managed memory are all host memory, told apart by a table of address ranges.
#ifndef WEFT_CUDA_SIMULATOR_ALLOCATION_H_
#define WEFT_CUDA_SIMULATOR_ALLOCATION_H_

#include "cuda/simulator/object.h"

struct sim_allocation {
  struct sim_object object;
  enum cudaMemoryType type;
  char *start;
  size_t size;
  bool borrowed;        // `start` is not this record's to free
  uint64_t *pool_used;  // the count of its pool that includes it, while there is such a pool
};

// `size` must not be 0, and `pool` may be NULL. Returns NULL when the device or the host has no
// room.
struct sim_allocation *weft__sim_allocate(enum cudaMemoryType type, int device, size_t size,
                                          cudaMemPool_t pool);

// Enters memory that the program owns as pinned.
cudaError_t weft__sim_pin(void *start, size_t size);

// The allocation that holds the byte at `pointer`, or NULL for pageable memory.
struct sim_allocation *weft__sim_find_allocation(const void *pointer);

// Gives the type of the `size` bytes at `pointer`; fails if they run past their allocation.
cudaError_t weft__sim_classify(const void *pointer, size_t size, enum cudaMemoryType *type);

#endif  // WEFT_CUDA_SIMULATOR_ALLOCATION_H_
