#include "benchmarks/cuda/harness.h"

#include <cstdio>
#include <cstdlib>

#include "benchmarks/cuda/kernels.h"

weft_kernel nothing = {.image = kernels, .name = "nothing"};
weft_kernel relax = {.image = kernels, .name = "relax"};
weft_kernel increment = {.image = kernels, .name = "increment"};
weft_kernel idle_for = {.image = kernels, .name = "idle_for"};

void Check(weft_status status) {
  if (!status) return;
  std::fprintf(stderr, "%s\n", status->message);
  std::abort();
}

void Check(cudaError_t error) {
  Check(weft_cuda_status(error, "a peer's call"));
}

benchmark::internal::Benchmark *Register(const std::string &name,
                                         const std::function<void(benchmark::State &)> &run) {
  const auto if_possible = [run](benchmark::State &state) {
    if (cudaSetDevice(0) == cudaSuccess)
      run(state);
    else
      state.SkipWithError("no GPU");
  };
  return benchmark::RegisterBenchmark(name.c_str(), if_possible)
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond);
}

void Measure(benchmark::State &state, int items, const std::function<void()> &batch) {
  for (int i = 0; i < 2; i++) batch();
  while (state.KeepRunningBatch(items)) batch();
}

Runtime::Runtime(weft_cuda_options options) {
  const int first = 0;
  options.devices = &first;
  options.device_count = 1;
  Check(weft_runtime_create(nullptr, &runtime_));
  Check(weft_cuda_enrol(runtime_, &options));
}

Runtime::~Runtime() {
  Check(weft_runtime_destroy(runtime_));
}

void Runtime::Run(weft_fn fn, void *arg) const {
  const weft_options options = {.group = weft_device_group(weft_device_default(runtime_))};
  Check(weft_run(runtime_, fn, arg, &options));
}

Streams::Streams(size_t count) : streams_(count) {
  for (cudaStream_t &stream : streams_)
    Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
}

Streams::~Streams() {
  for (cudaStream_t stream : streams_) Check(cudaStreamDestroy(stream));
}

void Streams::Synchronize() const {
  for (cudaStream_t stream : streams_) Check(cudaStreamSynchronize(stream));
}

void Launch(cudaStream_t stream, weft_kernel *kernel, weft_launch launch, void **args) {
  cudaKernel_t loaded = nullptr;
  Check(weft_kernel_load(kernel, &loaded));
  Check(cudaLaunchKernel(static_cast<const void *>(loaded), launch.grid, launch.block, args, 0,
                         stream));
}
