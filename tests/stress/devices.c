// Adds streams, completions, buffers and device memory to the stress test.
#include <string.h>
#include <weft/cuda.h>

#include "tests/stress/stress.h"

enum { BUFFERS = 3, BYTES = 4096 };

// Pinned, so that every device and the host can reach them. A writer fills one with a single byte,
// so a reader that sees two different bytes has overlapped with it.
static weft_buffer *buffers[BUFFERS];

static weft_status make_buffers(weft_task *task, void *arg) {
  (void)arg;
  WEFT_TRY(weft_device_move(task, NULL));
  for (size_t i = 0; i < BUFFERS; i++) {
    WEFT_TRY(weft_buffer_create(task, WEFT_MEMORY_PINNED, BYTES, &buffers[i]));
    memset(weft_buffer_data(buffers[i]), 0, BYTES);
  }
  return WEFT_OK;
}

static void start(struct world *world) {
  // Few streams, so that tasks queue for them.
  REQUIRE_OK(weft_cuda_enrol(world->runtime, &(weft_cuda_options){.streams = 3}));
  REQUIRE_OK(weft_run(world->runtime, make_buffers, NULL, NULL));
}

static void require_filled(const uint8_t *bytes, uint8_t value) {
  for (size_t i = 0; i < BYTES; i++) REQUIRE(bytes[i] == value);
}

// In two halves, so that another stream has a chance to get in between.
static void fill(const weft_stream *stream, uint8_t *bytes, uint8_t value) {
  for (size_t half = 0; half < 2; half++)
    REQUIRE(cudaMemsetAsync(bytes + half * BYTES / 2, value, BYTES / 2, stream->cuda) ==
            cudaSuccess);
}

static bool acquire(weft_task *task, struct actor *actor, weft_stream *stream) {
  weft_duration timeout = pick_timeout(actor);
  weft_priority priority = (weft_priority)pick(actor, 4);
  return granted(task, weft_stream_acquire(task, priority, timeout, stream), timeout);
}

static void *allocate(weft_task *task, const weft_stream *stream, weft_memory_kind kind) {
  void *data = NULL;
  REQUIRE_OK(weft_memory_alloc(task, stream, kind, BYTES, &data));
  return data;
}

// Fills memory on one stream and copies it back on another, with only a completion between them.
static void relay(weft_task *task, struct actor *actor) {
  weft_stream first, second;
  if (!acquire(task, actor, &first)) return;
  uint8_t value = (uint8_t)pick(actor, 256);
  uint8_t *data = allocate(task, &first, WEFT_MEMORY_DEVICE);
  fill(&first, data, value);
  weft_completion filled;
  REQUIRE_OK(weft_completion_record(&first, &filled));
  REQUIRE_OK(weft_stream_release(task, &first));

  REQUIRE_OK(weft_stream_acquire(task, WEFT_PRIORITY_INHERIT, WEFT_UNINTERRUPTIBLE, &second));
  REQUIRE_OK(pick(actor, 2) ? weft_stream_after(&second, filled)
                            : weft_completion_wait(task, filled));
  uint8_t *copy = allocate(task, &second, WEFT_MEMORY_PINNED);
  REQUIRE_OK(weft_memory_copy(&second, copy, data, BYTES));
  REQUIRE_OK(weft_memory_free(&second, data));
  REQUIRE_OK(weft_stream_finish(task, &second));
  REQUIRE_OK(weft_completion_query(filled));
  require_filled(copy, value);
  REQUIRE_OK(weft_memory_free(NULL, copy));
  actor->tallies[DEVICE_CALLS] += 14;
}

// Writes one buffer and reads another, ordered against other tasks by the buffers alone.
static void exchange(weft_task *task, struct actor *actor) {
  weft_stream stream;
  if (!acquire(task, actor, &stream)) return;
  size_t first = pick(actor, BUFFERS);
  weft_use uses[] = {{buffers[first], WEFT_WRITE}, {buffers[(first + 1) % BUFFERS], WEFT_READ}};
  bool reads = pick(actor, 2);
  REQUIRE_OK(weft_buffer_use(task, &stream, uses, reads ? 2 : 1));
  fill(&stream, weft_buffer_data(uses[0].buffer), (uint8_t)pick(actor, 256));
  actor->tallies[DEVICE_CALLS] += 5;
  if (!reads) {
    REQUIRE_OK(weft_stream_release(task, &stream));
    return;
  }
  uint8_t *copy = allocate(task, &stream, WEFT_MEMORY_PINNED);
  REQUIRE_OK(weft_memory_copy(&stream, copy, weft_buffer_data(uses[1].buffer), BYTES));
  REQUIRE_OK(weft_stream_finish(task, &stream));
  require_filled(copy, copy[0]);
  REQUIRE_OK(weft_memory_free(NULL, copy));
  actor->tallies[DEVICE_CALLS] += 3;
}

static weft_status use_device(weft_task *task, void *arg) {
  struct actor *actor = arg;
  weft_runtime *runtime = actor->world->runtime;
  int index = (int)pick(actor, (uint64_t)weft_device_count(runtime));
  weft_device *device = weft_device_at(runtime, index);
  WEFT_TRY(weft_device_move(task, device));
  for (uint64_t left = 1 + pick(actor, 8); left > 0; left--) {
    (pick(actor, 2) ? relay : exchange)(task, actor);
    int current = -1;
    REQUIRE(cudaGetDevice(&current) == cudaSuccess && current == weft_device_ordinal(device));
  }
  return WEFT_OK;
}

static void operate(weft_task *task, struct actor *actor) {
  require_planned(weft_scope_run(task, use_device, actor, NULL));
}

static void finish(struct world *world) {
  for (size_t i = 0; i < BUFFERS; i++) {
    REQUIRE_OK(weft_buffer_wait(NULL, buffers[i], WEFT_READ));
    const uint8_t *bytes = weft_buffer_data(buffers[i]);
    require_filled(bytes, bytes[0]);
    REQUIRE_OK(weft_buffer_destroy(NULL, buffers[i]));
  }
  for (int i = 0; i < weft_device_count(world->runtime); i++) {
    weft_device *device = weft_device_at(world->runtime, i);
    REQUIRE(weft_memory_used(device) == 0);
    for (int priority = WEFT_PRIORITY_HIGH; priority <= WEFT_PRIORITY_LOW; priority++) {
      const weft_pool *pool = weft_stream_pool(device, (weft_priority)priority);
      REQUIRE(weft_pool_idle(pool) == weft_pool_size(pool));
    }
  }
}

int main(int argc, char **argv) {
  return stress_main(argc, argv, &(struct extension){start, operate, finish});
}
