// 500,000 locks of one mutex, each to add one to a counter, shared among as many tasks or threads
// as there are cores.
#include <omp.h>
#include <oneapi/tbb/mutex.h>
#include <oneapi/tbb/spin_mutex.h>

#include <mutex>

#include "benchmarks/host/harness.h"

namespace {

constexpr int kLocks = 500'000;

class OpenMpLock {
 public:
  OpenMpLock() { omp_init_lock(&lock_); }
  OpenMpLock(const OpenMpLock &) = delete;
  ~OpenMpLock() { omp_destroy_lock(&lock_); }

  void lock() { omp_set_lock(&lock_); }
  void unlock() { omp_unset_lock(&lock_); }

 private:
  omp_lock_t lock_{};
};

struct alignas(128) Counter {
  int64_t value = 0;
};

// One contender's share, with `Rounds` of work between locks.
template <size_t Rounds, typename AddOne>
void Contend(int index, int contenders, AddOne add_one) {
  for (int i = index; i < kLocks; i += contenders) {
    add_one();
    if (Rounds) benchmark::DoNotOptimize(Mix(static_cast<uint64_t>(i), Rounds));
  }
}

template <typename Round>
void MeasureLocks(benchmark::State &state, Round round) {
  Measure(state, [&] {
    Counter counter;
    round(counter);
    Expect(counter.value == kLocks, "no addition to be lost");
  });
  CountOperations(state, kLocks);
}

template <size_t Rounds>
void OnWeft(benchmark::State &state, int threads) {
  Weft weft(threads);
  weft_mutex *mutex = nullptr;
  Check(weft_mutex_create(&mutex));
  MeasureLocks(state, [&](Counter &counter) {
    weft.RunTasks(threads, [&](weft_task *task, int index) {
      Contend<Rounds>(index, threads, [&] {
        Check(weft_mutex_lock(task, mutex, WEFT_FOREVER));
        counter.value++;
        Check(weft_mutex_unlock(task, mutex));
      });
    });
  });
  Check(weft_mutex_destroy(mutex));
}

// OpenMP's team supplies threads that are already running.
template <size_t Rounds, typename Mutex>
void OnThreads(benchmark::State &state, int threads) {
  OpenMp team(threads);
  alignas(128) Mutex mutex;
  MeasureLocks(state, [&](Counter &counter) {
#pragma omp parallel
    Contend<Rounds>(omp_get_thread_num(), threads, [&] {
      std::lock_guard lock(mutex);
      counter.value++;
    });
  });
}

template <size_t Rounds>
void RegisterMutex(const std::string &name) {
  Register(name + "/weft", OnWeft<Rounds>);
  Register(name + "/tbb", OnThreads<Rounds, tbb::mutex>);
  Register(name + "/tbb_spin", OnThreads<Rounds, tbb::spin_mutex>);
  Register(name + "/openmp", OnThreads<Rounds, OpenMpLock>);
  Register(name + "/std", OnThreads<Rounds, std::mutex>);
}

const Cases kCases([] {
  RegisterMutex<0>("mutex_hot");
  RegisterMutex<20 * kRoundsIn100ns>("mutex_mixed");
});

}  // namespace
