#include <pthread.h>
#include <stdlib.h>
#include <weft/gemm_plan.h>

#include "blas/engine/engine.h"
#include "blas/lease/workspace.h"
#include "blas/planner/regions.h"
#include "cuda/base/capture.h"

// The end of the plan's last run on one stream. Nothing polls it until the plan is destroyed, which
// makes it cheaper than a completion.
struct last_run {
  unsigned long long stream;  // its ID, which unlike its address is never reused
  cudaEvent_t ended;
  struct last_run *next;
};

// For the graphs captured on one stream whose lease came without a workspace.
struct graph_workspace {
  cudaStream_t stream;
  void *memory;
  struct graph_workspace *next;
};

struct weft_gemm_plan {
  weft__program program;
  weft_gemm_region regions[WEFT_GEMM_MAX_REGIONS];
  pthread_mutex_t lock;  // guards the two lists; the rest is fixed once the plan is built
  struct last_run *last_runs;
  struct graph_workspace *graph_workspaces;
};

static weft_status upload(weft_task *task, weft__program *program) {
  const weft__schedule *schedule = &program->schedule;
  if (schedule->term_count == 0) return WEFT_OK;
  weft_stream stream;
  WEFT_TRY(weft_stream_borrow(task, program->engine->uploads, &stream));
  weft_status status =
      weft_memory_alloc(task, &stream, WEFT_MEMORY_DEVICE, schedule->image_bytes, &program->image);
  if (!status)
    status = weft_memory_copy(&stream, program->image, schedule->image, schedule->image_bytes);
  weft_status finished = weft_stream_finish(task, &stream);
  return status ? status : finished;
}

static weft_status build(weft_task *task, weft_gemm_plan *plan, const weft_gemm_stage *stages,
                         size_t stage_count) {
  weft__program *program = &plan->program;
  WEFT_TRY(weft__schedule_build(&program->planner, stages, stage_count, &program->schedule));
  weft_gemm_options *options = &program->planner.options;
  for (size_t i = 0; i < options->region_count; i++) plan->regions[i] = options->regions[i];
  options->regions = plan->regions;
  if (program->schedule.call_count > 0) WEFT_TRY(weft__handles_reserve(program->engine->handles));
  WEFT_TRY(upload(task, program));
  free(program->schedule.image);
  program->schedule.image = NULL;
  return WEFT_OK;
}

weft_status weft_gemm_plan_create(weft_task *task, weft_gemm_type type,
                                  const weft_gemm_stage *stages, size_t stage_count,
                                  const weft_gemm_options *options, weft_gemm_plan **plan) {
  if (!plan) return weft_fail(WEFT_INVALID, 0, "the place for the plan is NULL");
  *plan = NULL;
  weft_device *device = weft_device_current();
  if (!device) return weft_fail(WEFT_INVALID, 0, "building a plan needs a current device");
  weft__engine *engine = NULL;
  WEFT_TRY(weft__engine_of(task, device, &engine));
  weft_gemm_plan *made = malloc(sizeof *made);
  if (!made) return weft__gemm_no_memory();
  *made = (weft_gemm_plan){
      .program = {.engine = engine, .planner = weft__engine_planner(engine, type, options)},
      .lock = PTHREAD_MUTEX_INITIALIZER};
  weft_status status = build(task, made, stages, stage_count);
  if (status) {
    weft_gemm_plan_destroy(task, made);
  } else {
    *plan = made;
  }
  return status;
}

// Outside the capture, since not every device or allocator can put an allocation in a graph.
static weft_status allocate_for_graph(const weft__engine *engine, void **memory) {
  WEFT__RELAX_CAPTURE_MODE();
  weft_stream stream;
  WEFT_TRY(weft_stream_borrow(NULL, engine->uploads, &stream));
  weft_status status =
      weft_memory_alloc(NULL, &stream, WEFT_MEMORY_DEVICE, WEFT__WORKSPACE_BYTES, memory);
  if (!status) status = weft_cuda(cudaStreamSynchronize(stream.cuda));
  const weft_status left = weft_stream_leave(&stream, &(weft_completion){0});
  return status ? status : left;
}

static weft_status find_graph_workspace(weft_gemm_plan *plan, cudaStream_t stream, void **memory) {
  struct graph_workspace *found = plan->graph_workspaces;
  while (found && found->stream != stream) found = found->next;
  if (!found) {
    found = malloc(sizeof *found);
    if (!found) return weft__gemm_no_memory();
    *found = (struct graph_workspace){.stream = stream, .next = plan->graph_workspaces};
    plan->graph_workspaces = found;
  }
  if (!found->memory) WEFT_TRY(allocate_for_graph(plan->program.engine, &found->memory));
  *memory = found->memory;
  return WEFT_OK;
}

static weft_status enqueue_with_own_workspace(weft_gemm_plan *plan, const weft_stream *stream,
                                              const uint64_t *shifts) {
  void *workspace = NULL;
  enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  WEFT_TRY(weft_cuda(cudaStreamIsCapturing(stream->cuda, &capture)));
  if (capture != cudaStreamCaptureStatusNone) {
    pthread_mutex_lock(&plan->lock);
    const weft_status status = find_graph_workspace(plan, stream->cuda, &workspace);
    pthread_mutex_unlock(&plan->lock);
    return status ? status : weft__program_enqueue(&plan->program, stream->cuda, workspace, shifts);
  }
  WEFT_TRY(weft_memory_alloc(NULL, stream, WEFT_MEMORY_DEVICE, WEFT__WORKSPACE_BYTES, &workspace));
  const weft_status status = weft__program_enqueue(&plan->program, stream->cuda, workspace, shifts);
  const weft_status freed = weft_memory_free(stream, workspace);
  return status ? status : freed;
}

// The lease gives the stream and the workspace. Its handle stays the holder's, and is not called.
static weft_status enqueue(weft_gemm_plan *plan, const weft_blas_lease *lease,
                           const uint64_t *shifts) {
  const weft__program *program = &plan->program;
  const weft_stream *stream = &lease->stream;
  if (program->schedule.call_count == 0)
    return weft__program_enqueue(program, stream->cuda, NULL, shifts);
  cudaStream_t of_handle = NULL;
  WEFT_TRY(weft_cublas(cublasGetStream(lease->handle, &of_handle)));
  if (of_handle != stream->cuda) {
    return weft_fail(WEFT_INVALID, 0, "the lease's handle was set to another stream");
  }
  void *workspace = weft__workspace_of(lease);
  if (!workspace) return enqueue_with_own_workspace(plan, stream, shifts);
  return weft__program_enqueue(program, stream->cuda, workspace, shifts);
}

static weft_status find_event(weft_gemm_plan *plan, unsigned long long stream, cudaEvent_t *event) {
  struct last_run *run = plan->last_runs;
  while (run && run->stream != stream) run = run->next;
  if (!run) {
    run = malloc(sizeof *run);
    if (!run) return weft__gemm_no_memory();
    *run = (struct last_run){.stream = stream, .next = plan->last_runs};
    weft_status status = weft_cuda(cudaEventCreateWithFlags(&run->ended, cudaEventDisableTiming));
    if (status) {
      free(run);
      return status;
    }
    plan->last_runs = run;
  }
  *event = run->ended;
  return WEFT_OK;
}

static weft_status enqueue_and_record(weft_gemm_plan *plan, const weft_blas_lease *lease,
                                      const uint64_t *shifts) {
  unsigned long long stream = 0;
  WEFT_TRY(weft_cuda(cudaStreamGetId(lease->stream.cuda, &stream)));
  cudaEvent_t ended = NULL;
  pthread_mutex_lock(&plan->lock);
  weft_status status = find_event(plan, stream, &ended);
  pthread_mutex_unlock(&plan->lock);
  WEFT_TRY(status);
  // If a late stage fails to launch, the earlier ones still run.
  status = enqueue(plan, lease, shifts);
  weft_status recorded = weft_cuda(cudaEventRecord(ended, lease->stream.cuda));
  return status ? status : recorded;
}

weft_status weft_gemm_plan_run(weft_task *task, weft_gemm_plan *plan, const weft_blas_lease *lease,
                               const void *const *bases) {
  (void)task;
  if (!plan || !lease) return weft_fail(WEFT_INVALID, 0, "a run needs a plan and a lease");
  const weft__program *program = &plan->program;
  WEFT_TRY(weft_stream_check(&lease->stream));
  if (lease->stream.device != program->engine->device) {
    return weft_fail(WEFT_INVALID, 0, "a plan of device %d was run on a lease of device %d",
                     weft_device_ordinal(program->engine->device),
                     weft_device_ordinal(lease->stream.device));
  }
  uint64_t shifts[WEFT_GEMM_MAX_REGIONS] = {0};
  if (bases) WEFT_TRY(weft__regions_move(&program->planner, &program->schedule, bases, shifts));
  if (program->image) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    WEFT_TRY(weft_cuda(cudaStreamIsCapturing(lease->stream.cuda, &capture)));
    if (capture == cudaStreamCaptureStatusNone) return enqueue_and_record(plan, lease, shifts);
  }
  return enqueue(plan, lease, shifts);
}

static weft_status await_runs(weft_task *task, const weft_gemm_plan *plan) {
  weft_status status = WEFT_OK;
  for (struct last_run *run = plan->last_runs, *next; run; run = next) {
    weft_status ended = weft_device_wait_event(task, plan->program.engine->device, run->ended);
    if (!status) status = ended;
    cudaEventDestroy(run->ended);
    next = run->next;
    free(run);
  }
  return status;
}

static weft_status free_memory(const weft_gemm_plan *plan, void *memory) {
  if (!memory) return WEFT_OK;
  WEFT_TRY(weft_device_push(plan->program.engine->device));
  weft_status status = weft_memory_free(NULL, memory);
  weft_device_pop();
  return status;
}

weft_status weft_gemm_plan_destroy(weft_task *task, weft_gemm_plan *plan) {
  if (!plan) return WEFT_OK;
  weft_status status = await_runs(task, plan);
  weft_status freed = free_memory(plan, plan->program.image);
  for (struct graph_workspace *at = plan->graph_workspaces, *next; at; at = next) {
    const weft_status also = free_memory(plan, at->memory);
    if (!freed) freed = also;
    next = at->next;
    free(at);
  }
  weft__schedule_free(&plan->program.schedule);
  pthread_mutex_destroy(&plan->lock);
  free(plan);
  return status ? status : freed;
}
