// fib(35) with a fork at every call: the cost of a fork and its join, and nothing else. Every
// form's function is `inline`, which lets the compiler unroll it. Weft's C forms are in forks.c.
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_group.h>

#include <taskflow/taskflow.hpp>
#include <weft/runtime.hpp>

#include "benchmarks/host/forks.h"
#include "benchmarks/host/harness.h"

namespace {

constexpr uint64_t kIndex = 35, kAnswer = 9'227'465;

template <typename Fib>
void MeasureFib(benchmark::State &state, Fib fib) {
  Measure(state, [&] {
    uint64_t n = kIndex;
    benchmark::DoNotOptimize(&n);
    Expect(fib(n) == kAnswer, "fib(35)");
  });
}

inline uint64_t WeftFib(weft::task task, uint64_t n) {
  if (n < 2) return n;
  auto [left, right] = weft::fork_join(
      task, [n](weft::task job) { return WeftFib(job, n - 1); },
      [n](weft::task job) { return WeftFib(job, n - 2); });
  return left + right;
}

inline uint64_t TbbFib(uint64_t n, tbb::task_group_context &context) {
  if (n < 2) return n;
  uint64_t left = 0, right = 0;
  tbb::parallel_invoke([&] { right = TbbFib(n - 2, context); },
                       [&] { left = TbbFib(n - 1, context); }, context);
  return left + right;
}

inline uint64_t TbbGroupFib(uint64_t n) {
  if (n < 2) return n;
  uint64_t right = 0;
  tbb::task_group group;
  group.run([&] { right = TbbGroupFib(n - 2); });
  uint64_t left = TbbGroupFib(n - 1);
  group.wait();
  return left + right;
}

inline uint64_t TaskflowFib(uint64_t n, tf::Executor &executor) {
  if (n < 2) return n;
  uint64_t right = 0;
  tf::TaskGroup group = executor.task_group();
  group.silent_async([&] { right = TaskflowFib(n - 2, executor); });
  uint64_t left = TaskflowFib(n - 1, executor);
  group.corun();
  return left + right;
}

inline uint64_t OpenMpFib(uint64_t n) {
  if (n < 2) return n;
  uint64_t right = 0;
#pragma omp task shared(right)
  right = OpenMpFib(n - 2);
  uint64_t left = OpenMpFib(n - 1);
#pragma omp taskwait
  return left + right;
}

template <weft_fn Fib>
void OnWeft(benchmark::State &state, int threads) {
  Weft weft(threads);
  MeasureFib(state, [&](uint64_t n) {
    weft.Run(Fib, &n);
    return n;
  });
}

void OnWeftCxx(benchmark::State &state, int threads) {
  Weft weft(threads);
  MeasureFib(state, [&](uint64_t n) {
    weft::run(weft.runtime(), [&](weft::task task) { n = WeftFib(task, n); });
    return n;
  });
}

void OnTbb(benchmark::State &state, int threads) {
  Tbb tbb(threads);
  MeasureFib(state, [&](uint64_t n) {
    tbb::task_group_context context;
    return tbb.arena().execute([&] { return TbbFib(n, context); });
  });
}

void OnTbbGroup(benchmark::State &state, int threads) {
  Tbb tbb(threads);
  MeasureFib(state,
             [&](uint64_t n) { return tbb.arena().execute([&] { return TbbGroupFib(n); }); });
}

void OnTaskflow(benchmark::State &state, int threads) {
  tf::Executor executor(static_cast<size_t>(threads));
  MeasureFib(state, [&](uint64_t n) {
    return executor.async([&] { return TaskflowFib(n, executor); }).get();
  });
}

void OnOpenMp(benchmark::State &state, int threads) {
  OpenMp team(threads);
  MeasureFib(state, [&](uint64_t n) {
#pragma omp parallel
#pragma omp single
    n = OpenMpFib(n);
    return n;
  });
}

const Cases kCases([] {
  Register("fib/weft", OnWeft<fib_by_value>);
  Register("fib/weft_cxx", OnWeftCxx);
  Register("fib/weft_fork_join", OnWeft<fib_by_pointer>);
  Register("fib/tbb", OnTbb);
  Register("fib/tbb_group", OnTbbGroup);
  Register("fib/taskflow", OnTaskflow);
  Register("fib/openmp", OnOpenMp);
  Register("fib_crowded/weft", OnWeft<fib_by_value>, kCrowding * Cores());
  Register("fib_crowded/tbb", OnTbb, kCrowding * Cores());
  Register("fib_crowded/taskflow", OnTaskflow, kCrowding * Cores());
});

}  // namespace
