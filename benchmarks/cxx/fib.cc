// The C++ header's cost, where it shows most: a fork at every call. The forms are in one file so
// that one compiler, with one set of flags, builds them.
#include <benchmark/benchmark.h>

#include <weft/runtime.hpp>

namespace {

constexpr long kIndex = 35, kAnswer = 9'227'465;

weft_status FibInPlace(weft_task *task, void *arg) {
  auto *n = static_cast<long *>(arg);
  if (*n < 2) return WEFT_OK;
  long a = *n - 1, b = *n - 2;
  WEFT_TRY(weft_fork_join(task, FibInPlace, &a, FibInPlace, &b));
  *n = a + b;
  return WEFT_OK;
}

long FibC(weft::task task, long n) {
  weft::check(FibInPlace(task, &n));
  return n;
}

intptr_t FibWords(weft_task *task, intptr_t n) {
  if (n < 2) return n;
  weft_words sum = weft_fork_words(task, FibWords, n - 1, FibWords, n - 2);
  return sum.left + sum.right;
}

long FibCxx(weft::task task, long n) {
  if (n < 2) return n;
  long a = 0, b = 0;
  weft::fork_join(
      task, [&a, n](weft::task t) { a = FibCxx(t, n - 1); },
      [&b, n](weft::task t) { b = FibCxx(t, n - 2); });
  return a + b;
}

void Measure(benchmark::State &state, long (*fib)(weft::task, long)) {
  weft::runtime runtime;
  long result = 0;
  for (auto _ : state) weft::run(runtime, [&](weft::task task) { result = fib(task, kIndex); });
  if (result != kAnswer) state.SkipWithError("wrong result");
}
BENCHMARK_CAPTURE(Measure, c, FibC)->Name("header_fib/weft_c")->UseRealTime();
BENCHMARK_CAPTURE(Measure, cxx, FibCxx)->Name("header_fib/weft_cxx")->UseRealTime();
BENCHMARK_CAPTURE(Measure, words, FibWords)->Name("header_fib/weft_words")->UseRealTime();

}  // namespace
