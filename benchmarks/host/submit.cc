// Work from an outside thread.
#include <atomic>
#include <ctime>
#include <thread>

#include "benchmarks/host/allocating.h"
#include "benchmarks/host/submitters.h"
#include "benchmarks/host/tally.h"

namespace {

using namespace std::chrono_literals;

// A look at the tally takes every worker's cache line away, so looks are far apart.
template <typename To>
void AwaitTotal(To &to, const Tally &tally, int64_t total) {
  for (int looks = 1; tally.Total() < total; looks++) {
    if constexpr (requires { to.Help(); }) {
      if (looks % 5000 == 0) to.Help();
    }
    for (Clock::time_point next = Clock::now() + 20us; Clock::now() < next;) {
      std::this_thread::yield();
    }
  }
  Expect(tally.Total() == total, "each task to run once");
}

template <typename To>
void Submit(benchmark::State &state, int workers) {
  constexpr int64_t kTasks = 10'000;
  Tally tally;
  alignas(128) auto work = [&] { tally.Add(1); };
  To to(workers);
  to.Enter([&] {
    int64_t submitted = 0;
    Measure(state, [&] {
      for (int64_t i = 0; i < kTasks; i++) to.Submit(&work);
      AwaitTotal(to, tally, submitted += kTasks);
    });
  });
  CountOperations(state, kTasks);
}

template <typename To, typename Work>
void SubmitAndSee(To &to, Work *work, std::atomic<bool> &ran) {
  to.Submit(work);
  while (!ran.load(std::memory_order_acquire)) {
  }
  ran.store(false, std::memory_order_relaxed);
}

template <typename To>
void RoundTrip(benchmark::State &state, int workers) {
  alignas(128) std::atomic<bool> ran = false;
  alignas(128) auto work = [&] { ran.store(true, std::memory_order_release); };
  To to(workers);
  to.Enter([&] { Measure(state, [&] { SubmitAndSee(to, &work, ran); }); });
}

// From the call that submits to the task's first instruction, once every worker is asleep.
template <typename To>
void WakeUp(benchmark::State &state, int workers) {
  std::atomic<bool> ran = false;
  Clock::time_point started;
  auto work = [&] {
    started = Clock::now();
    ran.store(true, std::memory_order_release);
  };
  To to(workers);
  SubmitAndSee(to, &work, ran);
  for (auto _ : state) {
    Delays delays(300);
    for (Clock::duration &delay : delays) {
      std::this_thread::sleep_for(2ms);
      Clock::time_point submitted = Clock::now();
      SubmitAndSee(to, &work, ran);
      delay = started - submitted;
    }
    ReportDelays(state, delays);
  }
}

// A tiny task every millisecond. The time is the whole process's processor time for each.
template <typename To>
void Trickle(benchmark::State &state, int workers) {
  constexpr int kTasks = 400;
  Tally tally;
  auto work = [&] { tally.Add(1); };
  To to(workers);
  auto trickle = [&](int tasks) {
    Clock::time_point next = Clock::now();
    for (int i = 0; i < tasks; i++) {
      to.Submit(&work);
      std::this_thread::sleep_until(next += 1ms);
    }
  };
  trickle(kTasks / 10);
  for (auto _ : state) {
    Clock::time_point start = Clock::now();
    std::clock_t before = std::clock();
    trickle(kTasks);
    double busy = static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
    state.counters["core_percent"] =
        100 * busy / std::chrono::duration<double>(Clock::now() - start).count();
    state.SetIterationTime(busy / kTasks);
  }
  AwaitTotal(to, tally, kTasks + kTasks / 10);
}

template <typename To>
void RegisterPool(const std::string &suffix, const std::string &implementation) {
  int workers = WorkersBesideSubmitter();
  Register("submit" + suffix + implementation, Submit<To>, workers);
  Register("round_trip" + suffix + implementation, RoundTrip<To>, workers);
  if (!suffix.empty()) return;  // the rest is the kernel's time, on any allocator
  RegisterSampled("wake_up" + implementation, WakeUp<To>, workers);
  RegisterSampled("trickle" + implementation, Trickle<To>, workers);
}

}  // namespace

// OpenMP is left out of `submit`: once a few tasks are queued, its submitter runs the rest itself.
void RegisterSubmit(const std::string &suffix) {
  RegisterPool<ToWeft>(suffix, "/weft");
  RegisterPool<ToTbb>(suffix, "/tbb");
  RegisterPool<ToTaskflow>(suffix, "/taskflow");
  RegisterPool<ToStd>(suffix, "/std");
  Register("submit" + suffix + "/tbb_group", Submit<ToTbbGroup>, WorkersBesideSubmitter());
  Register("round_trip" + suffix + "/openmp", RoundTrip<ToOpenMp>, WorkersBesideSubmitter());
}
