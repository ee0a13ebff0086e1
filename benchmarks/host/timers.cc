// 100,000 timers, armed as fast as can be, each for a seeded time of up to 300 ms.
#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <queue>
#include <thread>
#include <vector>

#include "benchmarks/host/harness.h"

namespace {

constexpr int kTimers = 100'000;

std::chrono::nanoseconds Delay(int index) {
  return std::chrono::nanoseconds(1 + Mix(static_cast<uint64_t>(index), 1) % 300'000'000);
}

// `round` stores each timer's lateness. Its first call warms up.
template <typename Round>
void MeasureLateness(benchmark::State &state, Round round) {
  Delays lateness(kTimers);
  round(lateness);
  for (auto _ : state) {
    std::ranges::fill(lateness, kNever);
    round(lateness);
    ReportDelays(state, lateness);
  }
}

void OnWeft(benchmark::State &state, int threads) {
  Weft weft(threads);
  MeasureLateness(state, [&](Delays &lateness) {
    weft.RunTasks(kTimers, [&](weft_task *task, int index) {
      Clock::time_point due = Clock::now() + Delay(index);
      Check(weft_sleep(task, Delay(index).count()));
      lateness[static_cast<size_t>(index)] = Clock::now() - due;
    });
  });
}

// One thread serves a heap, which another fills. A timer is a callback, with no stack.
class TimerHeap {
 public:
  void Arm(int index) {
    Timer timer = {Clock::now() + Delay(index), index};
    std::unique_lock lock(mutex_);
    heap_.push(timer);
    bool is_next = heap_.top() == timer;
    lock.unlock();
    if (is_next) changed_.notify_one();
  }

  void ServeAll(Delays &lateness) {
    for (int fired = 0; fired < kTimers; fired++) {
      auto [due, index] = AwaitNext();
      lateness[index] = Clock::now() - due;
    }
  }

 private:
  using Timer = std::pair<Clock::time_point, size_t>;

  Timer AwaitNext() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !heap_.empty(); });
    Timer next = heap_.top();
    for (; Clock::now() < next.first; next = heap_.top()) changed_.wait_until(lock, next.first);
    heap_.pop();
    return next;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::priority_queue<Timer, std::vector<Timer>, std::greater<>> heap_;
};

void OnHeap(benchmark::State &state, int /*threads*/) {
  TimerHeap heap;
  MeasureLateness(state, [&](Delays &lateness) {
    std::jthread server([&] { heap.ServeAll(lateness); });
    for (int i = 0; i < kTimers; i++) heap.Arm(i);
  });
}

const Cases kCases([] {
  RegisterSampled("timers/weft", OnWeft);
  RegisterSampled("timers/std", OnHeap);
});

}  // namespace
