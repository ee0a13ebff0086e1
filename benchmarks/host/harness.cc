#include "benchmarks/host/harness.h"

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <thread>

namespace {

// The kernel lists a joined thread for a moment longer, and libgomp does not join all of its own.
bool BecomesOnlyThread() {
  for (int tries = 0; tries < 1000; tries++) {
    if (std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}) == 1) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

struct Call {
  const Weft::Body *body;
  int index;
};

// Spawns a call for each index below that of the one at `arg`.
weft_status SpawnCalls(weft_task *task, void *arg) {
  auto run = [](weft_task *child, void *copy) -> weft_status {
    auto *call = static_cast<Call *>(copy);
    (*call->body)(child, call->index);
    return WEFT_OK;
  };
  Call end = *static_cast<Call *>(arg);
  weft_options options = {.copy = sizeof end};
  for (Call call = {end.body, 0}; call.index < end.index; call.index++) {
    WEFT_TRY(weft_spawn(task, run, &call, &options));
  }
  return WEFT_OK;
}

}  // namespace

int Cores() {
  cpu_set_t cpus;
  Expect(sched_getaffinity(0, sizeof cpus, &cpus) == 0, "a readable affinity mask");
  return CPU_COUNT(&cpus);
}

int WorkersBesideSubmitter() {
  return std::max(Cores() - 1, 1);
}

benchmark::internal::Benchmark *Add(const std::string &name, const Case &run, int threads) {
  auto alone = [run, threads](benchmark::State &state) {
    run(state, threads);
    Expect(BecomesOnlyThread(), "no thread to outlive its benchmark");
  };
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it
  return benchmark::RegisterBenchmark(name.c_str(), alone)->Unit(benchmark::kMicrosecond);
}

void Fail(weft_status status) {
  std::fprintf(stderr, "%s\n", weft_status_message(status));
  std::abort();
}

void ReportDelays(benchmark::State &state, Delays delays) {
  std::ranges::sort(delays);
  Expect(delays.front().count() >= 0 && delays.back() != kNever, "all to run, and none early");
  auto seconds = [&](size_t percent) {
    return std::chrono::duration<double>(delays[delays.size() * percent / 100]).count();
  };
  state.counters["p50_us"] = seconds(50) * 1e6;
  state.counters["p99_us"] = seconds(99) * 1e6;
  state.SetIterationTime(seconds(99));
}

void CountOperations(benchmark::State &state, int64_t count) {
  using benchmark::Counter;
  state.counters["each"] = {static_cast<double>(count),
                            Counter::kIsIterationInvariantRate | Counter::kInvert};
}

Weft::Weft(int workers) {
  weft_runtime_options options = {.host = {.workers = workers}};
  Check(weft_runtime_create(&options, &runtime_));
}

Weft::~Weft() {
  Check(weft_runtime_destroy(runtime_));
}

void Weft::RunTasks(int count, const Body &body) const {
  Call all = {&body, count};
  weft_future *future = nullptr;
  Check(weft_submit(runtime_, SpawnCalls, &all, nullptr, &future));
  Check(weft_future_wait(nullptr, future, WEFT_FOREVER));
  weft_future_release(future);
}

Tbb::Tbb(int threads)
    : limit_(tbb::global_control::max_allowed_parallelism, static_cast<size_t>(threads)),
      arena_(threads) {}

Tbb::~Tbb() {
  arena_.terminate();
  Expect(tbb::finalize(scheduler_, std::nothrow), "oneTBB to end its threads");
}

OpenMp::OpenMp(int threads) {
  omp_set_num_threads(threads);
}

OpenMp::~OpenMp() {
  omp_pause_resource_all(omp_pause_hard);
}

__attribute__((noinline)) uint64_t Mix(uint64_t value, size_t rounds) {
  for (size_t round = 0; round < rounds; round++) {
    value += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    value ^= value >> 31;
  }
  return value;
}
