#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <weft/gemm_plan.h>

#include "blas/engine/engine.h"
#include "blas/planner/regions.h"

// A run that may still be reading the plan's image.
typedef struct run {
  weft_completion completion;
  STAILQ_ENTRY(run) link;
} run;

struct weft_gemm_plan {
  weft__program program;
  weft_gemm_region regions[WEFT_GEMM_MAX_REGIONS];
  pthread_mutex_t lock;     // guards `runs`; the rest is fixed once the plan is built
  STAILQ_HEAD(, run) runs;  // oldest first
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
      .lock = PTHREAD_MUTEX_INITIALIZER,
      .runs = STAILQ_HEAD_INITIALIZER(made->runs)};
  weft_status status = build(task, made, stages, stage_count);
  if (status) {
    weft_gemm_plan_destroy(task, made);
  } else {
    *plan = made;
  }
  return status;
}

static void remember(weft_gemm_plan *plan, run *newest) {
  pthread_mutex_lock(&plan->lock);
  for (run *oldest = STAILQ_FIRST(&plan->runs);
       oldest && weft_status_code(weft_completion_query(oldest->completion)) != WEFT_BUSY;
       oldest = STAILQ_FIRST(&plan->runs)) {
    STAILQ_REMOVE_HEAD(&plan->runs, link);
    free(oldest);
  }
  STAILQ_INSERT_TAIL(&plan->runs, newest, link);
  pthread_mutex_unlock(&plan->lock);
}

static weft_status enqueue_and_remember(weft_gemm_plan *plan, const weft_blas_lease *lease,
                                        const uint64_t *shifts) {
  run *newest = malloc(sizeof *newest);
  if (!newest) return weft__gemm_no_memory();
  // If a late stage fails to launch, the earlier ones still run.
  weft_status status = weft__program_enqueue(&plan->program, lease, shifts);
  weft_status recorded = weft_completion_record(&lease->stream, &newest->completion);
  remember(plan, newest);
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
    if (capture == cudaStreamCaptureStatusNone) return enqueue_and_remember(plan, lease, shifts);
  }
  return weft__program_enqueue(program, lease, shifts);
}

static weft_status free_image(const weft__program *program) {
  if (!program->image) return WEFT_OK;
  WEFT_TRY(weft_device_push(program->engine->device));
  weft_status status = weft_memory_free(NULL, program->image);
  weft_device_pop();
  return status;
}

weft_status weft_gemm_plan_destroy(weft_task *task, weft_gemm_plan *plan) {
  if (!plan) return WEFT_OK;
  weft_status status = WEFT_OK;
  for (run *oldest = STAILQ_FIRST(&plan->runs), *next; oldest; oldest = next) {
    weft_status ended = weft_completion_wait(task, oldest->completion);
    if (!status) status = ended;
    next = STAILQ_NEXT(oldest, link);
    free(oldest);
  }
  weft_status freed = free_image(&plan->program);
  weft__schedule_free(&plan->program.schedule);
  pthread_mutex_destroy(&plan->lock);
  free(plan);
  return status ? status : freed;
}
