// Loops called from an outside thread. Weft gets no options. Each peer gets the schedules that suit
// the case, and always goes parallel.
#include "benchmarks/host/loops.h"

#include <oneapi/tbb/parallel_for.h>

#include <taskflow/algorithm/for_each.hpp>
#include <taskflow/taskflow.hpp>
#include <thread>

namespace {

template <typename Loop, typename Pass>
void MeasurePasses(benchmark::State &state, const Loop &loop, Pass pass) {
  pass();
  for (auto _ : state) {
    if constexpr (std::is_same_v<Loop, RampFromSleep>) {
      state.PauseTiming();
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      state.ResumeTiming();
    }
    pass();
  }
  Expect(loop.HasRun(state.iterations() + 1), "each index to run once in each step");
}

template <typename Loop, typename Step>
void MeasureSteps(benchmark::State &state, const Loop &loop, Step run) {
  MeasurePasses(state, loop, [&] {
    for (size_t step = 0; step < Loop::kSteps; step++) run(step);
  });
}

template <typename Loop>
void Serially(benchmark::State &state, int /*threads*/) {
  Loop loop;
  MeasureSteps(state, loop, [&](size_t step) { loop.Run(step, 0, Loop::kCount); });
}

template <typename Loop>
void OnWeft(benchmark::State &state, int threads) {
  struct Stepped : Loop {
    size_t step = 0;
  };
  Weft weft(threads);
  Stepped loop;
  weft_loop_options options = {.group = weft_runtime_host(weft.runtime())};
  auto body = [](weft_task *, void *arg, size_t begin, size_t end) -> weft_status {
    auto *stepped = static_cast<Stepped *>(arg);
    stepped->Run(stepped->step, begin, end);
    return WEFT_OK;
  };
  MeasureSteps<Loop>(state, loop, [&](size_t step) {
    if (Loop::kSteps > 1) loop.step = step;
    Check(weft_for(nullptr, Loop::kCount, body, &loop, &options));
  });
}

template <typename Loop, typename Partitioner>
void OnTbb(benchmark::State &state, int threads) {
  using Range = tbb::blocked_range<size_t>;
  Tbb tbb(threads);
  Loop loop;
  Partitioner partitioner;
  tbb.arena().execute([&] {
    MeasureSteps(state, loop, [&](size_t step) {
      auto body = [&loop, step](const Range &range) { loop.Run(step, range.begin(), range.end()); };
      tbb::parallel_for(Range(0, Loop::kCount), body, partitioner);
    });
  });
}

// One graph, built beforehand, holds every step.
template <typename Loop>
void OnTaskflow(benchmark::State &state, int threads) {
  using Range = tf::IndexRange<size_t>;
  using Partitioner =
      std::conditional_t<Loop::kChunk != 0, tf::DynamicPartitioner<>, tf::StaticPartitioner<>>;
  tf::Executor executor(static_cast<size_t>(threads));
  Loop loop;
  tf::Taskflow flow;
  std::vector<tf::Task> steps(Loop::kSteps);
  for (size_t step = 0; step < Loop::kSteps; step++) {
    auto body = [&loop, step](const Range &range) { loop.Run(step, range.begin(), range.end()); };
    steps[step] =
        flow.for_each_by_index(Range(0, Loop::kCount, 1), body, Partitioner(Loop::kChunk));
  }
  flow.linearize(steps);
  MeasurePasses(state, loop, [&] { executor.run(flow).wait(); });
}

// One parallel region holds every step, and its end is the last step's barrier.
template <typename Loop>
void OnOpenMp(benchmark::State &state, int threads) {
  OpenMp team(threads);
  Loop loop;
  auto parts = static_cast<size_t>(threads);
  MeasurePasses(state, loop, [&] {
#pragma omp parallel firstprivate(parts)
    for (size_t step = 0; step < Loop::kSteps; step++) {
      if (step > 0) {
#pragma omp barrier
      }
      // NOLINTNEXTLINE(bugprone-branch-clone): the check does not look inside OpenMP loops
      if constexpr (Loop::kChunk != 0) {
#pragma omp for schedule(dynamic) nowait
        for (size_t i = 0; i < Loop::kCount; i += Loop::kChunk) loop.Run(step, i, i + Loop::kChunk);
      } else {
#pragma omp for schedule(static) nowait
        for (size_t i = 0; i < parts; i++) {
          loop.Run(step, Loop::kCount * i / parts, Loop::kCount * (i + 1) / parts);
        }
      }
    }
  });
}

// A fixed count of passes saves the trial runs, for a loop whose set-up is slow.
template <typename Loop>
void RegisterLoop(const std::string &name, int threads = Cores(), int passes = 0) {
  auto add = [&](const char *implementation, const Case &run) {
    auto *added = Register(name + "/" + implementation, run, threads);
    if (passes) added->Iterations(passes);
  };
  add("weft", OnWeft<Loop>);
  add("tbb", OnTbb<Loop, tbb::auto_partitioner>);
  if constexpr (Loop::kChunk == 0) {
    add("tbb_static", OnTbb<Loop, tbb::static_partitioner>);
    add("tbb_affinity", OnTbb<Loop, tbb::affinity_partitioner>);
  }
  add("taskflow", OnTaskflow<Loop>);
  add("openmp", OnOpenMp<Loop>);
  if (threads == Cores()) add("serial", Serially<Loop>);
}

const Cases kCases([] {
  RegisterLoop<Axpy<(1 << 10)>>("loop_tiny");
  RegisterLoop<Axpy<(1 << 14)>>("loop_small");
  RegisterLoop<Axpy<(1 << 18)>>("loop_medium");
  RegisterLoop<Axpy<(1 << 26)>>("loop_large", Cores(), 16);
  RegisterLoop<Ramp>("loop_uneven");
  RegisterLoop<RampFromSleep>("loop_from_sleep");
  RegisterLoop<Ramp>("loop_uneven_crowded", kCrowding * Cores());
  RegisterLoop<Jacobi<512>>("jacobi_512");
  RegisterLoop<Jacobi<1536>>("jacobi_1536");
});

}  // namespace
