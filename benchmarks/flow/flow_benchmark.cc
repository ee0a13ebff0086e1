// Flows against hand-written CUDA. An iteration runs from the first call, building included, until
// the host knows that the GPU has finished. Every case checks its result afterwards.
#include <benchmark/benchmark.h>
#include <weft/cuda.h>

#include <cmath>
#include <functional>
#include <random>
#include <stdexcept>
#include <vector>

#include "benchmarks/flow/flow_kernels.h"
#include "benchmarks/flow/peers.h"
#include "examples/maxwell/solver.h"

namespace {

constexpr size_t kRounds = 1000;
constexpr size_t kChain = 100;
constexpr unsigned kSide = 512;
constexpr int kFloats = 100'000'000;

void Check(weft_status status) {
  if (status) throw std::runtime_error(weft_status_message(status));
}

void Check(cudaError_t error) {
  Check(weft_cuda_status(error, "CUDA"));
}

void Require(bool right) {
  if (!right) throw std::runtime_error("wrong result");
}

// A runtime, a stream for the peers, and device memory.
class Rig {
 public:
  Rig() = default;
  Rig(const Rig &) = delete;
  Rig &operator=(const Rig &) = delete;
  ~Rig() {
    for (void *memory : allocations_) cudaFree(memory);
    if (stream) cudaStreamDestroy(stream);
    weft_runtime_destroy(runtime_);
  }

  void Open() {
    Check(weft_runtime_create(nullptr, &runtime_));
    Check(weft_cuda_enrol(runtime_, nullptr));
    Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  }

  template <class T>
  T *Upload(const std::vector<T> &data) {
    Check(cudaMalloc(&allocations_.emplace_back(), data.size() * sizeof(T)));
    Check(cudaMemcpy(allocations_.back(), data.data(), data.size() * sizeof(T), cudaMemcpyDefault));
    Check(cudaDeviceSynchronize());
    return static_cast<T *>(allocations_.back());
  }

  weft_values Wait(weft_flow *flow) const {
    weft_values values;
    Check(weft_flow_sync_wait(nullptr, weft_device_group(weft_device_default(runtime_)), flow,
                              &values));
    return values;
  }

  void Loop(size_t count, const std::function<void()> &round) const {
    for (size_t i = 0; i < count; i++) round();
    Check(cudaStreamSynchronize(stream));
  }

  [[nodiscard]] cudaGraphExec_t Capture(size_t count, const std::function<void()> &round) const {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    Check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (size_t i = 0; i < count; i++) round();
    Check(cudaStreamEndCapture(stream, &graph));
    Check(cudaGraphInstantiate(&executable, graph, 0));
    Check(cudaGraphDestroy(graph));
    return executable;
  }

  cudaStream_t stream = nullptr;

 private:
  weft_runtime *runtime_ = nullptr;
  std::vector<void *> allocations_;
};

// Runs `once` unmeasured, which loads kernels and fills pools, and then measures it.
void Measure(benchmark::State &state, const std::function<void()> &once) {
  once();
  for ([[maybe_unused]] auto iteration : state) once();
}

enum class Way { kFlow, kLoop, kGraph, kEarlyGraph, kPrebuiltGraph, kCub };

// `rounds` rounds of `steps` kernels that add one to a counter.
void Count(benchmark::State &state, Rig &rig, Way way, size_t rounds, size_t steps) {
  static weft_kernel increment = {flow_kernels, "increment"};
  unsigned *counter = rig.Upload(std::vector<unsigned>(1));
  Measure(state, [&] {
    if (way == Way::kLoop) {
      rig.Loop(rounds * steps, [&] { LaunchIncrement(rig.stream, counter); });
      return;
    }
    const weft_bulk bulk = {1, &increment, WEFT_ARGUMENT(counter)};
    weft_flow *flow = weft_flow_just(nullptr);
    for (size_t i = 0; i < steps; i++) flow = weft_flow_bulk_kernel(flow, &bulk);
    rig.Wait(rounds > 1 ? weft_flow_repeat_n(flow, rounds) : flow);
  });
  unsigned count = 0;
  Check(cudaMemcpy(&count, counter, sizeof count, cudaMemcpyDefault));
  Require(count == static_cast<size_t>(state.iterations() + 1) * rounds * steps);
}

void Repeat(benchmark::State &state, Rig &rig, Way way) {
  Count(state, rig, way, kRounds, 2);
}

void Chain(benchmark::State &state, Rig &rig, Way way) {
  Count(state, rig, way, 1, kChain);
}

std::vector<float> MaxwellAfter(size_t steps) {
  std::vector<float> memory(size_t{MAXWELL_ARRAYS} * kSide * kSide);
  const maxwell_fields fields = maxwell_fields_in(memory.data(), kSide);
  maxwell_reset(&fields);
  maxwell_serial(&fields, steps);
  return memory;
}

void Maxwell(benchmark::State &state, Rig &rig, Way way) {
  // Building a graph of every step costs more than it saves, so /graph replays a short one.
  const size_t unrolled = way == Way::kPrebuiltGraph ? kRounds : 20;
  static std::vector<float> expected = MaxwellAfter(kRounds);
  std::vector<float> host = MaxwellAfter(0);
  const maxwell_fields fields = maxwell_fields_in(rig.Upload(host), kSide);
  const auto launch = way == Way::kEarlyGraph ? LaunchMaxwellStepEarly : LaunchMaxwellStep;
  const auto step = [&] { launch(rig.stream, fields); };
  cudaGraphExec_t prebuilt = way == Way::kPrebuiltGraph ? rig.Capture(unrolled, step) : nullptr;
  const auto solve = [&] {
    if (way == Way::kFlow) {
      rig.Wait(maxwell_flow(fields, kRounds, nullptr, 0));
    } else if (way == Way::kLoop) {
      rig.Loop(kRounds, step);
    } else {
      cudaGraphExec_t graph = prebuilt ? prebuilt : rig.Capture(unrolled, step);
      rig.Loop(kRounds / unrolled, [&] { Check(cudaGraphLaunch(graph, rig.stream)); });
      if (!prebuilt) Check(cudaGraphExecDestroy(graph));
    }
  };
  solve();
  Check(cudaMemcpy(host.data(), fields.ez, host.size() * sizeof(float), cudaMemcpyDefault));
  const maxwell_fields got = maxwell_fields_in(host.data(), kSide);
  const maxwell_fields serial = maxwell_fields_in(expected.data(), kSide);
  Require(maxwell_distance(&got, &serial) <= MAXWELL_TOLERANCE);
  Measure(state, solve);
  if (prebuilt) Check(cudaGraphExecDestroy(prebuilt));
}

void Reduce(benchmark::State &state, Rig &rig, Way way) {
  static double expected = 0;
  static const std::vector<float> host = [] {
    std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::vector<float> numbers(kFloats);
    for (float &number : numbers) expected += number = static_cast<float>(random()) * 0x1p-31F;
    return numbers;
  }();
  const float *data = rig.Upload(host);
  // CUB's scratch memory is made beforehand, and it writes straight to the host.
  size_t bytes = 0;
  float *sum = nullptr;
  Check(CubSum(rig.stream, nullptr, bytes, data, kFloats, nullptr));
  void *scratch = rig.Upload(std::vector<char>(bytes));
  Check(cudaMallocHost(reinterpret_cast<void **>(&sum), sizeof *sum));
  Measure(state, [&] {
    if (way == Way::kCub) {
      Check(CubSum(rig.stream, scratch, bytes, data, kFloats, sum));
      Check(cudaStreamSynchronize(rig.stream));
    } else {
      weft_flow *flow = weft_flow_just(nullptr);
      *sum = rig.Wait(weft_flow_reduce(flow, data, kFloats, WEFT_F32, WEFT_SUM)).at[0].f32;
    }
  });
  const double error = std::abs(*sum / expected - 1);
  Check(cudaFreeHost(sum));
  Require(error < 1e-5);
}

void Run(benchmark::State &state, void (*body)(benchmark::State &, Rig &, Way), Way way) {
  try {
    Rig rig;
    rig.Open();
    body(state, rig, way);
  } catch (const std::runtime_error &error) {
    state.SkipWithError(error.what());
  }
}

#define CASE(name, body, way) \
  BENCHMARK_CAPTURE(Run, , body, Way::way)->Name(name)->UseRealTime()->Unit(benchmark::kMicrosecond)

CASE("flow_repeat/weft", Repeat, kFlow);
CASE("flow_repeat/loop", Repeat, kLoop);
CASE("flow_chain/weft", Chain, kFlow);
CASE("flow_chain/loop", Chain, kLoop);
CASE("flow_maxwell/weft", Maxwell, kFlow);
CASE("flow_maxwell/loop", Maxwell, kLoop);
CASE("flow_maxwell/graph", Maxwell, kGraph);
CASE("flow_maxwell/graph_pdl", Maxwell, kEarlyGraph);
CASE("flow_maxwell/prebuilt_graph", Maxwell, kPrebuiltGraph);
CASE("flow_reduce/weft", Reduce, kFlow);
CASE("flow_reduce/cub", Reduce, kCub);

}  // namespace
