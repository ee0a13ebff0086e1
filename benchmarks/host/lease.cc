// 2,000 tasks that each hold one of a few resources for 100 ns of work. There is a resource for
// every two threads, so the pool runs out at any core count.
#include <oneapi/tbb/flow_graph.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <atomic>
#include <taskflow/taskflow.hpp>
#include <thread>
#include <vector>

#include "benchmarks/host/harness.h"
#include "benchmarks/host/locked_queue.h"

namespace {

constexpr size_t kTasks = 2000;

size_t Resources(int threads) {
  return static_cast<size_t>(std::max(threads / 2, 1));
}

class Batch {
 public:
  // Until `queue_all` returns, the first holders keep their resources. Every other task then finds
  // the pool empty, and gets its resource by handoff.
  template <typename QueueAll>
  void WhileHeld(QueueAll queue_all) {
    held_ = true;
    queue_all();
    held_ = false;
  }

  void Use(size_t index) {
    while (held_.load(std::memory_order_relaxed)) std::this_thread::yield();
    benchmark::DoNotOptimize(Mix(static_cast<uint64_t>(items_[index].uses++), kRoundsIn100ns));
  }

  template <typename Round>
  void MeasureRounds(benchmark::State &state, Round round) {
    Measure(state, round);
    auto ran = [&](const Item &item) { return item.uses == state.iterations() + 1; };
    Expect(std::ranges::all_of(items_, ran), "each task to run once in each round");
    CountOperations(state, kTasks);
  }

 private:
  struct alignas(128) Item {
    int64_t uses;
  };

  alignas(128) std::atomic<bool> held_ = false;
  std::vector<Item> items_ = std::vector<Item>(kTasks);
};

struct Job {
  Batch *batch;
  weft_pool *pool;
  size_t index;
};

// Each task queues for its lease before it starts.
weft_status SpawnNeeding(weft_task *task, void *arg) {
  Job job = *static_cast<Job *>(arg);
  weft_options options = {.copy = sizeof job, .needs = job.pool};
  auto use = [](weft_task *, void *copy) -> weft_status {
    auto *own = static_cast<Job *>(copy);
    own->batch->Use(own->index);
    return WEFT_OK;
  };
  job.batch->WhileHeld([&] {
    for (; job.index < kTasks; job.index++) Check(weft_spawn(task, use, &job, &options));
    Expect(weft_pool_idle(job.pool) == 0, "an empty pool");
  });
  return WEFT_OK;
}

// Each fork asks for its lease, and parks if there is none.
weft_status ForkAcquiring(weft_task *task, void *arg) {
  auto use = [](weft_task *fork, void *shared, size_t index) -> weft_status {
    auto *job = static_cast<Job *>(shared);
    weft_lease lease;
    WEFT_TRY(weft_pool_acquire(fork, job->pool, WEFT_FOREVER, &lease));
    job->batch->Use(index);
    return weft_lease_release(fork, lease);
  };
  return weft_fork_each(task, kTasks, use, arg);
}

template <weft_fn Start>
void OnWeft(benchmark::State &state, int threads) {
  Weft weft(threads);
  Batch batch;
  Job job = {&batch};
  weft_pool_options options = {.size = Resources(threads)};
  Check(weft_pool_create(&options, &job.pool));
  batch.MeasureRounds(state, [&] { weft.Run(Start, &job); });
  Check(weft_pool_destroy(job.pool));
}

// A node with a limit on concurrency queues what it cannot start.
void OnTbb(benchmark::State &state, int threads) {
  Tbb tbb(threads);
  Batch batch;
  tbb.arena().execute([&] {
    tbb::flow::graph graph;
    tbb::flow::function_node<size_t> node(graph, Resources(threads),
                                          [&](size_t index) { batch.Use(index); });
    batch.MeasureRounds(state, [&] {
      batch.WhileHeld([&] {
        for (size_t i = 0; i < kTasks; i++) node.try_put(i);
      });
      graph.wait_for_all();
    });
  });
}

// The graph is built beforehand. Its tasks ask for the semaphore as they start.
void OnTaskflow(benchmark::State &state, int threads) {
  tf::Executor executor(static_cast<size_t>(threads));
  Batch batch;
  tf::Semaphore semaphore(Resources(threads));
  tf::Taskflow flow;
  for (size_t i = 0; i < kTasks; i++) {
    flow.emplace([&, i] { batch.Use(i); }).acquire(semaphore).release(semaphore);
  }
  batch.MeasureRounds(state, [&] { executor.run(flow).wait(); });
}

// oneTBB runs the tasks, and one that finds no resource blocks its thread.
void OnLockedPool(benchmark::State &state, int threads) {
  Tbb tbb(threads);
  Batch batch;
  LockedQueue<size_t> pool;
  for (size_t slot = 0; slot < Resources(threads); slot++) pool.push(slot);
  auto use = [&](size_t index) {
    size_t slot = 0;
    pool.pop(slot);
    batch.Use(index);
    pool.push(slot);
  };
  tbb.arena().execute([&] {
    batch.MeasureRounds(
        state, [&] { tbb::parallel_for(size_t{0}, kTasks, use, tbb::simple_partitioner()); });
  });
}

const Cases kCases([] {
  Register("lease_handoff/weft", OnWeft<SpawnNeeding>);
  Register("lease_handoff/weft_forks", OnWeft<ForkAcquiring>);
  Register("lease_handoff/tbb", OnTbb);
  Register("lease_handoff/taskflow", OnTaskflow);
  Register("lease_handoff/std", OnLockedPool);
});

}  // namespace
