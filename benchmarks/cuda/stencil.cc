// A 3-point stencil on a ring, with one kernel for each cell of each step.
#include <array>
#include <numeric>

#include "benchmarks/cuda/harness.h"

namespace {

constexpr size_t kWidth = 64;
constexpr size_t kSteps = 64;

// Indices into two rows that take turns: what a cell writes, then what it reads.
std::array<size_t, 4> Operands(size_t step, size_t cell) {
  const size_t from = step % 2 * kWidth;
  return {kWidth - from + cell, from + (cell + kWidth - 1) % kWidth, from + cell,
          from + (cell + 1) % kWidth};
}

// The rows on the device. It counts the sweeps made on them, and checks the outcome on the host.
class Rows {
 public:
  Rows() {
    std::iota(expected_.begin(), expected_.end(), 0);
    Check(cudaMalloc(reinterpret_cast<void **>(&words_), sizeof expected_));
    Check(cudaMemcpy(words_, expected_.data(), sizeof expected_, cudaMemcpyDefault));
    Check(cudaDeviceSynchronize());
  }
  Rows(const Rows &) = delete;
  Rows &operator=(const Rows &) = delete;
  ~Rows() { Check(cudaFree(words_)); }

  [[nodiscard]] uint64_t *word(size_t index) const { return words_ + index; }

  void Time(benchmark::State &state, const std::function<void()> &sweep) {
    size_t steps = 0;
    Measure(state, kSteps * kWidth, [&] {
      sweep();
      steps += kSteps;
    });
    for (size_t i = 0; i < steps * kWidth; i++) {
      const auto [out, left, middle, right] = Operands(i / kWidth, i % kWidth);
      expected_.at(out) = expected_.at(left) + 3 * expected_.at(middle) + 5 * expected_.at(right);
    }
    decltype(expected_) found{};
    Check(cudaMemcpy(found.data(), words_, sizeof found, cudaMemcpyDefault));
    if (found != expected_) state.SkipWithError("wrong result");
  }

 private:
  uint64_t *words_ = nullptr;
  std::array<uint64_t, 2 * kWidth> expected_{};
};

using Buffers = std::array<weft_buffer *, 2 * kWidth>;
using Uses = std::array<weft_use, 4>;

weft_status Cell(weft_task *task, void *arg) {
  const Uses &uses = *static_cast<Uses *>(arg);
  std::array<void *, 4> words{};
  std::array<void *, 4> args{};
  for (size_t i = 0; i < uses.size(); i++) {
    words.at(i) = weft_buffer_data(uses.at(i).buffer);
    args.at(i) = static_cast<void *>(&words.at(i));
  }
  weft_stream stream;
  WEFT_TRY(weft_stream_acquire(task, WEFT_PRIORITY_NORMAL, WEFT_FOREVER, &stream));
  WEFT_TRY(weft_buffer_use(task, &stream, uses.data(), uses.size()));
  WEFT_TRY(weft_kernel_launch(&stream, &relax, kOneThread, args.data()));
  return weft_stream_release(task, &stream);
}

// A step starts when the last one's tasks have enqueued their kernels, which the buffers order.
weft_status Sweep(weft_task *task, void *arg) {
  const Buffers &buffers = *static_cast<Buffers *>(arg);
  for (size_t step = 0; step < kSteps; step++) {
    std::array<weft_event, kWidth> enqueued{};
    for (size_t cell = 0; cell < kWidth; cell++) {
      const auto [out, left, middle, right] = Operands(step, cell);
      Uses uses = {{{buffers.at(out), WEFT_WRITE},
                    {buffers.at(left), WEFT_READ},
                    {buffers.at(middle), WEFT_READ},
                    {buffers.at(right), WEFT_READ}}};
      const weft_options options = {.copy = sizeof uses, .done = &enqueued.at(cell)};
      Check(weft_spawn(task, Cell, &uses, &options));
    }
    for (weft_event &event : enqueued) Check(weft_event_wait(task, &event, WEFT_UNINTERRUPTIBLE));
  }
  return WEFT_OK;
}

void StencilWeft(benchmark::State &state) {
  const Runtime runtime;
  Rows rows;
  Buffers buffers{};
  for (size_t i = 0; i < buffers.size(); i++)
    Check(weft_buffer_wrap(rows.word(i), sizeof(uint64_t), &buffers.at(i)));
  rows.Time(state, [&] { runtime.Run(Sweep, static_cast<void *>(&buffers)); });
  for (weft_buffer *buffer : buffers) Check(weft_buffer_destroy(nullptr, buffer));
}

void StencilLoop(benchmark::State &state) {
  const Streams streams(1);
  Rows rows;
  rows.Time(state, [&] {
    for (size_t i = 0; i < kSteps * kWidth; i++) {
      const auto [out, left, middle, right] = Operands(i / kWidth, i % kWidth);
      std::array words = {rows.word(out), rows.word(left), rows.word(middle), rows.word(right)};
      std::array<void *, 4> args{};
      for (size_t k = 0; k < args.size(); k++) args.at(k) = static_cast<void *>(&words.at(k));
      Launch(streams[0], &relax, kOneThread, args.data());
    }
    streams.Synchronize();
  });
}

__attribute__((constructor)) void RegisterAll() {
  Register("gpu_stencil/weft", StencilWeft);
  Register("gpu_stencil/loop", StencilLoop);
}

}  // namespace
