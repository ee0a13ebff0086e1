// Copy in, compute and copy out, in chunks. The time is for one chunk.
#include <algorithm>
#include <span>

#include "benchmarks/cuda/harness.h"

namespace {

constexpr size_t kChunks = 128;
constexpr size_t kBytes = 4 << 20;
constexpr size_t kWords = kBytes / sizeof(uint64_t);
constexpr weft_launch kEveryWord = {.grid = {kWords / 256}, .block = {256}};

// Hands `pass` pinned words to increment, and checks that every pass did.
void Time(benchmark::State &state, const std::function<void(uint64_t *host)> &pass) {
  static void *memory = nullptr;  // the same pages for every case
  if (!memory) Check(cudaMallocHost(&memory, kChunks * kBytes));
  const std::span host(static_cast<uint64_t *>(memory), kChunks * kWords);
  std::ranges::fill(host, 0);
  uint64_t passes = 0;
  Measure(state, kChunks, [&] {
    pass(host.data());
    passes++;
  });
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(2 * kBytes));
  if (std::ranges::count(host, passes) != std::ssize(host)) state.SkipWithError("wrong result");
}

weft_status Chunk(weft_task *task, void *host) {
  weft_stream stream;
  void *chunk = nullptr;
  void *args = static_cast<void *>(&chunk);
  WEFT_TRY(weft_stream_acquire(task, WEFT_PRIORITY_NORMAL, WEFT_FOREVER, &stream));
  WEFT_TRY(weft_memory_alloc(task, &stream, WEFT_MEMORY_DEVICE, kBytes, &chunk));
  WEFT_TRY(weft_memory_copy(&stream, chunk, host, kBytes));
  WEFT_TRY(weft_kernel_launch(&stream, &increment, kEveryWord, &args));
  WEFT_TRY(weft_memory_copy(&stream, host, chunk, kBytes));
  WEFT_TRY(weft_memory_free(&stream, chunk));
  return weft_stream_release(task, &stream);
}

weft_status Chunks(weft_task *task, void *host) {
  for (size_t i = 0; i < kChunks; i++)
    WEFT_TRY(weft_spawn(task, Chunk, static_cast<uint64_t *>(host) + i * kWords, nullptr));
  return WEFT_OK;
}

void PipelineWeft(benchmark::State &state) {
  const Runtime runtime;
  Time(state, [&](uint64_t *host) { runtime.Run(Chunks, host); });
}

// Each stream has a chunk of device memory, allocated beforehand.
void PipelineHand(benchmark::State &state) {
  constexpr size_t kStreams = 3;  // one for each stage; more are slower
  const Streams streams(kStreams);
  void *staging = nullptr;
  Check(cudaMalloc(&staging, kStreams * kBytes));
  Time(state, [&](uint64_t *host) {
    for (size_t i = 0; i < kChunks; i++, host += kWords) {
      uint64_t *chunk = static_cast<uint64_t *>(staging) + i % kStreams * kWords;
      void *args = static_cast<void *>(&chunk);
      Check(cudaMemcpyAsync(chunk, host, kBytes, cudaMemcpyHostToDevice, streams[i]));
      Launch(streams[i], &increment, kEveryWord, &args);
      Check(cudaMemcpyAsync(host, chunk, kBytes, cudaMemcpyDeviceToHost, streams[i]));
    }
    streams.Synchronize();
  });
  Check(cudaFree(staging));
}

__attribute__((constructor)) void RegisterAll() {
  Register("gpu_pipeline/weft", PipelineWeft);
  Register("gpu_pipeline/hand", PipelineHand);
}

}  // namespace
