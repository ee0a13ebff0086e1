// How long a high-priority request from an outside thread waits to start, while every worker is
// busy with a low-priority loop or fork tree of 50 us bodies. Taskflow has no priorities, and
// OpenMP's do not reach across threads that are outside its team.
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <thread>
#include <weft/runtime.hpp>

#include "benchmarks/host/harness.h"
#include "benchmarks/host/tally.h"

namespace {

using namespace std::chrono_literals;

constexpr int kRequests = 500;
constexpr auto kInterval = 500us, kBody = 50us;
// So one pass of the background takes 300 ms, and outlasts the requests.
constexpr size_t kBodiesForEachWorker = 6000;

class Background {
 public:
  explicit Background(int workers) : count_(kBodiesForEachWorker * static_cast<size_t>(workers)) {}

  void RunBodies(size_t count) {
    for (size_t i = 0; i < count; i++) {
      for (Clock::time_point end = Clock::now() + kBody; Clock::now() < end;) {
      }
      bodies_.Add(1);
    }
  }

  // Calls `pass(count)` until the last request has been made.
  template <typename Pass>
  void Repeat(Pass pass) {
    int64_t expected = 0;
    while (!stop_) {
      pass(count_);
      expected += static_cast<int64_t>(count_);
      Expect(bodies_.Total() == expected, "each body to run once");
    }
    ended_.count_down();
  }

  // Requests keep to their schedule, whether or not earlier ones have started.
  template <typename Submit>
  void MeasureRequests(benchmark::State &state, Submit submit) {
    for (auto _ : state) {
      Delays waits(kRequests, kNever);
      std::this_thread::sleep_for(20ms);
      for (Clock::time_point next = Clock::now(); Clock::duration & wait : waits) {
        std::this_thread::sleep_until(next += kInterval);
        submit([this, &wait, submitted = Clock::now()] {
          wait = Clock::now() - submitted;
          ended_.count_down();
        });
      }
      stop_ = true;
      ended_.arrive_and_wait();
      ReportDelays(state, waits);
    }
  }

 private:
  size_t count_;
  Tally bodies_;
  std::atomic<bool> stop_ = false;
  std::latch ended_{kRequests + 2};  // and the background, and the submitter
};

void WeftLoop(weft::task task, Background &work, size_t count) {
  weft::for_ranges(task, count,
                   [&](weft::task, size_t begin, size_t end) { work.RunBodies(end - begin); });
}

void WeftTree(weft::task task, Background &work, size_t count) {
  if (count == 1) return work.RunBodies(1);
  weft::fork_join(
      task, [&](weft::task job) { WeftTree(job, work, count / 2); },
      [&](weft::task job) { WeftTree(job, work, count - count / 2); });
}

template <auto Pass>
void OnWeft(benchmark::State &state, int workers) {
  Background work(workers);
  Weft weft(workers);
  auto repeat = [&](weft::task task) {
    work.Repeat([&](size_t count) { Pass(task, work, count); });
  };
  weft::submit_detached(weft.runtime(), repeat, {.priority = WEFT_PRIORITY_LOW});
  work.MeasureRequests(state, [&](auto request) {
    weft::submit_detached(weft.runtime(), [request](weft::task) { request(); },
                          {.priority = WEFT_PRIORITY_HIGH});
  });
}

template <typename Partitioner>
void TbbLoop(Background &work, size_t count) {
  using Range = tbb::blocked_range<size_t>;
  tbb::parallel_for(
      Range(0, count), [&](const Range &range) { work.RunBodies(range.size()); }, Partitioner());
}

void TbbTree(Background &work, size_t count) {
  if (count == 1) return work.RunBodies(1);
  tbb::parallel_invoke([&] { TbbTree(work, count / 2); },
                       [&] { TbbTree(work, count - count / 2); });
}

template <auto Pass>
void OnTbb(benchmark::State &state, int workers) {
  Background work(workers);
  Tbb tbb(workers + 1);
  tbb::task_arena low(workers, 0, tbb::task_arena::priority::low);
  tbb::task_arena high(workers, 0, tbb::task_arena::priority::high);
  high.initialize();
  low.enqueue([&] { work.Repeat([&](size_t count) { Pass(work, count); }); });
  work.MeasureRequests(state, [&](auto request) { high.enqueue(request); });
}

const Cases kCases([] {
  // With one, oneTBB's only worker would be inside the loop's call, which it cannot leave.
  int workers = std::max(WorkersBesideSubmitter(), 2);
  RegisterSampled("urgent_wait/weft", OnWeft<WeftLoop>, workers);
  RegisterSampled("urgent_wait/tbb", OnTbb<TbbLoop<tbb::auto_partitioner>>, workers);
  RegisterSampled("urgent_wait/tbb_simple", OnTbb<TbbLoop<tbb::simple_partitioner>>, workers);
  RegisterSampled("urgent_wait_forks/weft", OnWeft<WeftTree>, workers);
  RegisterSampled("urgent_wait_forks/tbb", OnTbb<TbbTree>, workers);
});

}  // namespace
