// What a device offers to GEMM, and putting a schedule on a stream.
#ifndef WEFT_BLAS_ENGINE_ENGINE_H_
#define WEFT_BLAS_ENGINE_ENGINE_H_

#include <weft/blas_lease.h>

#include "blas/engine/handles.h"
#include "blas/planner/schedule.h"

// One for each device, fixed once it is made.
typedef struct weft__engine {
  weft_device *device;
  int multiprocessors;
  bool has_kernel;
  bool slow_in_double;     // as most GPUs outside data centres are
  bool overlaps_launches;  // a launch may set itself up while the one before it ends
  uint32_t shared_bytes;
  cudaStream_t uploads;  // no pool's, so that building a plan never queues for a lease
  weft__handles *handles;
} weft__engine;

// Waits.
weft_status weft__engine_of(weft_task *task, weft_device *device, weft__engine **engine);

// `options` may be NULL.
weft__planner weft__engine_planner(const weft__engine *engine, weft_gemm_type type,
                                   const weft_gemm_options *options);

// Launches the ragged kernel for one stage. `launch` lacks only what the engine knows.
weft_status weft__engine_launch(const weft__engine *engine, const weft__planner *planner,
                                cudaStream_t stream, weft__ragged_launch *launch, uint32_t blocks,
                                bool follows_own_launch);

// A schedule with its image in device memory.
typedef struct weft__program {
  const weft__engine *engine;
  weft__planner planner;
  weft__schedule schedule;
  void *image;
} weft__program;

// `shifts` has one entry for each possible region. Only a schedule with calls needs `workspace`:
// WEFT__WORKSPACE_BYTES that no other stream uses.
weft_status weft__program_enqueue(const weft__program *program, cudaStream_t stream,
                                  void *workspace, const uint64_t *shifts);

// `handle` is one of the engine's.
weft_status weft__cublas_enqueue(const weft__planner *planner, cublasHandle_t handle,
                                 const weft__cublas_call *call, const uint64_t *shifts);

#endif  // WEFT_BLAS_ENGINE_ENGINE_H_
