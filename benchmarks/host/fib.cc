// fib(35) with a fork at every call: the cost of a fork and its join, and nothing else.
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_group.h>

#include <taskflow/taskflow.hpp>

#include "benchmarks/host/harness.h"

namespace {

constexpr int64_t kIndex = 35, kAnswer = 9'227'465;

template <typename Fib>
void MeasureFib(benchmark::State &state, Fib fib) {
  Measure(state, [&] {
    int64_t n = kIndex;
    benchmark::DoNotOptimize(&n);
    Expect(fib(n) == kAnswer, "fib(35)");
  });
}

// Replaces the number at `arg` with its Fibonacci number.
weft_status WeftFib(weft_task *task, void *arg) {
  auto *n = static_cast<int64_t *>(arg);
  if (*n < 2) return WEFT_OK;
  int64_t left = *n - 1, right = *n - 2;
  WEFT_TRY(weft_fork_join(task, WeftFib, &left, WeftFib, &right));
  *n = left + right;
  return WEFT_OK;
}

inline intptr_t WeftWordFib(weft_task *task, intptr_t n) {
  if (n < 2) return n;
  weft_words halves = weft_fork_words(task, WeftWordFib, n - 1, WeftWordFib, n - 2);
  return halves.left + halves.right;
}

weft_status StartWordFib(weft_task *task, void *arg) {
  auto *n = static_cast<int64_t *>(arg);
  *n = WeftWordFib(task, *n);
  return WEFT_OK;
}

int64_t TbbFib(int64_t n, tbb::task_group_context &context) {
  if (n < 2) return n;
  int64_t left = 0, right = 0;
  tbb::parallel_invoke([&] { right = TbbFib(n - 2, context); },
                       [&] { left = TbbFib(n - 1, context); }, context);
  return left + right;
}

int64_t TbbGroupFib(int64_t n) {
  if (n < 2) return n;
  int64_t right = 0;
  tbb::task_group group;
  group.run([&] { right = TbbGroupFib(n - 2); });
  int64_t left = TbbGroupFib(n - 1);
  group.wait();
  return left + right;
}

int64_t TaskflowFib(int64_t n, tf::Executor &executor) {
  if (n < 2) return n;
  int64_t right = 0;
  tf::TaskGroup group = executor.task_group();
  group.silent_async([&] { right = TaskflowFib(n - 2, executor); });
  int64_t left = TaskflowFib(n - 1, executor);
  group.corun();
  return left + right;
}

int64_t OpenMpFib(int64_t n) {
  if (n < 2) return n;
  int64_t right = 0;
#pragma omp task shared(right)
  right = OpenMpFib(n - 2);
  int64_t left = OpenMpFib(n - 1);
#pragma omp taskwait
  return left + right;
}

template <weft_fn Fib>
void OnWeft(benchmark::State &state, int threads) {
  Weft weft(threads);
  MeasureFib(state, [&](int64_t n) {
    weft.Run(Fib, &n);
    return n;
  });
}

void OnTbb(benchmark::State &state, int threads) {
  Tbb tbb(threads);
  MeasureFib(state, [&](int64_t n) {
    tbb::task_group_context context;
    return tbb.arena().execute([&] { return TbbFib(n, context); });
  });
}

void OnTbbGroup(benchmark::State &state, int threads) {
  Tbb tbb(threads);
  MeasureFib(state, [&](int64_t n) { return tbb.arena().execute([&] { return TbbGroupFib(n); }); });
}

void OnTaskflow(benchmark::State &state, int threads) {
  tf::Executor executor(static_cast<size_t>(threads));
  MeasureFib(state, [&](int64_t n) {
    return executor.async([&] { return TaskflowFib(n, executor); }).get();
  });
}

void OnOpenMp(benchmark::State &state, int threads) {
  OpenMp team(threads);
  MeasureFib(state, [&](int64_t n) {
#pragma omp parallel
#pragma omp single
    n = OpenMpFib(n);
    return n;
  });
}

const Cases kCases([] {
  Register("fib/weft", OnWeft<StartWordFib>);
  Register("fib/weft_fork_join", OnWeft<WeftFib>);
  Register("fib/tbb", OnTbb);
  Register("fib/tbb_group", OnTbbGroup);
  Register("fib/taskflow", OnTaskflow);
  Register("fib/openmp", OnOpenMp);
  Register("fib_crowded/weft", OnWeft<StartWordFib>, kCrowding * Cores());
  Register("fib_crowded/tbb", OnTbb, kCrowding * Cores());
  Register("fib_crowded/taskflow", OnTaskflow, kCrowding * Cores());
});

}  // namespace
