// Weft beside somebody else's graph capture.
#include <weft/blas_lease.h>

#include "tests/cuda/fixture.h"
#include "tests/cuda/kernels.h"

namespace {

// A capture in global mode, which must be whole when it ends.
class Capture {
 public:
  Capture() {
    EXPECT_EQ(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), cudaSuccess);
    EXPECT_EQ(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal), cudaSuccess);
  }
  Capture(const Capture &) = delete;
  Capture &operator=(const Capture &) = delete;
  ~Capture() {
    cudaGraph_t graph = nullptr;
    EXPECT_EQ(cudaStreamEndCapture(stream_, &graph), cudaSuccess);
    if (graph) cudaGraphDestroy(graph);
    cudaStreamDestroy(stream_);
    cudaGetLastError();
  }

 private:
  cudaStream_t stream_ = nullptr;
};

cudaStreamCaptureMode SwapMode(cudaStreamCaptureMode mode) {
  EXPECT_EQ(cudaThreadExchangeStreamCaptureMode(&mode), cudaSuccess);
  return mode;
}

weft_status UseMemory(weft_task *task, const weft_stream &stream) {
  for (const auto kind : {WEFT_MEMORY_DEVICE, WEFT_MEMORY_PINNED, WEFT_MEMORY_MANAGED}) {
    for (const weft_stream *on : {&stream, static_cast<const weft_stream *>(nullptr)}) {
      void *data = nullptr;
      WEFT_TRY(weft_memory_alloc(task, on, kind, kind == WEFT_MEMORY_DEVICE ? 1 << 28 : 8, &data));
      WEFT_TRY(weft_memory_free(on, data));
    }
  }
  void *too_much = nullptr;
  EXPECT_ERROR(weft_memory_alloc(task, &stream, WEFT_MEMORY_DEVICE, size_t{1} << 42, &too_much),
               WEFT_NO_MEMORY, "");
  WEFT_TRY(weft_stream_sync(task, &stream));
  return weft_memory_trim(task, stream.device);
}

weft_status UseHandle(weft_task *task) {
  static constexpr weft_handle_type kAllocating = {
      .workspace_bytes = 256,
      .create = [](void *, void **handle) { return weft_cuda(cudaMalloc(handle, 8)); },
      .destroy = [](void *, void *handle) { EXPECT_EQ(cudaFree(handle), cudaSuccess); }};
  weft_handle_lease lease;
  WEFT_TRY(weft_handle_acquire(task, &kAllocating, WEFT_FOREVER, &lease));
  return weft_stream_finish(task, &lease.stream);
}

weft_status UseEverything(weft_task *task) {
  weft_stream stream;
  weft_buffer *buffer = nullptr;
  weft_completion done;
  weft_kernel fresh = {.image = kernels, .name = "mix"};
  cudaKernel_t loaded = nullptr;
  WEFT_TRY(weft_kernel_load(&fresh, &loaded));
  WEFT_TRY(Acquire(task, &stream));
  WEFT_TRY(UseMemory(task, stream));
  WEFT_TRY(UseHandle(task));
  WEFT_TRY(weft_buffer_create(task, WEFT_MEMORY_DEVICE, 80000, &buffer));
  auto *words = static_cast<uint64_t *>(weft_buffer_data(buffer));
  const weft_use use = {buffer, WEFT_WRITE};
  WEFT_TRY(weft_buffer_use(task, &stream, &use, 1));
  WEFT_TRY(Append(stream, words, 1));
  WEFT_TRY(weft_device_wait_stream(task, stream.device, stream.cuda));
  WEFT_TRY(weft_stream_leave(&stream, &done));
  while (weft_status_code(weft_completion_query(done)) == WEFT_BUSY) std::this_thread::yield();
  weft_flow *sum = weft_flow_reduce(weft_flow_just(nullptr), words, 10000, WEFT_U64, WEFT_SUM);
  WEFT_TRY(weft_flow_sync_wait(task, weft_device_group(stream.device), weft_flow_repeat_n(sum, 80),
                               nullptr));
  return weft_buffer_destroy(task, buffer);
}

// The whole life of a runtime, used from outside and then by a task that ends cancelled.
void LiveAndDie(weft_schedule schedule) {
  const weft_runtime_options options = {.host = {.workers = 2}, .schedule = schedule};
  weft_runtime *runtime = nullptr;
  EXPECT_OK(weft_runtime_create(&options, &runtime));
  EXPECT_OK(weft_cuda_enrol(runtime, nullptr));
  weft_device *device = weft_device_default(runtime);
  EXPECT_OK(weft_device_push(device));
  EXPECT_OK(UseEverything(nullptr));
  EXPECT_OK(weft_device_pop());
  const weft_options there = {.group = weft_device_group(device)};
  const weft_fn leak_and_cancel = [](weft_task *task, void *) {
    WEFT_TRY(UseEverything(task));
    weft_stream stream;
    void *data = nullptr;
    WEFT_TRY(Acquire(task, &stream));
    weft_cancel(task);
    WEFT_TRY(weft_memory_alloc(task, &stream, WEFT_MEMORY_DEVICE, 8, &data));
    return weft_cancelled(task);
  };
  EXPECT_ERROR(weft_run(runtime, leak_and_cancel, nullptr, &there), WEFT_CANCELLED, "");
  EXPECT_OK(weft_runtime_destroy(runtime));
}

TEST_P(Devices, NoCallBreaksAnotherThreadsCapture) {
  const Rig rig(GetParam());
  const Capture capture;
  std::thread(LiveAndDie, GetParam().schedule).join();
}

TEST_P(Devices, NoCallBreaksTheCallersOwnCapture) {
  const Rig rig(GetParam());
  const Capture capture;
  LiveAndDie(GetParam().schedule);
}

TEST_P(Devices, ATasksOwnCallsSpareAnotherThreadsCapture) {
  const Rig rig(GetParam());
  auto *word = reinterpret_cast<double *>(rig.Words());
  const Body work = [&](weft_task *task) {
    void *data = nullptr;
    double norm = 1;
    weft_blas_lease lease;
    WEFT_TRY(weft_cuda(cudaMalloc(&data, 8)));
    WEFT_TRY(weft_yield(task));
    WEFT_TRY(weft_cuda(cudaFree(data)));
    WEFT_TRY(weft_blas_acquire(task, WEFT_FOREVER, &lease));
    WEFT_TRY(weft_cublas(cublasDnrm2(lease.handle, 1, word, 1, &norm)));
    EXPECT_EQ(norm, 0);
    return weft_blas_finish(task, &lease);
  };
  const Capture capture;
  std::thread([&] { EXPECT_OK(rig.OnDevice(0, work)); }).join();
}

TEST_P(Devices, ATasksOwnCaptureStillRefusesItsUnsafeCalls) {
  const Rig rig(GetParam());
  EXPECT_OK(rig.OnDevice(0, [](weft_task *task) {
    weft_stream stream;
    void *data = nullptr;
    cudaGraph_t graph = nullptr;
    WEFT_TRY(Acquire(task, &stream));
    WEFT_TRY(weft_cuda(cudaStreamBeginCapture(stream.cuda, cudaStreamCaptureModeGlobal)));
    EXPECT_EQ(cudaMalloc(&data, 8), cudaErrorStreamCaptureUnsupported);
    EXPECT_ERROR(weft_cuda(cudaStreamEndCapture(stream.cuda, &graph)), WEFT_DEVICE, "Invalidated");
    return weft_stream_finish(task, &stream);
  }));
}

TEST_P(Devices, AnOutsideThreadGetsItsCaptureModeBack) {
  const Rig rig(GetParam());
  for (const auto mode : {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal,
                          cudaStreamCaptureModeRelaxed}) {
    SwapMode(mode);
    EXPECT_OK(rig.OnDevice(0, UseHandle));
    EXPECT_OK(weft_device_push(rig.device(0)));
    const cudaStreamCaptureMode pushed = SwapMode(mode);
    SwapMode(pushed);
    EXPECT_EQ(pushed,
              mode == cudaStreamCaptureModeGlobal ? cudaStreamCaptureModeThreadLocal : mode);
    EXPECT_OK(weft_device_pop());
    EXPECT_EQ(SwapMode(cudaStreamCaptureModeGlobal), mode);
  }
}

}  // namespace
