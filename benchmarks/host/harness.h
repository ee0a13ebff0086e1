// Each implementation's threads, which exist only while its benchmark runs, and the work that
// several cases share.
#ifndef WEFT_BENCHMARKS_HOST_HARNESS_H_
#define WEFT_BENCHMARKS_HOST_HARNESS_H_

#include <benchmark/benchmark.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <weft/runtime.h>

#include <cstdint>
#include <functional>
#include <string>

// Keeps one copy of a function for every implementation, fitted to no caller's arguments.
#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline))
#endif

// The CPUs in the affinity mask.
int Cores();

// The threads for each core in the cases whose names end in "_crowded".
constexpr int kCrowding = 4;

// `threads` counts the caller wherever an implementation makes it work.
using Case = std::function<void(benchmark::State &state, int threads)>;

// The benchmark fails if a thread outlives `run`, since it could spin during another's turn.
benchmark::internal::Benchmark *Add(const std::string &name, const Case &run, int threads);

// The same, timed by the wall clock.
inline void Register(const std::string &name, const Case &run, int threads = Cores()) {
  Add(name, run, threads)->UseRealTime();
}

// Registers a file's cases before main.
struct Cases {
  explicit Cases(void (*add)()) noexcept { add(); }
};

// Ends the program on a failure or a wrong result, whose time would mean nothing.
void Check(weft_status status);
void Expect(bool condition, const char *what);

// Times `run`, after one call that starts threads and warms caches.
template <typename Run>
void Measure(benchmark::State &state, Run run) {
  run();
  for (auto _ : state) run();
}

// Reports the time for each of the `count` operations in an iteration.
void CountOperations(benchmark::State &state, int64_t count);

class Weft {
 public:
  explicit Weft(int workers);
  Weft(const Weft &) = delete;
  ~Weft();

  weft_runtime *runtime() const { return runtime_; }
  void Run(weft_fn fn, void *arg) const { Check(weft_run(runtime_, fn, arg, nullptr)); }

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
