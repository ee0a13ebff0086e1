// One task starts a million small ones, and waits for them.
#include <oneapi/tbb/task_group.h>

#include <taskflow/taskflow.hpp>

#include "benchmarks/host/allocating.h"
#include "benchmarks/host/harness.h"
#include "benchmarks/host/tally.h"

namespace {

constexpr int64_t kTasks = 1'000'000;
constexpr size_t kRounds = 4;

// A task's argument, which each implementation copies.
struct Work {
  Tally *tally;
  int64_t index;

  void operator()() const {
    benchmark::DoNotOptimize(Mix(static_cast<uint64_t>(index), kRounds));
    tally->Add(index);
  }
};

template <typename Round>
void MeasureSpawns(benchmark::State &state, Round round) {
  Tally tally;
  int64_t expected = 0;
  Measure(state, [&] {
    round(&tally);
    expected += kTasks * (kTasks + 1) / 2;
    Expect(tally.Total() == expected, "each task to run once");
  });
  CountOperations(state, kTasks);
}

weft_status SpawnAll(weft_task *task, void *tally) {
  auto call = [](weft_task *, void *work) -> weft_status {
    (*static_cast<Work *>(work))();
    return WEFT_OK;
  };
  weft_options options = {.copy = sizeof(Work)};
  for (int64_t i = 1; i <= kTasks; i++) {
    Work work = {static_cast<Tally *>(tally), i};
    WEFT_TRY(weft_spawn(task, call, &work, &options));
  }
  return WEFT_OK;
}

void OnWeft(benchmark::State &state, int threads) {
  Weft weft(threads);
  MeasureSpawns(state, [&](Tally *tally) { weft.Run(SpawnAll, tally); });
}

void OnTbb(benchmark::State &state, int threads) {
  Tbb tbb(threads);
  MeasureSpawns(state, [&](Tally *tally) {
    tbb.arena().execute([&] {
      tbb::task_group group;
      for (int64_t i = 1; i <= kTasks; i++) group.run(Work{tally, i});
      group.wait();
    });
  });
}

void OnTaskflow(benchmark::State &state, int threads) {
  tf::Executor executor(static_cast<size_t>(threads));
  MeasureSpawns(state, [&](Tally *tally) {
    executor.silent_async([&] {
      for (int64_t i = 1; i <= kTasks; i++) executor.silent_async(Work{tally, i});
    });
    executor.wait_for_all();
  });
}

// Once a few tasks are queued, OpenMP's spawner runs the next ones itself, as plain calls.
void OnOpenMp(benchmark::State &state, int threads) {
  OpenMp team(threads);
  MeasureSpawns(state, [&](Tally *tally) {
#pragma omp parallel
#pragma omp single
    for (int64_t i = 1; i <= kTasks; i++) {
#pragma omp task
      Work{tally, i}();
    }
  });
}

}  // namespace

void RegisterSpawn(const std::string &suffix) {
  Register("spawn" + suffix + "/weft", OnWeft);
  Register("spawn" + suffix + "/tbb", OnTbb);
  Register("spawn" + suffix + "/taskflow", OnTaskflow);
  Register("spawn" + suffix + "/openmp", OnOpenMp);
}
