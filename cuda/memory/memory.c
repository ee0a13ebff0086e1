
#include "cuda/memory/memory.h"

#include <search.h>
#include <stdlib.h>
#include <weft/completion.h>
#include <weft/internal/atomic.h>

#include "cuda/base/errors.h"
#include "cuda/device/selection.h"
#include "cuda/memory/pools.h"
#include "cuda/memory/state.h"
#include "cuda/memory/trim.h"
#include "cuda/stream/slot.h"

weft_status weft__memory_create(weft_device *device, struct weft__memory_options options) {
  device->memory = malloc(sizeof *device->memory);
  if (!device->memory) return weft__no_host_memory("a device");
  *device->memory = (struct weft__memory){.options = options};
  return weft__memory_pools_create(device);
}

void weft__memory_start(weft_device *device, struct weft__allocations *allocations) {
  device->memory->allocations = allocations;
}

void weft__memory_close(weft_device *device) {
  if (device->memory) weft__memory_pools_destroy(device);
}

static int by_address(const void *left, const void *right) {
  const uintptr_t a = (uintptr_t)((const weft_allocation *)left)->data;
  const uintptr_t b = (uintptr_t)((const weft_allocation *)right)->data;
  return (a > b) - (a < b);
}

static bool add_entry(weft_allocation *allocation) {
  struct weft__allocations *table = allocation->device->memory->allocations;
  pthread_mutex_lock(&table->lock);
  weft_allocation **node = tsearch(allocation, &table->tree, by_address);
  const bool added = node && *node == allocation;
  pthread_mutex_unlock(&table->lock);
  return added;
}

static weft_allocation *remove_entry(const weft_device *device, void *data) {
  struct weft__allocations *table = device->memory->allocations;
  pthread_mutex_lock(&table->lock);
  weft_allocation **node = tfind(&(weft_allocation){.data = data}, &table->tree, by_address);
  weft_allocation *allocation = node ? *node : NULL;
  if (allocation) tdelete(allocation, &table->tree, by_address);
  pthread_mutex_unlock(&table->lock);
  return allocation;
}

size_t weft_memory_used(const weft_device *device) {
  return WEFT__LOAD(&device->memory->used, RELAXED);
}

static weft_status charge(weft_device *device, size_t bytes) {
  const size_t cap = device->memory->options.cap;
  size_t used = weft_memory_used(device);
  do {
    if (bytes > cap - used)
      return weft_fail(WEFT_FULL, 0, "%zu more bytes would pass device %d's memory cap of %zu",
                       bytes, device->ordinal, cap);
  } while (!WEFT__CAS(&device->memory->used, &used, used + bytes));
  return WEFT_OK;
}

static void uncharge(weft_device *device, size_t bytes) {
  WEFT__SUB(&device->memory->used, bytes);
}

// `stream` belongs to `device`, which need not be the allocation's.
static weft_status give_back(weft_device *device, cudaStream_t stream,
                             const weft_allocation *allocation) {
  WEFT__ON_DEVICE(device);
  WEFT__RELAX_CAPTURE_MODE();
  const weft_allocator *allocator = &device->memory->options.allocator;
  if (!allocator->free) return weft__memory_pools_free(allocation, stream);
  allocator->free(allocator->arg, allocation, stream);
  return WEFT_OK;
}

static weft_status obtain(cudaStream_t stream, weft_allocation *allocation) {
  WEFT__ON_DEVICE(allocation->device);
  WEFT__RELAX_CAPTURE_MODE();
  const weft_allocator *allocator = &allocation->device->memory->options.allocator;
  WEFT_TRY(allocator->allocate ? allocator->allocate(allocator->arg, allocation, stream)
                               : weft__memory_pools_allocate(allocation, stream));
  if (!allocation->data) return weft_fail(WEFT_NO_MEMORY, 0, "the allocator returned NULL");
  if (add_entry(allocation)) return WEFT_OK;
  give_back(allocation->device, stream, allocation);
  return weft__no_host_memory("the record of an allocation");
}

static weft_status allocate(cudaStream_t stream, weft_allocation request, void **data) {
  WEFT_TRY(weft_device_fault(request.device));
  WEFT_TRY(charge(request.device, request.bytes));
  weft_allocation *allocation = malloc(sizeof *allocation);
  if (allocation) *allocation = request;
  weft_status status =
      allocation ? obtain(stream, allocation) : weft__no_host_memory("the record of an allocation");
  if (status) {
    uncharge(request.device, request.bytes);
    free(allocation);
    return status;
  }
  *data = allocation->data;
  return WEFT_OK;
}

// Gives the bytes that went back to a pool.
static weft_status deallocate(weft_device *device, cudaStream_t stream, void *data,
                              size_t *pooled) {
  // Out of the table first, since the address can be handed out again as soon as it is freed.
  weft_allocation *allocation = remove_entry(device, data);
  if (!allocation)
    return weft_fail(WEFT_INVALID, 0, "the memory is not this runtime's, or was already freed");
  weft_status status = give_back(device, stream, allocation);
  if (status && !weft_device_fault(allocation->device) && add_entry(allocation)) return status;
  if (!status && weft__memory_pool(allocation->device, allocation->kind))
    *pooled = allocation->bytes;
  uncharge(allocation->device, allocation->bytes);
  free(allocation);
  return status;
}

// Where a call that takes a stream or NULL does its work.
static weft_status place(const weft_stream *stream, weft_device **device, cudaStream_t *cuda) {
  WEFT_TRY(stream ? weft__check_held(stream) : weft__device_require("memory", device));
  if (stream) *device = stream->device;
  *cuda = stream ? stream->cuda : (*device)->utility_stream;
  weft_status fault = weft_device_fault(*device);
  return weft_status_code(fault) == WEFT_CLOSED ? fault : WEFT_OK;
}

weft_status weft_memory_alloc(weft_task *task, const weft_stream *stream, weft_memory_kind kind,
                              size_t bytes, void **data) {
  *data = NULL;
  weft_allocation request = {.bytes = bytes, .kind = kind};
  cudaStream_t cuda = NULL;
  WEFT_TRY(place(stream, &request.device, &cuda));
  if ((unsigned)kind >= WEFT__MEMORY_KINDS)
    return weft_fail(WEFT_INVALID, 0, "%d is not a kind of memory", (int)kind);
  if (bytes == 0) return WEFT_OK;
  WEFT_TRY(allocate(cuda, request, data));
  weft_status status = stream ? WEFT_OK : weft_device_wait_stream(task, request.device, cuda);
  if (status) {
    deallocate(request.device, cuda, *data, &(size_t){0});
    *data = NULL;
  }
  return status;
}

weft_status weft_memory_free(const weft_stream *stream, void *data) {
  if (!data) return WEFT_OK;
  weft_device *device = NULL;
  cudaStream_t cuda = NULL;
  WEFT_TRY(place(stream, &device, &cuda));
  if (!stream && !device->memory->options.allocator.free) cuda = device->memory->freed;
  size_t pooled = 0;
  WEFT_TRY(deallocate(device, cuda, data, &pooled));
  if (!pooled) return WEFT_OK;
  if (stream)
    weft__stream_slot_note_free(stream, pooled, weft__trim_threshold(device));
  else
    weft__trim_after_frees(device, NULL, pooled);
  return WEFT_OK;
}

weft_status weft_memory_trim(weft_task *task, weft_device *device) {
  WEFT_TRY(weft_device_wait_stream(task, device, device ? device->utility_stream : NULL));
  return weft__trim_all(device);
}

weft_status weft_memory_copy(const weft_stream *stream, void *to, const void *from, size_t bytes) {
  WEFT_TRY(weft__check_held(stream));
  WEFT_TRY(weft_device_fault(stream->device));
  WEFT__ON_DEVICE(stream->device);
  return weft_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream->cuda));
}

static void free_forgotten(void *node) {
  weft_allocation *allocation = node;
  give_back(allocation->device, allocation->device->utility_stream, allocation);
  free(allocation);
}

void weft__allocations_destroy(struct weft__allocations *allocations) {
  tdestroy(allocations->tree, free_forgotten);
  pthread_mutex_destroy(&allocations->lock);
}
