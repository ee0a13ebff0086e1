// 2,000 tasks that each hold one of 8 resources for 100 ns of work.
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <taskflow/taskflow.hpp>
#include <vector>

#include "benchmarks/host/harness.h"

namespace {

constexpr size_t kTasks = 2000, kResources = 8;

struct alignas(128) Item {
  int64_t uses;
};

void Use(Item *item) {
  benchmark::DoNotOptimize(Mix(static_cast<uint64_t>(item->uses++), kRoundsIn100ns));
}

template <typename Round>
void MeasureRounds(benchmark::State &state, const std::vector<Item> &items, Round round) {
  Measure(state, round);
  Expect(std::ranges::all_of(items,
                             [&](const Item &item) { return item.uses == state.iterations() + 1; }),
         "each task to run once in each round");
  CountOperations(state, kTasks);
}

struct Batch {
  std::vector<Item> items = std::vector<Item>(kTasks);
  weft_pool *pool = nullptr;
};

// Each task queues for its lease before it starts.
weft_status SpawnNeeding(weft_task *task, void *arg) {
  auto *batch = static_cast<Batch *>(arg);
  weft_options options = {.needs = batch->pool};
  auto use = [](weft_task *, void *item) -> weft_status {
    Use(static_cast<Item *>(item));
    return WEFT_OK;
  };
  for (Item &item : batch->items) WEFT_TRY(weft_spawn(task, use, &item, &options));
  return WEFT_OK;
}

// Each job asks for its lease, and parks if there is none. As with the peers, nothing can cancel
// that wait.
weft_status ForkAcquiring(weft_task *task, void *arg) {
  auto use = [](weft_task *job, void *shared, size_t index) -> weft_status {
    auto *batch = static_cast<Batch *>(shared);
    weft_lease lease;
    WEFT_TRY(weft_pool_acquire(job, batch->pool, WEFT_UNINTERRUPTIBLE, &lease));
    Use(&batch->items[index]);
    return weft_lease_release(job, lease);
  };
  return weft_fork_each(task, kTasks, use, arg);
}

template <weft_fn Start>
void OnWeft(benchmark::State &state, int threads) {
  Weft weft(threads);
  Batch batch;
  weft_pool_options options = {.size = kResources};
  Check(weft_pool_create(&options, &batch.pool));
  MeasureRounds(state, batch.items, [&] { weft.Run(Start, &batch); });
  Check(weft_pool_destroy(batch.pool));
}

// The graph is built beforehand.
void OnTaskflow(benchmark::State &state, int threads) {
  tf::Executor executor(static_cast<size_t>(threads));
  std::vector<Item> items(kTasks);
  tf::Semaphore semaphore(kResources);
  tf::Taskflow flow;
  for (Item &item : items) flow.emplace([&] { Use(&item); }).acquire(semaphore).release(semaphore);
  MeasureRounds(state, items, [&] { executor.run(flow).wait(); });
}

class LockedPool {
 public:
  LockedPool() {
    for (size_t slot = 0; slot < kResources; slot++) idle_.push_back(slot);
  }

  size_t Acquire() {
    std::unique_lock lock(mutex_);
    released_.wait(lock, [&] { return !idle_.empty(); });
    size_t slot = idle_.back();
    idle_.pop_back();
    return slot;
  }

  void Release(size_t slot) {
    {
      std::lock_guard lock(mutex_);
      idle_.push_back(slot);
    }
    released_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  std::vector<size_t> idle_;
};

// oneTBB runs the tasks, and one that finds no resource blocks its thread.
void OnLockedPool(benchmark::State &state, int threads) {
  Tbb tbb(threads);
  std::vector<Item> items(kTasks);
  LockedPool pool;
  auto use = [&](size_t index) {
    size_t slot = pool.Acquire();
    Use(&items[index]);
    pool.Release(slot);
  };
  tbb.arena().execute([&] {
    MeasureRounds(state, items,
                  [&] { tbb::parallel_for(size_t{0}, kTasks, use, tbb::simple_partitioner()); });
  });
}

const Cases kCases([] {
  Register("lease_handoff/weft", OnWeft<ForkAcquiring>);
  Register("lease_handoff/weft_needs", OnWeft<SpawnNeeding>);
  Register("lease_handoff/taskflow", OnTaskflow);
  Register("lease_handoff/mutex_pool", OnLockedPool);
});

}  // namespace
