// A task that finds no request pending leads the next batch. It queues for a reserved stream, takes
// every request that has arrived by then, launches them and wakes their tasks. So a lone product
// leaves at once, and batches grow for as long as the streams are busy.
#include "blas/batch.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "blas/planner/product.h"

// Lives in its task's frame, which may be gone as soon as `done` is set.
typedef struct request {
  weft_gemm_product product;
  struct request *older;
  weft_event done;
} request;

// The newest pending request for each kernel: by type, and without or with TF32.
typedef struct queues {
  _Atomic(request *) newest[WEFT_GEMM_COMPLEX_DOUBLE + 1][2];
} queues;

// What belongs to a reserved stream. The runtime frees the image when it is destroyed.
struct launcher {
  void *image;
  size_t image_bytes;
};

static weft_status create_zeroed(size_t bytes, void **state) {
  *state = calloc(1, bytes);
  return *state ? WEFT_OK : weft__gemm_no_memory();
}

static weft_status create_queues(weft_task *task, weft_device *device, void **state) {
  (void)task, (void)device;
  return create_zeroed(sizeof(queues), state);
}

static void destroy_queues(weft_device *device, void *state) {
  (void)device;
  free(state);
}

static weft_status create_launcher(void *arg, void **handle) {
  (void)arg;
  return create_zeroed(sizeof(struct launcher), handle);
}

static void destroy_launcher(void *arg, void *handle) {
  (void)arg;
  free(handle);
}

// With three, one batch is planned while another runs and a third wakes its tasks.
static const weft_handle_type launchers = {.name = "weft_gemm streams",
                                           .count = 3,
                                           .create = create_launcher,
                                           .destroy = destroy_launcher};

static weft_status plan(weft__program *program, const request *newest) {
  size_t count = 1;
  for (const request *at = newest->older; at; at = at->older) count++;
  weft_gemm_product *products = malloc(count * sizeof *products);
  if (!products) return weft__gemm_no_memory();
  for (size_t i = 0; newest; newest = newest->older) products[i++] = newest->product;
  const weft_gemm_stage stage = {products, count};
  weft_status status = weft__schedule_build(&program->planner, &stage, 1, &program->schedule);
  free(products);
  return status;
}

static weft_status launch(weft_task *task, weft__program *program, const weft_handle_lease *lease) {
  struct launcher *launcher = lease->handle;
  const size_t bytes = program->schedule.image_bytes;
  if (bytes > launcher->image_bytes) {
    WEFT_TRY(weft_memory_free(&lease->stream, launcher->image));
    launcher->image_bytes = 0;
    WEFT_TRY(
        weft_memory_alloc(task, &lease->stream, WEFT_MEMORY_DEVICE, 2 * bytes, &launcher->image));
    launcher->image_bytes = 2 * bytes;
  }
  program->image = launcher->image;
  WEFT_TRY(weft_memory_copy(&lease->stream, program->image, program->schedule.image, bytes));
  const uint64_t shifts[WEFT_GEMM_MAX_REGIONS] = {0};
  return weft__program_enqueue(program, &(weft_blas_lease){.stream = lease->stream}, shifts);
}

static weft_status compute(weft_task *task, weft__program *program, const weft_handle_lease *lease,
                           const request *newest) {
  weft_status status = plan(program, newest);
  if (!status) status = launch(task, program, lease);
  weft_status finished = weft_stream_finish(task, &lease->stream);
  weft__schedule_free(&program->schedule);
  return status ? status : finished;
}

static weft_status lead(weft_task *task, weft__program *program, _Atomic(request *) *queue) {
  weft_handle_lease lease;
  weft_status status = weft_handle_acquire(task, &launchers, WEFT_UNINTERRUPTIBLE, &lease);
  // Pairs with the pushes in weft__batch_join. The next of those makes a new leader.
  request *newest = atomic_exchange_explicit(queue, NULL, memory_order_acquire);
  if (!status) status = compute(task, program, &lease, newest);
  for (request *older; newest; newest = older) {
    older = newest->older;
    weft_event_set(&newest->done, status);
  }
  return status;
}

weft_status weft__batch_join(weft_task *task, const weft__engine *engine,
                             const weft__planner *planner, const weft_gemm_product *product) {
  static const weft_device_extension extension = {create_queues, destroy_queues};
  void *state = NULL;
  WEFT_TRY(weft_device_state(task, engine->device, &extension, &state));
  _Atomic(request *) *queue = &((queues *)state)->newest[planner->type][planner->options.tf32];
  request own = {.product = *product};
  request *older = atomic_load_explicit(queue, memory_order_relaxed);
  do own.older = older;
  while (!atomic_compare_exchange_weak_explicit(queue, &older, &own,
                                                memory_order_release,  // pairs with `lead`
                                                memory_order_relaxed));
  if (older) return weft_event_wait(task, &own.done, WEFT_UNINTERRUPTIBLE);
  weft__program program = {.engine = engine, .planner = *planner};
  program.planner.strangers = true;
  return lead(task, &program, queue);
}
