#include "cuda/memory.h"

#include <search.h>
#include <stdlib.h>

#include "cuda/device.h"
#include "cuda/hold.h"
#include "cuda/selection.h"
#include "cuda/trim.h"

static int by_address(const void *left, const void *right) {
  const uintptr_t a = (uintptr_t)((const weft_allocation *)left)->data;
  const uintptr_t b = (uintptr_t)((const weft_allocation *)right)->data;
  return (a > b) - (a < b);
}

static bool enter(weft_allocation *allocation) {
  struct weft__allocations *books = &weft__cuda_of(allocation->device->runtime)->allocations;
  pthread_mutex_lock(&books->lock);
  weft_allocation **node = tsearch(allocation, &books->tree, by_address);
  const bool entered = node && *node == allocation;
  pthread_mutex_unlock(&books->lock);
  return entered;
}

static weft_allocation *strike_out(const weft_runtime *runtime, void *data) {
  struct weft__allocations *books = &weft__cuda_of(runtime)->allocations;
  pthread_mutex_lock(&books->lock);
  weft_allocation **node = tfind(&(weft_allocation){.data = data}, &books->tree, by_address);
  weft_allocation *allocation = node ? *node : NULL;
  if (allocation) tdelete(allocation, &books->tree, by_address);
  pthread_mutex_unlock(&books->lock);
  return allocation;
}

size_t weft_memory_used(const weft_device *device) {
  return atomic_load_explicit(&device->memory.used, memory_order_relaxed);
}

static weft_status charge(weft_device *device, size_t bytes) {
  const size_t cap = device->options.memory_cap;
  size_t used = weft_memory_used(device);
  do {
    if (bytes > cap - used)
      return weft_fail(WEFT_FULL, 0, "%zu more bytes would pass device %d's memory cap of %zu",
                       bytes, device->ordinal, cap);
  } while (!atomic_compare_exchange_weak_explicit(&device->memory.used, &used, used + bytes,
                                                  memory_order_relaxed, memory_order_relaxed));
  return WEFT_OK;
}

static void refund(weft_device *device, size_t bytes) {
  atomic_fetch_sub_explicit(&device->memory.used, bytes, memory_order_relaxed);
}

// `stream` belongs to `device`, which need not be the allocation's.
static weft_status give_back(weft_device *device, cudaStream_t stream,
                             const weft_allocation *allocation) {
  WEFT__ON_DEVICE(device);
  WEFT__RELAX_CAPTURE_MODE();
  const weft_allocator *allocator = &device->options.allocator;
  if (!allocator->free) return weft__memory_pools_free(allocation, stream);
  allocator->free(allocator->arg, allocation, stream);
  return WEFT_OK;
}

static weft_status obtain(cudaStream_t stream, weft_allocation *allocation) {
  WEFT__ON_DEVICE(allocation->device);
  WEFT__RELAX_CAPTURE_MODE();
  const weft_allocator *allocator = &allocation->device->options.allocator;
  WEFT_TRY(allocator->allocate ? allocator->allocate(allocator->arg, allocation, stream)
                               : weft__memory_pools_allocate(allocation, stream));
  if (!allocation->data) return weft_fail(WEFT_NO_MEMORY, 0, "the allocator returned NULL");
  if (enter(allocation)) return WEFT_OK;
  give_back(allocation->device, stream, allocation);
  return weft__no_memory("the record of an allocation");
}

static weft_status allocate(cudaStream_t stream, weft_allocation request, void **data) {
  WEFT_TRY(weft_device_fault(request.device));
  WEFT_TRY(charge(request.device, request.bytes));
  weft_allocation *allocation = malloc(sizeof *allocation);
  if (allocation) *allocation = request;
  weft_status status =
      allocation ? obtain(stream, allocation) : weft__no_memory("the record of an allocation");
  if (status) {
    refund(request.device, request.bytes);
    free(allocation);
    return status;
  }
  *data = allocation->data;
  return WEFT_OK;
}

// Gives the bytes that went back to a pool.
static weft_status deallocate(weft_device *device, cudaStream_t stream, void *data,
                              size_t *pooled) {
  // Off the books first, since the address can be handed out again as soon as it is freed.
  weft_allocation *allocation = strike_out(device->runtime, data);
  if (!allocation)
    return weft_fail(WEFT_INVALID, 0, "the memory is not this runtime's, or was already freed");
  weft_status status = give_back(device, stream, allocation);
  if (status && !weft_device_fault(allocation->device) && enter(allocation)) return status;
  if (!status && weft__memory_pool(allocation->device, allocation->kind))
    *pooled = allocation->bytes;
  refund(allocation->device, allocation->bytes);
  free(allocation);
  return status;
}

// Where a call that takes a stream or NULL does its work.
static weft_status place(const weft_stream *stream, weft_device **device, cudaStream_t *cuda) {
  WEFT_TRY(stream ? weft__check_held(stream) : weft__device_require("memory", device));
  if (stream) *device = stream->device;
  *cuda = stream ? stream->cuda : (*device)->own_stream;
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
  if (!stream && !device->options.allocator.free) cuda = device->memory.freed;
  size_t pooled = 0;
  WEFT_TRY(deallocate(device, cuda, data, &pooled));
  if (!pooled) return WEFT_OK;
  if (stream)
    weft__hold_note_free(stream, pooled);
  else
    weft__trim_after_frees(device, NULL, pooled);
  return WEFT_OK;
}

weft_status weft_memory_trim(weft_task *task, weft_device *device) {
  WEFT_TRY(weft_device_wait_stream(task, device, device ? device->own_stream : NULL));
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
  give_back(allocation->device, allocation->device->own_stream, allocation);
  free(allocation);
}

void weft__allocations_destroy(struct weft__allocations *allocations) {
  tdestroy(allocations->tree, free_forgotten);
  pthread_mutex_destroy(&allocations->lock);
}
