// Each stage is one launch of the ragged kernel, then its calls of cuBLAS.
#include <string.h>

#include "blas/engine/engine.h"

static weft_status enqueue_stages(const weft__program *program, cudaStream_t stream,
                                  cublasHandle_t handle, const uint64_t *shifts) {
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
      WEFT_TRY(weft__engine_launch(program->engine, &program->planner, stream, &launch,
                                   stage->list_count, follows_own_launch));
      follows_own_launch = true;
    }
    for (size_t call = stage->first_call; call < stage->first_call + stage->call_count; call++) {
      WEFT_TRY(weft__cublas_enqueue(&program->planner, handle, &schedule->calls[call], shifts));
      follows_own_launch = false;
    }
  }
  return WEFT_OK;
}

weft_status weft__program_enqueue(const weft__program *program, cudaStream_t stream,
                                  void *workspace, const uint64_t *shifts) {
  if (program->schedule.call_count == 0) return enqueue_stages(program, stream, NULL, shifts);
  weft__handle *handle = NULL;
  WEFT_TRY(weft__handles_take(program->engine->handles, stream, workspace, &handle));
  const weft_status status = enqueue_stages(program, stream, handle->cublas, shifts);
  weft__handles_put(program->engine->handles, handle);
  return status;
}
