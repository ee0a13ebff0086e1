// Work from an outside thread. That thread keeps a core, and the workers get the others.
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <taskflow/taskflow.hpp>
#include <thread>
#include <vector>

#include "benchmarks/host/harness.h"

namespace {

using Clock = std::chrono::steady_clock;

// Counts the tasks that have run. Each thread has a line of its own, so tasks share nothing.
class Tally {
 public:
  explicit Tally(int threads) : lines_(static_cast<size_t>(threads)) {}

  // No thread outlives the tally that it first added to.
  void Add() {
    thread_local std::atomic<int64_t> *count = nullptr;
    if (!count) count = &lines_.at(used_++).count;
    count->store(count->load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  // Calls `when_stuck` if that takes far too long. A look takes every worker's line away, so looks
  // are far apart.
  void AwaitMore(int64_t tasks, const std::function<void()> &when_stuck) {
    awaited_ += tasks;
    for (int looks = 1; Total() < awaited_; looks++) {
      if (looks % 5000 == 0) when_stuck();
      Clock::time_point next = Clock::now() + std::chrono::microseconds(20);
      while (Clock::now() < next) std::this_thread::yield();
    }
  }

 private:
  struct alignas(128) Line {
    std::atomic<int64_t> count;
  };

  int64_t Total() const {
    int64_t total = 0;
    for (const Line &line : lines_) total += line.count.load(std::memory_order_relaxed);
    return total;
  }

  std::vector<Line> lines_;
  std::atomic<size_t> used_ = 0;
  int64_t awaited_ = 0;
};

// In each of these, Submit has a worker call `(*work)()`.
class ToWeft {
 public:
  explicit ToWeft(int workers) : weft_(workers) {}

  template <typename Work>
  void Submit(Work *work) {
    auto call = [](weft_task *, void *arg) -> weft_status {
      (*static_cast<Work *>(arg))();
      return WEFT_OK;
    };
    Check(weft_submit(weft_.runtime(), call, work, nullptr, nullptr));
  }

  static void Enter(const std::function<void()> &submitter) { submitter(); }

 private:
  Weft weft_;
};

class ToTbb {
 public:
  explicit ToTbb(int workers) : tbb_(workers + 1) {}

  template <typename Work>
  void Submit(Work *work) {
    tbb_.arena().enqueue([work] { (*work)(); });
  }

  static void Enter(const std::function<void()> &submitter) { submitter(); }

 private:
  Tbb tbb_;
};

// The submitter joins the arena, and so has a deque of its own for workers to steal from.
class ToTbbGroup {
 public:
  explicit ToTbbGroup(int workers) : tbb_(workers + 1) {}

  template <typename Work>
  void Submit(Work *work) {
    group_->run([work] { (*work)(); });
  }

  // oneTBB does not promise to wake a worker for such a task.
  void Help() { group_->wait(); }

  void Enter(const std::function<void()> &submitter) {
    tbb_.arena().execute([&] {
      group_.emplace();
      submitter();
      group_->wait();
      group_.reset();
    });
  }

 private:
  Tbb tbb_;
  std::optional<tbb::task_group> group_;
};

class ToTaskflow {
 public:
  explicit ToTaskflow(int workers) : executor_(static_cast<size_t>(workers)) {}

  template <typename Work>
  void Submit(Work *work) {
    executor_.silent_async([work] { (*work)(); });
  }

  static void Enter(const std::function<void()> &submitter) { submitter(); }

 private:
  tf::Executor executor_;
};

// The submitter is the team's first thread, and must stay inside the parallel region.
class ToOpenMp {
 public:
  explicit ToOpenMp(int workers) : team_(workers + 1) {}

  template <typename Work>
  void Submit(Work *work) {
#pragma omp task
    (*work)();
  }

  static void Enter(const std::function<void()> &submitter) {
#pragma omp parallel
#pragma omp master
    submitter();
  }

 private:
  OpenMp team_;
};

template <typename To>
void Submit(benchmark::State &state, int workers) {
  constexpr int64_t kTasks = 10'000;
  Tally tally(workers);
  auto work = [&] { tally.Add(); };
  To to(workers);
  to.Enter([&] {
    Measure(state, [&] {
      for (int64_t i = 0; i < kTasks; i++) to.Submit(&work);
      tally.AwaitMore(kTasks, [&] {
        if constexpr (requires { to.Help(); }) to.Help();
      });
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
  std::vector<double> seconds;
  for (auto _ : state) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    Clock::time_point submitted = Clock::now();
    SubmitAndSee(to, &work, ran);
    seconds.push_back(std::chrono::duration<double>(started - submitted).count());
    state.SetIterationTime(seconds.back());
  }
  std::ranges::sort(seconds);
  state.counters["p50_us"] = seconds[seconds.size() / 2] * 1e6;
  state.counters["p99_us"] = seconds[seconds.size() * 99 / 100] * 1e6;
}

const Cases kCases([] {
  int workers = std::max(Cores() - 1, 1);
  // OpenMP is left out of `submit`: once a few tasks are queued, its submitter runs the rest
  // itself.
  Register("submit/weft", Submit<ToWeft>, workers);
  Register("submit/tbb", Submit<ToTbb>, workers);
  Register("submit/tbb_group", Submit<ToTbbGroup>, workers);
  Register("submit/taskflow", Submit<ToTaskflow>, workers);
  Register("round_trip/weft", RoundTrip<ToWeft>, workers);
  Register("round_trip/tbb", RoundTrip<ToTbb>, workers);
  Register("round_trip/taskflow", RoundTrip<ToTaskflow>, workers);
  Register("round_trip/openmp", RoundTrip<ToOpenMp>, workers);
  Add("wake_up/weft", WakeUp<ToWeft>, workers)->UseManualTime()->Iterations(500);
  Add("wake_up/tbb", WakeUp<ToTbb>, workers)->UseManualTime()->Iterations(500);
  Add("wake_up/taskflow", WakeUp<ToTaskflow>, workers)->UseManualTime()->Iterations(500);
});

}  // namespace
