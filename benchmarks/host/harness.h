// Each implementation's threads, which exist only while its benchmark runs, and the work that
// several cases share.
#ifndef WEFT_BENCHMARKS_HOST_HARNESS_H_
#define WEFT_BENCHMARKS_HOST_HARNESS_H_

#include <benchmark/benchmark.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <weft/runtime.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

// Keeps one copy of a function for every implementation, fitted to no caller's arguments.
#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline))
#endif

// The CPUs in the affinity mask.
int Cores();

// For cases in which an outside thread submits: it keeps a core, and the workers get the others.
int WorkersBesideSubmitter();

// The threads for each core in the cases whose names end in "_crowded".
constexpr int kCrowding = 4;

// `threads` counts the caller wherever an implementation makes it work.
using Case = std::function<void(benchmark::State &state, int threads)>;

// The benchmark fails if a thread outlives `run`, since it could spin during another's turn.
benchmark::internal::Benchmark *Add(const std::string &name, const Case &run, int threads);

// The same, timed by the wall clock.
inline auto *Register(const std::string &name, const Case &run, int threads = Cores()) {
  return Add(name, run, threads)->UseRealTime();
}

// The same, for a case that takes all its samples in one iteration, and sets its own time.
inline void RegisterSampled(const std::string &name, const Case &run, int threads = Cores()) {
  Add(name, run, threads)->UseManualTime()->Iterations(1);
}

// Registers a file's cases before main.
struct Cases {
  explicit Cases(void (*add)()) noexcept { add(); }
};

// Ends the program on a failure or a wrong result, whose time would mean nothing.
[[noreturn]] void Fail(weft_status status);

inline void Check(weft_status status) {
  if (status) Fail(status);
}

inline void Expect(bool condition, const char *what) {
  if (!condition) Fail(weft_fail(WEFT_FAILED, 0, "expected %s", what));
}

// Times `run`, after one call that starts threads and warms caches.
template <typename Run>
void Measure(benchmark::State &state, Run run) {
  run();
  for (auto _ : state) run();
}

// Reports the time for each of the `count` operations in an iteration.
void CountOperations(benchmark::State &state, int64_t count);

using Clock = std::chrono::steady_clock;
using Delays = std::vector<Clock::duration>;
constexpr Clock::duration kNever = Clock::duration::max();

// Reports the median and the 99th percentile, which is also the iteration's time. A delay that is
// negative or kNever is a wrong result.
void ReportDelays(benchmark::State &state, Delays delays);

class Weft {
 public:
  explicit Weft(int workers);
  Weft(const Weft &) = delete;
  ~Weft();

  weft_runtime *runtime() const { return runtime_; }
  void Run(weft_fn fn, void *arg) const { Check(weft_run(runtime_, fn, arg, nullptr)); }

  // Spawns `count` tasks on the workers, and waits for them. The caller runs none.
  using Body = std::function<void(weft_task *task, int index)>;
  void RunTasks(int count, const Body &body) const;

 private:
  weft_runtime *runtime_ = nullptr;
};

class Tbb {
 public:
  explicit Tbb(int threads);
  Tbb(const Tbb &) = delete;
  ~Tbb();

  tbb::task_arena &arena() { return arena_; }

 private:
  tbb::task_scheduler_handle scheduler_{tbb::attach{}};
  tbb::global_control limit_;
  tbb::task_arena arena_;
};

class OpenMp {
 public:
  explicit OpenMp(int threads);
  OpenMp(const OpenMp &) = delete;
  ~OpenMp();
};

// A hash whose rounds depend on each other, at about 4 ns each. Every implementation calls this one
// copy of it.
uint64_t Mix(uint64_t value, size_t rounds);
constexpr size_t kRoundsIn100ns = 24;

#endif
