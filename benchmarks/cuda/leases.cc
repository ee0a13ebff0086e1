// The cost of one launch: waited for (gpu_round_trip), and among many (gpu_leases).
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <deque>
#include <mutex>
#include <thread>

#include "benchmarks/cuda/harness.h"

namespace {

constexpr int kTrips = 1000;
constexpr int kJobs = 8192;

weft_status Trips(weft_task *task, void * /*arg*/) {
  for (int i = 0; i < kTrips; i++) {
    weft_stream stream;
    WEFT_TRY(weft_stream_acquire(task, WEFT_PRIORITY_NORMAL, WEFT_FOREVER, &stream));
    WEFT_TRY(weft_kernel_launch(&stream, &nothing, kOneThread, nullptr));
    WEFT_TRY(weft_stream_finish(task, &stream));
  }
  return WEFT_OK;
}

void TripWeft(benchmark::State &state) {
  const Runtime runtime;
  Measure(state, kTrips, [&] { runtime.Run(Trips); });
}

void TripSync(benchmark::State &state) {
  const Streams streams(1);
  Measure(state, 1, [&] {
    Launch(streams[0], &nothing);
    streams.Synchronize();
  });
}

void TripHostFunction(benchmark::State &state) {
  const Streams streams(1);
  std::atomic<bool> done = false;
  const cudaHostFn_t note = [](void *flag) { *static_cast<std::atomic<bool> *>(flag) = true; };
  Measure(state, 1, [&] {
    Launch(streams[0], &nothing);
    Check(cudaLaunchHostFunc(streams[0], note, &done));
    while (!done) continue;
    done = false;
  });
}

weft_status Job(weft_task *task, void * /*arg*/) {
  weft_stream stream;
  const weft_lease given = weft_task_lease(task);
  WEFT_TRY(given.pool ? weft_stream_open(given, &stream)
                      : weft_stream_acquire(task, WEFT_PRIORITY_NORMAL, WEFT_FOREVER, &stream));
  WEFT_TRY(weft_kernel_launch(&stream, &nothing, kOneThread, nullptr));
  return weft_stream_release(task, &stream);
}

template <bool kNeeds>
weft_status Jobs(weft_task *task, void * /*arg*/) {
  const weft_options options = {
      .needs = kNeeds ? weft_stream_pool(weft_task_device(task), WEFT_PRIORITY_NORMAL) : nullptr};
  for (int i = 0; i < kJobs; i++) WEFT_TRY(weft_spawn(task, Job, nullptr, &options));
  return WEFT_OK;
}

template <bool kNeeds>
void LeasesWeft(benchmark::State &state) {
  const Runtime runtime;
  Measure(state, kJobs, [&] { runtime.Run(Jobs<kNeeds>); });
}

void LeasesWithOptions(benchmark::State &state) {
  const Runtime runtime(
      {.workers = static_cast<int>(state.range(0)), .streams = static_cast<int>(state.range(1))});
  Measure(state, kJobs, [&] { runtime.Run(Jobs<false>); });
}

void LeasesLoop(benchmark::State &state) {
  const Streams streams(1);
  Measure(state, kJobs, [&] {
    for (size_t i = 0; i < kJobs; i++) Launch(streams[i], &nothing);
    streams.Synchronize();
  });
}

// As many bare threads as a device has workers, each with streams of its own. With `kMarks` they
// record an event after each launch, as a lease does, but never learn that it has ended.
template <bool kMarks>
void LeasesThreads(benchmark::State &state) {
  constexpr size_t kThreads = 8;
  const auto count = static_cast<size_t>(state.range(0));
  const Streams streams(count);
  std::vector<cudaEvent_t> events(count);
  for (cudaEvent_t &event : events) Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  const auto launch = [&](size_t first) {
    Check(cudaSetDevice(0));
    for (size_t i = first; i < kJobs; i += kThreads) {
      Launch(streams[i], &nothing);
      if (kMarks) Check(cudaEventRecord(events[i % count], streams[i]));
    }
  };
  Measure(state, kJobs, [&] {
    std::array<std::thread, kThreads> threads;
    for (size_t i = 0; i < kThreads; i++) threads.at(i) = std::thread(launch, i);
    for (std::thread &thread : threads) thread.join();
    streams.Synchronize();
  });
  for (cudaEvent_t event : events) Check(cudaEventDestroy(event));
}

// The usual pool: a mutex, and a host function that puts each stream back.
class CallbackPool {
 public:
  explicit CallbackPool(size_t size) : streams_(size) {
    for (size_t i = 0; i < size; i++) idle_.push_back(&slots_.emplace_back(this, streams_[i]));
  }

  void RunJob() {
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [&] { return !idle_.empty(); });
    Slot *slot = idle_.front();
    idle_.pop_front();
    lock.unlock();
    Launch(slot->stream, &nothing);
    Check(cudaLaunchHostFunc(slot->stream, PutBack, slot));
  }

  void Synchronize() const { streams_.Synchronize(); }

 private:
  struct Slot {
    CallbackPool *pool;
    cudaStream_t stream;
  };

  static void PutBack(void *arg) {
    auto *slot = static_cast<Slot *>(arg);
    const std::scoped_lock lock(slot->pool->mutex_);
    slot->pool->idle_.push_back(slot);
    slot->pool->returned_.notify_one();
  }

  Streams streams_;
  std::deque<Slot> slots_;
  std::deque<Slot *> idle_;
  std::mutex mutex_;
  std::condition_variable returned_;
};

// One thread: more make this pool slower.
void LeasesHostFunction(benchmark::State &state) {
  CallbackPool pool(static_cast<size_t>(state.range(0)));
  Measure(state, kJobs, [&] {
    for (int i = 0; i < kJobs; i++) pool.RunJob();
    pool.Synchronize();
  });
}

// Reports the processor time of the whole process, as a share of one core.
void TimeLongWait(benchmark::State &state, const std::function<void(int milliseconds)> &wait) {
  wait(1);
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t before = std::clock();
  while (state.KeepRunning()) wait(2000);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  state.counters["core_percent"] =
      100.0 * static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / elapsed.count();
}

weft_status WaitLong(weft_task *task, void *milliseconds) {
  weft_stream stream;
  WEFT_TRY(weft_stream_acquire(task, WEFT_PRIORITY_NORMAL, WEFT_FOREVER, &stream));
  WEFT_TRY(weft_kernel_launch(&stream, &idle_for, kOneThread, &milliseconds));
  return weft_stream_finish(task, &stream);
}

void LongWaitWeft(benchmark::State &state) {
  const Runtime runtime;
  TimeLongWait(state, [&](int milliseconds) { runtime.Run(WaitLong, &milliseconds); });
}

void LongWaitBlocking(benchmark::State &state) {
  const Streams streams(1);
  cudaEvent_t event = nullptr;
  Check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync));
  TimeLongWait(state, [&](int milliseconds) {
    void *args = &milliseconds;
    Launch(streams[0], &idle_for, kOneThread, &args);
    Check(cudaEventRecord(event, streams[0]));
    Check(cudaEventSynchronize(event));
  });
  Check(cudaEventDestroy(event));
}

__attribute__((constructor)) void RegisterAll() {
  Register("gpu_round_trip/weft", TripWeft);
  Register("gpu_round_trip/sync", TripSync);
  Register("gpu_round_trip/host_function", TripHostFunction);
  Register("gpu_leases/weft", LeasesWeft<false>);
  Register("gpu_leases/weft_needs", LeasesWeft<true>);
  Register("gpu_leases/loop", LeasesLoop);
  Register("gpu_leases/host_function", LeasesHostFunction)->ArgName("streams")->Arg(8)->Arg(64);
  Register("gpu_leases/threads", LeasesThreads<false>)->ArgName("streams")->Arg(8)->Arg(64);
  Register("gpu_leases/threads_events", LeasesThreads<true>)->ArgName("streams")->Arg(64);
  Register("gpu_long_wait/weft", LongWaitWeft);
  Register("gpu_long_wait/blocking_sync", LongWaitBlocking);
  Register("gpu_defaults/weft", LeasesWithOptions)
      ->ArgNames({"workers", "streams"})
      ->ArgsProduct({{1, 4, 8, 12}, {32, 64, 128}});
}

}  // namespace
