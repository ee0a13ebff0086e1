// What waiting costs, and how soon it ends, counted in queries.
#include <weft/simulator.h>

#include <atomic>
#include <chrono>

#include "tests/cuda/fixture.h"

namespace {

// The queries made while this thread sleeps `naps` times for 10 ms. A loaded machine delays those
// naps as it does the poller's.
struct Sample {
  uint64_t queries;
  uint64_t milliseconds;
};

Sample CountQueries(int naps) {
  const auto start = std::chrono::steady_clock::now();
  const uint64_t before = weft_simulator_call_count("cudaEventQuery");
  for (int i = 0; i < naps; i++) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const uint64_t queries = weft_simulator_call_count("cudaEventQuery") - before;
  const auto passed = std::chrono::steady_clock::now() - start;
  return {queries, static_cast<uint64_t>(passed / std::chrono::milliseconds(1))};
}

// A stream and an event of another library's, behind work that does not start.
class Polling : public testing::Test {
 protected:
  static constexpr int kWaiters = 300;

  void SetUp() override {
    if (!rig.has_workers()) GTEST_SKIP() << "the debug scheduler has no idle workers";
    word = rig.Words();
    EXPECT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    EXPECT_EQ(cudaEventCreate(&event), cudaSuccess);
    Hold();
  }

  void TearDown() override {
    if (stream) cudaStreamDestroy(stream);
    if (event) cudaEventDestroy(event);
  }

  void Hold() {
    *word = 0;
    weft_simulator_set_paused(0, true);
    EXPECT_EQ(cudaMemsetAsync(word, 1, 1, stream), cudaSuccess);
    EXPECT_EQ(cudaEventRecord(event, stream), cudaSuccess);
  }

  // Every other waiter is cancelled. `end` runs once they have long been waiting.
  void Crowd(const Body &wait, weft_code expected, const std::function<void()> &end) {
    std::atomic<int> waiting = 0;
    const std::jthread meter([&] {
      while (waiting < kWaiters) CountQueries(1);
      CountQueries(20);
      const Sample sample = CountQueries(20);
      EXPECT_LE(sample.queries, sample.milliseconds);
      end();
    });
    const Body waiter = [&](weft_task *task) {
      if (waiting++ % 2) weft_cancel(task);
      EXPECT_EQ(weft_status_code(wait(task)), expected);
      EXPECT_EQ(*word, expected ? 0 : 1);
      return WEFT_OK;
    };
    EXPECT_OK(rig.OnDevice(0, [&](weft_task *task) -> weft_status {
      for (int i = 0; i < kWaiters; i++)
        WEFT_TRY(Spawn(task, [&](weft_task *child) { return Scope(child, waiter), WEFT_OK; }));
      return WEFT_OK;
    }));
  }

  static void Resume() { weft_simulator_set_paused(0, false); }
  static void Fault() { weft_simulator_fault_device(0, cudaErrorIllegalAddress); }

  Rig rig{{1}, {.workers = 2}};
  uint64_t *word = nullptr;
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
};

TEST_F(Polling, WaitersOnOneEventShareAQuery) {
  const Body wait = [&](weft_task *t) { return weft_device_wait_event(t, rig.device(0), event); };
  Crowd(wait, {}, Resume);
  Hold();
  Crowd(wait, WEFT_DEVICE, Fault);
}

TEST_F(Polling, WaitersOnOneStreamShareAQuery) {
  const Body wait = [&](weft_task *t) { return weft_device_wait_stream(t, rig.device(0), stream); };
  Crowd(wait, {}, Resume);
  Hold();
  Crowd(wait, WEFT_DEVICE, Fault);
}

TEST_F(Polling, GoesOnEveryTenMillisecondsWhileEveryWorkerIsBusy) {
  const BusyWorkers busy(rig);
  std::thread waiter([&] { EXPECT_OK(weft_device_wait_event(nullptr, rig.device(0), event)); });
  CountQueries(20);
  EXPECT_GE(CountQueries(50).queries, 50);
  Resume();
  waiter.join();
}

}  // namespace
