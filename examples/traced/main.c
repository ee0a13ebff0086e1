// Writes a trace to stdout. Each batch is filled by a parallel loop on the host, and then waits for
// one of two streams to copy it to the GPU.
#include <weft/cuda.h>

enum { BATCHES = 6, WORDS = 1 << 20, GRAIN = 1 << 16 };

struct batch {
  uint64_t *host;
  void *device;
};

static weft_status fill(weft_task *task, void *arg, size_t begin, size_t end) {
  (void)task;
  uint64_t *words = arg;
  for (size_t i = begin; i < end; i++) words[i] = i * i;
  return WEFT_OK;
}

static weft_status upload(weft_task *task, void *arg) {
  const struct batch *batch = arg;
  weft_stream stream;
  WEFT_TRY(weft_stream_acquire(task, WEFT_PRIORITY_INHERIT, WEFT_FOREVER, &stream));
  WEFT_TRY(weft_cuda(cudaMemcpyAsync(batch->device, batch->host, WORDS * sizeof *batch->host,
                                     cudaMemcpyHostToDevice, stream.cuda)));
  return weft_stream_finish(task, &stream);
}

static weft_status fill_and_upload(weft_task *task, void *arg) {
  struct batch *batches = arg;
  weft_device *device = NULL;
  WEFT_TRY(weft_device_find(weft_task_runtime(task), 0, &device));
  const weft_options options = {.group = weft_device_group(device), .name = "upload"};
  for (struct batch *batch = batches; batch < batches + BATCHES; batch++) {
    WEFT_TRY(weft_for(task, WORDS, fill, batch->host, &(weft_loop_options){.grain = GRAIN}));
    WEFT_TRY(weft_spawn(task, upload, batch, &options));
  }
  return WEFT_OK;
}

static weft_status allocate(weft_task *task, void *arg) {
  struct batch *batches = arg;
  const size_t bytes = WORDS * sizeof *batches->host;
  weft_stream stream;
  WEFT_TRY(weft_device_move(task, NULL));
  WEFT_TRY(weft_stream_acquire(task, WEFT_PRIORITY_INHERIT, WEFT_FOREVER, &stream));
  for (struct batch *batch = batches; batch < batches + BATCHES; batch++) {
    WEFT_TRY(weft_memory_alloc(task, &stream, WEFT_MEMORY_PINNED, bytes, (void **)&batch->host));
    WEFT_TRY(weft_memory_alloc(task, &stream, WEFT_MEMORY_DEVICE, bytes, &batch->device));
  }
  return weft_stream_finish(task, &stream);
}

static weft_status trace(weft_runtime *runtime) {
  static struct batch batches[BATCHES];
  const weft_options options = {.name = "fill"};
  WEFT_TRY(weft_cuda_enrol(runtime, &(weft_cuda_options){.workers = 1, .streams = 2}));
  WEFT_TRY(weft_run(runtime, allocate, batches, NULL));
  WEFT_TRY(weft_run(runtime, fill_and_upload, batches, &options));  // warms CUDA up
  WEFT_TRY(weft_trace_start(0));
  WEFT_TRY(weft_run(runtime, fill_and_upload, batches, &options));
  return weft_trace_stop(stdout);
}

int main(void) {
  weft_runtime *runtime = NULL;
  weft_status status = weft_runtime_create(&(weft_runtime_options){.host.workers = 4}, &runtime);
  if (!status) status = trace(runtime);
  if (status) fprintf(stderr, "%s\n", status->message);
  weft_runtime_destroy(runtime);
  return status != WEFT_OK;
}
