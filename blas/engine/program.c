// Each stage is one launch of the ragged kernel, then its calls of cuBLAS.
#include <string.h>

#include "blas/engine/engine.h"

// What the lease's holder may have set, and a schedule must neither depend on nor change.
typedef struct modes {
  cublasPointerMode_t pointer;
  cublasMath_t math;
  cublasAtomicsMode_t atomics;
} modes;

static const modes defaults = {CUBLAS_POINTER_MODE_HOST, CUBLAS_DEFAULT_MATH,
                               CUBLAS_ATOMICS_NOT_ALLOWED};

static weft_status get_modes(cublasHandle_t handle, modes *found) {
  WEFT_TRY(weft_cublas(cublasGetPointerMode(handle, &found->pointer)));
  WEFT_TRY(weft_cublas(cublasGetMathMode(handle, &found->math)));
  return weft_cublas(cublasGetAtomicsMode(handle, &found->atomics));
}

static weft_status set_modes(cublasHandle_t handle, modes wanted) {
  WEFT_TRY(weft_cublas(cublasSetPointerMode(handle, wanted.pointer)));
  WEFT_TRY(weft_cublas(cublasSetMathMode(handle, wanted.math)));
  return weft_cublas(cublasSetAtomicsMode(handle, wanted.atomics));
}

static weft_status enqueue_stages(const weft__program *program, const weft_blas_lease *lease,
                                  const uint64_t *shifts) {
  const weft__schedule *schedule = &program->schedule;
  const char *image = program->image;
  weft__ragged_launch launch = {.terms = program->image};
  memcpy(launch.shifts, shifts, sizeof launch.shifts);
  bool follows_own_launch = false;
  for (size_t i = 0; i < schedule->stage_count; i++) {
    const weft__scheduled_stage *stage = &schedule->stages[i];
    if (stage->list_count > 0) {
      launch.tiles = (const weft__tile *)(image + stage->tiles);
      launch.lists = (const uint32_t *)(image + stage->lists);
      WEFT_TRY(weft__engine_launch(program->engine, &program->planner, lease->stream.cuda, &launch,
                                   stage->list_count, follows_own_launch));
      follows_own_launch = true;
    }
    for (size_t call = stage->first_call; call < stage->first_call + stage->call_count; call++) {
      WEFT_TRY(
          weft__cublas_enqueue(&program->planner, lease->handle, &schedule->calls[call], shifts));
      follows_own_launch = false;
    }
  }
  return WEFT_OK;
}

weft_status weft__program_enqueue(const weft__program *program, const weft_blas_lease *lease,
                                  const uint64_t *shifts) {
  if (program->schedule.call_count == 0) return enqueue_stages(program, lease, shifts);
  cudaStream_t stream = NULL;
  WEFT_TRY(weft_cublas(cublasGetStream(lease->handle, &stream)));
  if (stream != lease->stream.cuda) {
    return weft_fail(WEFT_INVALID, 0, "the lease's handle was set to another stream");
  }
  modes found;
  WEFT_TRY(get_modes(lease->handle, &found));
  if (memcmp(&found, &defaults, sizeof found) == 0) return enqueue_stages(program, lease, shifts);
  weft_status status = set_modes(lease->handle, defaults);
  if (!status) status = enqueue_stages(program, lease, shifts);
  weft_status restored = set_modes(lease->handle, found);
  return status ? status : restored;
}
