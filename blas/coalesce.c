// A product that finds its queue idle leaves at once, and becomes the queue's pacer. Products that
// arrive meanwhile wait, and when the pacer's batch has finished they leave together as the next
// pacer's. So that planning and waking spread over the workers, every so many arrivals also take
// what is waiting as a batch of their own.
#include "blas/coalesce.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "blas/planner/product.h"

// Planning this many takes a few times as long as launching them.
enum { ARRIVALS_PER_BATCH = 128 };

enum { CHAIN_LENGTH = 16, CACHE_LINE = 64 };

// Lives in its task's frame, which may be gone as soon as `done` is set.
typedef struct request {
  alignas(CACHE_LINE) weft_gemm_product product;
  struct request *older;
  weft_event done;
  bool paces;  // it was woken to lead itself and the older requests
} request;

// Ends every list. Alone, it marks a queue that has a pacer and nobody waiting.
static request none_waiting;

struct queue {
  alignas(CACHE_LINE) _Atomic(request *) newest;  // NULL if there is no pacer
  atomic_uint arrivals;
};

// One for each kernel: by type, and without or with TF32.
typedef struct queue queues[WEFT_GEMM_COMPLEX_DOUBLE + 1][2];

// What belongs to a reserved stream. The runtime frees the image when it is destroyed.
struct launcher {
  void *image;
  size_t image_bytes;
};

static weft_status create_queues(weft_task *task, weft_device *device, void **state) {
  (void)task, (void)device;
  *state = aligned_alloc(CACHE_LINE, sizeof(queues));
  if (!*state) return weft__gemm_no_memory();
  memset(*state, 0, sizeof(queues));
  return WEFT_OK;
}

static void destroy_queues(weft_device *device, void *state) {
  (void)device;
  free(state);
}

static weft_status create_launcher(void *arg, void **handle) {
  (void)arg;
  *handle = calloc(1, sizeof(struct launcher));
  return *handle ? WEFT_OK : weft__gemm_no_memory();
}

static void destroy_launcher(void *arg, void *handle) {
  (void)arg;
  free(handle);
}

// As many as CUDA has hardware queues.
static const weft_handle_type launchers = {.name = "weft_gemm streams",
                                           .count = 8,
                                           .create = create_launcher,
                                           .destroy = destroy_launcher};

static weft_status plan(weft__program *program, const request *newest) {
  size_t count = 1;
  for (const request *at = newest->older; at != &none_waiting; at = at->older) {
    __builtin_prefetch(&at->product);
    count++;
  }
  weft_gemm_product *products = malloc(count * sizeof *products);
  if (!products) return weft__gemm_no_memory();
  for (size_t i = 0; i < count; i++, newest = newest->older) products[i] = newest->product;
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

static weft_status compute(weft_task *task, weft__program *program, const request *newest) {
  WEFT_TRY(plan(program, newest));
  weft_handle_lease lease;
  weft_status status = weft_handle_acquire(task, &launchers, WEFT_UNINTERRUPTIBLE, &lease);
  if (!status) {
    status = launch(task, program, &lease);
    weft_status finished = weft_stream_finish(task, &lease.stream);
    if (!status) status = finished;
  }
  weft__schedule_free(&program->schedule);
  return status;
}

// Every change of `newest` pairs with the next one, which so sees the requests that it finds.
static bool replace(struct queue *queue, request **expected, request *desired) {
  return atomic_compare_exchange_weak_explicit(&queue->newest, expected, desired,
                                               memory_order_acq_rel, memory_order_relaxed);
}

// Returns true if the caller is to lead `own` and the older requests, and false if it is queued.
static bool arrive(struct queue *queue, request *own) {
  const unsigned arrival = atomic_fetch_add_explicit(&queue->arrivals, 1, memory_order_relaxed);
  request *older = atomic_load_explicit(&queue->newest, memory_order_relaxed);
  for (;;) {
    own->older = older ? older : &none_waiting;
    own->paces = !older;
    const bool leads = !older || arrival % ARRIVALS_PER_BATCH == 0;
    if (replace(queue, &older, leads ? &none_waiting : own)) return leads;
  }
}

static void appoint_next_pacer(struct queue *queue) {
  request *newest = &none_waiting;
  while (!replace(queue, &newest, newest == &none_waiting ? NULL : &none_waiting)) continue;
  if (newest == &none_waiting) return;
  newest->paces = true;
  weft_event_set(&newest->done, WEFT_OK);
}

// The first task that a worker wakes runs there next, and the others go through a shared queue. So
// this wakes only the head of each chain, and every task wakes the one after it.
static void wake_in_chains(request *next, weft_status status) {
  while (next != &none_waiting) {
    request *head = next;
    request *tail = head;
    for (int i = 1; i < CHAIN_LENGTH && tail->older != &none_waiting; i++) tail = tail->older;
    next = tail->older;
    tail->older = &none_waiting;
    weft_event_set(&head->done, status);
  }
}

weft_status weft__coalesce(weft_task *task, const weft__engine *engine,
                           const weft__planner *planner, const weft_gemm_product *product) {
  static const weft_device_extension extension = {create_queues, destroy_queues};
  void *state = NULL;
  WEFT_TRY(weft_device_state(task, engine->device, &extension, &state));
  struct queue *queue = &(*(queues *)state)[planner->type][planner->options.tf32];
  request own = {.product = *product};
  if (!arrive(queue, &own)) {
    weft_status status = weft_event_wait(task, &own.done, WEFT_UNINTERRUPTIBLE);
    if (!own.paces) {
      if (own.older != &none_waiting) weft_event_set(&own.older->done, status);
      return status;
    }
  }
  weft__program program = {.engine = engine, .planner = *planner};
  program.planner.strangers = true;
  weft_status status = compute(task, &program, &own);
  if (own.paces) appoint_next_pacer(queue);
  wake_in_chains(own.older, status);
  return status;
}
