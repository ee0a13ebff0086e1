// What the GPU benchmarks share. Weft and its peers launch the same kernels through the same call.
#ifndef WEFT_BENCHMARKS_CUDA_HARNESS_H_
#define WEFT_BENCHMARKS_CUDA_HARNESS_H_

#include <benchmark/benchmark.h>
#include <weft/cuda.h>

#include <functional>
#include <string>
#include <vector>

extern weft_kernel nothing, relax, increment, idle_for;
constexpr weft_launch kOneThread = {.grid = {1}, .block = {1}};

// End the program on an error, so that no figure comes from a run that failed.
void Check(weft_status status);
void Check(cudaError_t error);

// Registers a case, which is skipped on a machine with no GPU.
benchmark::internal::Benchmark *Register(const std::string &name,
                                         const std::function<void(benchmark::State &)> &run);

// Times `batch`, after warming up, and reports the time for each of its `items`.
void Measure(benchmark::State &state, int items, const std::function<void()> &batch);

// A runtime with device 0.
class Runtime {
 public:
  explicit Runtime(weft_cuda_options options = {});
  Runtime(const Runtime &) = delete;
  Runtime &operator=(const Runtime &) = delete;
  ~Runtime();

  // Runs `fn` on the device.
  void Run(weft_fn fn, void *arg = nullptr) const;

 private:
  weft_runtime *runtime_ = nullptr;
};

// Plain non-blocking streams, for the peers.
class Streams {
 public:
  explicit Streams(size_t count);
  Streams(const Streams &) = delete;
  Streams &operator=(const Streams &) = delete;
  ~Streams();

  cudaStream_t operator[](size_t index) const { return streams_[index % streams_.size()]; }
  void Synchronize() const;

 private:
  std::vector<cudaStream_t> streams_;
};

void Launch(cudaStream_t stream, weft_kernel *kernel, weft_launch launch = kOneThread,
            void **args = nullptr);

#endif
