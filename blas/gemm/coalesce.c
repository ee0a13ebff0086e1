// A product that finds its queue idle leaves at once, and becomes the queue's combiner. Products
// that arrive meanwhile wait, and when the combiner's batch has finished they leave together as the
// next combiner's. So that planning and waking spread over the workers, every so many arrivals also
// take what is waiting as a batch of their own. The tasks of a queue rely on each other to run, so
// each class of callers has its own.
#include "blas/gemm/coalesce.h"

#include <stdlib.h>
#include <weft/internal/atomic.h>

#include "blas/planner/product.h"

// Planning this many takes a few times as long as launching them.
enum { ARRIVALS_PER_BATCH = 128 };

enum { CHAIN_LENGTH = 16 };

// Lives in its task's frame, which may be gone as soon as `done` is set.
typedef struct weft__request {
  alignas(WEFT__GEMM_CACHE_LINE) weft_gemm_product product;
  struct weft__request *older;
  weft_event done;
  bool is_combiner;  // it was woken to lead itself and the older requests
} request;

// Ends every list. Alone, it marks a queue that has a combiner and nobody waiting.
static request none_waiting;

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

static weft_status enqueue(const weft_stream *stream, void *image, void *arg) {
  weft__program *program = arg;
  program->image = image;
  WEFT_TRY(weft_memory_copy(stream, image, program->schedule.image, program->schedule.image_bytes));
  const uint64_t shifts[WEFT_GEMM_MAX_REGIONS] = {0};
  return weft__program_enqueue(program, stream->cuda, NULL, shifts);
}

// Returns the leader's status. `outcome` is the others'.
static weft_status compute(weft_task *task, weft__caller_class *callers, weft__program *program,
                           const request *newest, weft_status *outcome) {
  *outcome = plan(program, newest);
  WEFT_TRY(*outcome);
  weft__launch launch = {enqueue, program, .scratch_bytes = program->schedule.image_bytes};
  const weft_status status = weft__launchers_run(task, &callers->batches, &launch);
  *outcome = launch.outcome;
  weft__schedule_free(&program->schedule);
  return status;
}

// Every change of `newest` pairs with the next one, which so sees the requests that it finds.
static bool replace(weft__request_queue *queue, request **expected, request *desired) {
  return WEFT__CAS(&queue->newest, expected, desired);
}

// Returns true if the caller is to lead `own` and the older requests, and false if it is queued.
static bool arrive(weft__request_queue *queue, request *own) {
  const unsigned arrival = WEFT__ADD(&queue->arrivals, 1);
  request *older = WEFT__LOAD(&queue->newest, RELAXED);
  for (;;) {
    own->older = older ? older : &none_waiting;
    own->is_combiner = !older;
    const bool leads = !older || arrival % ARRIVALS_PER_BATCH == 0;
    if (replace(queue, &older, leads ? &none_waiting : own)) return leads;
  }
}

static void appoint_next_combiner(weft__request_queue *queue) {
  request *newest = &none_waiting;
  while (!replace(queue, &newest, newest == &none_waiting ? NULL : &none_waiting)) continue;
  if (newest == &none_waiting) return;
  newest->is_combiner = true;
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

weft_status weft__coalesce(weft_task *task, weft__caller_class *callers, const weft__engine *engine,
                           const weft__planner *planner, const weft_gemm_product *product) {
  weft__request_queue *queue = &callers->queues[planner->type][planner->options.tf32];
  request own = {.product = *product};
  if (!arrive(queue, &own)) {
    weft_status status = weft_event_wait(task, &own.done, WEFT_UNINTERRUPTIBLE);
    if (!own.is_combiner) {
      if (own.older != &none_waiting) weft_event_set(&own.older->done, status);
      return status;
    }
  }
  weft__program program = {.engine = engine, .planner = *planner};
  program.planner.independent = true;
  weft_status outcome = WEFT_OK;
  const weft_status status = compute(task, callers, &program, &own, &outcome);
  if (own.is_combiner) appoint_next_combiner(queue);
  wake_in_chains(own.older, outcome);
  return status;
}
