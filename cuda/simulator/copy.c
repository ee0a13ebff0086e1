// Copies and fills, with CUDA's rules for when each returns.
#include "cuda/simulator/allocation.h"
#include "cuda/simulator/call.h"
#include "cuda/simulator/capture.h"

struct rectangle {
  char *to;
  size_t to_pitch;
  const char *from;
  size_t from_pitch;
  size_t width, height;
};

static cudaError_t move(void *payload) {
  const struct rectangle *copy = payload;
  for (size_t row = 0; row < copy->height; row++)
    memmove(copy->to + row * copy->to_pitch, copy->from + row * copy->from_pitch, copy->width);
  return cudaSuccess;
}

// CUDA reads a pageable source before it returns, so the caller may reuse that at once.
static struct sim_work *stage(struct rectangle copy) {
  char *staging = malloc(copy.width * copy.height);
  if (!staging) return NULL;
  move(&(struct rectangle){staging, copy.width, copy.from, copy.from_pitch, copy.width,
                           copy.height});
  copy.from = staging;
  copy.from_pitch = copy.width;
  struct sim_work *work = weft__sim_work_create(move, &copy, sizeof copy);
  if (work)
    work->owned = staging;
  else
    free(staging);
  return work;
}

static bool is_host(enum cudaMemoryType type) {
  return type == cudaMemoryTypeUnregistered || type == cudaMemoryTypeHost;
}

static cudaError_t enqueue_copy(struct rectangle copy, enum cudaMemcpyKind kind,
                                cudaStream_t stream, bool synchronous) {
  SIM_REQUIRE((unsigned)kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  SIM_TRY(weft__sim_find_stream(&stream));
  if (copy.width == 0 || copy.height == 0) return cudaSuccess;
  SIM_REQUIRE(copy.width <= copy.to_pitch && copy.width <= copy.from_pitch,
              cudaErrorInvalidPitchValue);
  enum cudaMemoryType to = cudaMemoryTypeUnregistered;
  enum cudaMemoryType from = cudaMemoryTypeUnregistered;
  SIM_TRY(weft__sim_classify(copy.to, (copy.height - 1) * copy.to_pitch + copy.width, &to));
  SIM_TRY(weft__sim_classify(copy.from, (copy.height - 1) * copy.from_pitch + copy.width, &from));
  const bool to_pageable = to == cudaMemoryTypeUnregistered;
  const bool from_pageable = from == cudaMemoryTypeUnregistered;
  if (kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice)
    SIM_REQUIRE(!to_pageable, cudaErrorInvalidValue);
  if (kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice)
    SIM_REQUIRE(!from_pageable, cudaErrorInvalidValue);

  const bool capturing = weft__sim_is_capturing(stream->captured);
  const bool between_devices = to == cudaMemoryTypeDevice && from == cudaMemoryTypeDevice;
  const bool waits = synchronous ? !between_devices : to_pageable || (from_pageable && is_host(to));
  const bool staged = from_pageable && !waits && !capturing;
  SIM_TRY(weft__sim_enqueue(
      stream, staged ? stage(copy) : weft__sim_work_create(move, &copy, sizeof copy)));
  return waits && !capturing ? weft__sim_synchronize(stream, true) : cudaSuccess;
}

static struct rectangle line(void *to, const void *from, size_t size) {
  return (struct rectangle){to, size, from, size, size, 1};
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
  SIM_ENTER(SIM_CONTEXT);
  return enqueue_copy(line(dst, src, count), kind, cudaStreamLegacy, true);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
  SIM_ENTER(SIM_CONTEXT);
  return enqueue_copy(line(dst, src, count), kind, stream, false);
}

cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                         size_t height, enum cudaMemcpyKind kind) {
  SIM_ENTER(SIM_CONTEXT);
  return enqueue_copy((struct rectangle){dst, dpitch, src, spitch, width, height}, kind,
                      cudaStreamLegacy, true);
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
  SIM_ENTER(SIM_CONTEXT);
  return enqueue_copy((struct rectangle){dst, dpitch, src, spitch, width, height}, kind, stream,
                      false);
}

cudaError_t cudaMemcpyPeerAsync(void *dst, int dstDevice, const void *src, int srcDevice,
                                size_t count, cudaStream_t stream) {
  SIM_ENTER(SIM_CONTEXT);
  SIM_REQUIRE(weft__sim_is_device(dstDevice) && weft__sim_is_device(srcDevice),
              cudaErrorInvalidDevice);
  weft__sim_device(dstDevice)->usage.has_context = true;
  weft__sim_device(srcDevice)->usage.has_context = true;
  return enqueue_copy(line(dst, src, count), cudaMemcpyDeviceToDevice, stream, false);
}

struct fill {
  void *to;
  int value;
  size_t size;
};

static cudaError_t run_fill(void *payload) {
  const struct fill *fill = payload;
  memset(fill->to, fill->value, fill->size);
  return cudaSuccess;
}

static cudaError_t enqueue_fill(struct fill fill, cudaStream_t stream, bool synchronous) {
  SIM_TRY(weft__sim_find_stream(&stream));
  if (fill.size == 0) return cudaSuccess;
  enum cudaMemoryType type = cudaMemoryTypeUnregistered;
  SIM_TRY(weft__sim_classify(fill.to, fill.size, &type));
  SIM_REQUIRE(type != cudaMemoryTypeUnregistered, cudaErrorInvalidValue);
  SIM_TRY(weft__sim_enqueue(stream, weft__sim_work_create(run_fill, &fill, sizeof fill)));
  return synchronous && is_host(type) ? weft__sim_synchronize(stream, true) : cudaSuccess;
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count) {
  SIM_ENTER(SIM_CONTEXT);
  return enqueue_fill((struct fill){devPtr, value, count}, cudaStreamLegacy, true);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
  SIM_ENTER(SIM_CONTEXT);
  return enqueue_fill((struct fill){devPtr, value, count}, stream, false);
}
