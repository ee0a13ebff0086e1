#include "cuda/simulator/allocation.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/simulator/call.h"
#include "cuda/simulator/memory_pool.h"

enum {
  ALIGNMENT = 256,
  // Fresh memory reads as NaN, so that using it unwritten shows. Larger blocks are left untouched,
  // which keeps them free until used.
  POISON = 0xff,
  POISON_LIMIT = 4 << 20,
};

static void *by_range;

// Ranges that overlap compare equal.
static int compare_ranges(const void *left, const void *right) {
  const struct sim_allocation *a = left;
  const struct sim_allocation *b = right;
  if ((uintptr_t)a->start + a->size <= (uintptr_t)b->start) return -1;
  return (uintptr_t)b->start + b->size <= (uintptr_t)a->start;
}

static struct sim_allocation *find_overlap(const void *start, size_t size) {
  const struct sim_allocation key = {.start = (char *)start, .size = size};
  struct sim_allocation **found = (struct sim_allocation **)tfind(&key, &by_range, compare_ranges);
  return found ? *found : NULL;
}

static size_t *bytes_in_use(enum cudaMemoryType type, int device) {
  weft_simulator_usage *usage = &weft__sim_device(device)->usage;
  if (type == cudaMemoryTypeDevice) return &usage->device_bytes;
  return type == cudaMemoryTypeHost ? &usage->pinned_bytes : &usage->managed_bytes;
}

static void finalize(void *object) {
  struct sim_allocation *allocation = object;
  *bytes_in_use(allocation->type, allocation->object.device) -= allocation->size;
  if (allocation->pool_used) *allocation->pool_used -= allocation->size;
  tdelete(allocation, &by_range, compare_ranges);
  if (!allocation->borrowed) free(allocation->start);
}

// The new record borrows its memory.
static struct sim_allocation *enter(enum cudaMemoryType type, int device, void *start,
                                    size_t size) {
  struct sim_allocation *allocation = weft__sim_create_object(
      sizeof *allocation,
      (struct sim_object){.kind = SIM_ALLOCATION, .device = device, .finalize = finalize});
  if (!allocation) return NULL;
  allocation->type = type;
  allocation->start = start;
  allocation->size = size;
  allocation->borrowed = true;
  *bytes_in_use(type, device) += size;
  if (tsearch(allocation, &by_range, compare_ranges)) return allocation;
  weft__sim_destroy_object(allocation);
  return NULL;
}

struct sim_allocation *weft__sim_allocate(enum cudaMemoryType type, int device, size_t size,
                                          cudaMemPool_t pool) {
  const size_t limit = type == cudaMemoryTypeDevice ? weft__sim_device(device)->memory : 1ULL << 38;
  void *start = NULL;
  const size_t kept = type == cudaMemoryTypeDevice ? weft__sim_kept_bytes(device, pool) : 0;
  if (size > limit || *bytes_in_use(type, device) + kept > limit - size) return NULL;
  if (posix_memalign(&start, ALIGNMENT, size) != 0) return NULL;
  if (size <= POISON_LIMIT) memset(start, POISON, size);
  struct sim_allocation *allocation = enter(type, device, start, size);
  if (allocation)
    allocation->borrowed = false;
  else
    free(start);
  return allocation;
}

cudaError_t weft__sim_pin(void *start, size_t size) {
  SIM_REQUIRE(!find_overlap(start, size), cudaErrorHostMemoryAlreadyRegistered);
  SIM_REQUIRE(enter(cudaMemoryTypeHost, weft__sim_thread()->device, start, size),
              cudaErrorMemoryAllocation);
  return cudaSuccess;
}

struct sim_allocation *weft__sim_find_allocation(const void *pointer) {
  return find_overlap(pointer, 1);
}

cudaError_t weft__sim_classify(const void *pointer, size_t size, enum cudaMemoryType *type) {
  const struct sim_allocation *allocation = weft__sim_find_allocation(pointer);
  *type = allocation ? allocation->type : cudaMemoryTypeUnregistered;
  SIM_REQUIRE(pointer, cudaErrorInvalidValue);
  if (!allocation) return cudaSuccess;
  size_t offset = (size_t)((const char *)pointer - allocation->start);
  SIM_REQUIRE(size <= allocation->size - offset, cudaErrorInvalidValue);
  return cudaSuccess;
}
