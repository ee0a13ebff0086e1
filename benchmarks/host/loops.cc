// Loops called from an outside thread. Weft gets no options; each peer gets the schedule that
// suits the case.
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <memory>
#include <taskflow/algorithm/for_each.hpp>
#include <taskflow/taskflow.hpp>
#include <thread>
#include <vector>

#include "benchmarks/host/harness.h"

namespace {

// y += 2x. Each index counts the passes over it, up to the last count that a float can hold.
template <size_t Count>
class Axpy {
 public:
  static constexpr size_t kCount = Count, kChunk = 0;

  Axpy() { data_->x.fill(0.5F); }

  OPAQUE void Run(size_t begin, size_t end) {
    const float *__restrict x = data_->x.data();
    float *__restrict y = data_->y.data();
    for (size_t i = begin; i < end; i++) y[i] += 2 * x[i];
  }

  bool HasRun(int64_t passes) const {
    auto expected = static_cast<float>(std::min<int64_t>(passes, 1 << 24));
    return std::ranges::all_of(data_->y, [&](float y) { return y == expected; });
  }

 private:
  // At the same place in a page for every implementation.
  struct alignas(4096) Data {
    std::array<float, kCount> x, y;
  };

  std::unique_ptr<Data> data_ = std::make_unique<Data>();
};

// An index costs from nothing to about 2 us, in proportion to its value.
class Ramp {
 public:
  static constexpr size_t kCount = 16384, kChunk = 16;

  OPAQUE void Run(size_t begin, size_t end) {
    for (size_t i = begin; i < end; i++) sums_[i] += Term(i);
  }

  bool HasRun(int64_t passes) const {
    for (size_t i = 0; i < kCount; i++) {
      if (sums_[i] != Term(i) * static_cast<uint64_t>(passes)) return false;
    }
    return true;
  }

 private:
  static uint64_t Term(size_t index) { return Mix(index, index / 32); }

  std::vector<uint64_t> sums_ = std::vector<uint64_t>(kCount);
};

// The same, after a pause in which threads go to sleep.
class RampFromSleep : public Ramp {};

template <typename Loop, typename Pass>
void MeasureLoop(benchmark::State &state, const Loop &loop, Pass pass) {
  pass();
  for (auto _ : state) {
    if constexpr (std::is_same_v<Loop, RampFromSleep>) {
      state.PauseTiming();
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      state.ResumeTiming();
    }
    pass();
  }
  Expect(loop.HasRun(state.iterations() + 1), "each index to run once in each pass");
}

template <typename Loop>
void Serially(benchmark::State &state, int /*threads*/) {
  Loop loop;
  MeasureLoop(state, loop, [&] { loop.Run(0, Loop::kCount); });
}

template <typename Loop>
void OnWeft(benchmark::State &state, int threads) {
  Weft weft(threads);
  Loop loop;
  weft_loop_options options = {.group = weft_runtime_host(weft.runtime())};
  auto body = [](weft_task *, void *arg, size_t begin, size_t end) -> weft_status {
    static_cast<Loop *>(arg)->Run(begin, end);
    return WEFT_OK;
  };
  MeasureLoop(state, loop, [&] { Check(weft_for(nullptr, Loop::kCount, body, &loop, &options)); });
}

template <typename Loop, typename Partitioner>
void OnTbb(benchmark::State &state, int threads) {
  using Range = tbb::blocked_range<size_t>;
  Tbb tbb(threads);
  Loop loop;
  Partitioner partitioner;
  auto body = [&](const Range &range) { loop.Run(range.begin(), range.end()); };
  tbb.arena().execute([&] {
    MeasureLoop(state, loop, [&] { tbb::parallel_for(Range(0, Loop::kCount), body, partitioner); });
  });
}

template <typename Loop>
void OnTaskflow(benchmark::State &state, int threads) {
  using Range = tf::IndexRange<size_t>;
  tf::Executor executor(static_cast<size_t>(threads));
  Loop loop;
  tf::Taskflow flow;
  auto body = [&](const Range &range) { loop.Run(range.begin(), range.end()); };
  if constexpr (Loop::kChunk != 0) {
    flow.for_each_by_index(Range(0, Loop::kCount, 1), body, tf::DynamicPartitioner(Loop::kChunk));
  } else {
    flow.for_each_by_index(Range(0, Loop::kCount, 1), body, tf::StaticPartitioner());
  }
  MeasureLoop(state, loop, [&] { executor.run(flow).wait(); });
}

template <typename Loop>
void OnOpenMp(benchmark::State &state, int threads) {
  OpenMp team(threads);
  Loop loop;
  MeasureLoop(state, loop, [&] {
    if constexpr (Loop::kChunk != 0) {
#pragma omp parallel for schedule(dynamic)
      for (size_t i = 0; i < Loop::kCount; i += Loop::kChunk) loop.Run(i, i + Loop::kChunk);
    } else {
      auto parts = static_cast<size_t>(threads);
#pragma omp parallel for schedule(static)
      for (size_t i = 0; i < parts; i++) {
        loop.Run(Loop::kCount * i / parts, Loop::kCount * (i + 1) / parts);
      }
    }
  });
}

template <typename Loop>
void RegisterLoop(const std::string &name, int threads) {
  Register(name + "/weft", OnWeft<Loop>, threads);
  Register(name + "/tbb", OnTbb<Loop, tbb::auto_partitioner>, threads);
  if (!Loop::kChunk) Register(name + "/tbb_static", OnTbb<Loop, tbb::static_partitioner>, threads);
  Register(name + "/taskflow", OnTaskflow<Loop>, threads);
  Register(name + "/openmp", OnOpenMp<Loop>, threads);
  if (threads == Cores()) Register(name + "/serial", Serially<Loop>);
}

const Cases kCases([] {
  RegisterLoop<Axpy<16384>>("loop_small", Cores());
  RegisterLoop<Axpy<(1 << 18)>>("loop_medium", Cores());
  RegisterLoop<Axpy<(1 << 26)>>("loop_large", Cores());
  RegisterLoop<Ramp>("loop_uneven", Cores());
  RegisterLoop<RampFromSleep>("loop_from_sleep", Cores());
  RegisterLoop<Ramp>("loop_uneven_crowded", kCrowding * Cores());
});

}  // namespace
