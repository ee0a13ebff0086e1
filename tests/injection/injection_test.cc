// Refuses each allocation, mapping and thread of a program in turn.
#include <unistd.h>

#include <memory>

#include "tests/injection/ledger.h"
#include "tests/runtime/fixture.h"

namespace {

using Program = std::function<weft_status(weft_runtime *)>;

// Counts tasks: each one that is accepted must run or be cleaned up.
std::atomic<int> accepted, ended;

template <class F>
weft_status SpawnCounted(weft_task *task, F body, weft_options options = {}) {
  options.cleanup = [](void *, weft_status) { ended++; };
  WEFT_TRY(Spawn(task, [=](weft_task *t) { return ended++, Invoke(body, t); }, options));
  accepted++;
  return WEFT_OK;
}

template <class T, class Result>
std::unique_ptr<T, Result (*)(T *)> Own(T *object, Result (*destroy)(T *)) {
  return {object, destroy};
}

class Injection : public testing::TestWithParam<int> {
 protected:
  static weft_status Attempt(const Program &program) {
    weft_runtime_options options = {.host = {.name = "injected", .workers = GetParam()}};
    if (GetParam() == 0) options.schedule = WEFT_SCHEDULE_FIFO;
    weft_runtime *runtime = nullptr;
    WEFT_TRY(weft_runtime_create(&options, &runtime));
    weft_status status = program(runtime);
    EXPECT_OK(weft_runtime_destroy(runtime));
    EXPECT_EQ(accepted, ended);
    return status;
  }

  // Some memory outlives a runtime, such as an error's record or a thread's signal stack. It is
  // asked for once, whereas a leak comes back each time, so a few tries tell them apart. Returns
  // whether the program got as far as the refusal.
  static bool Refuse(const Program &program, long nth, long count, int *errors) {
    ledger before, after;
    for (int tries = 0; tries < 5; tries++) {
      before = ledger_read();
      alarm(kPatience / WEFT_SECOND);
      ledger_refuse(nth, count);
      weft_status status = Attempt(program);
      ledger_refuse(0, 0);
      alarm(0);
      after = ledger_read();
      *errors += status != WEFT_OK;
      EXPECT_FAILS(status,
                   status && after.refusals > before.refusals ? WEFT_NO_MEMORY : WEFT_SUCCESS);
      EXPECT_EQ(after.threads, before.threads);
      if (after.blocks <= before.blocks && after.mapped_bytes == before.mapped_bytes) break;
    }
    EXPECT_EQ(after.mapped_bytes, before.mapped_bytes);
    EXPECT_LE(after.blocks, before.blocks);
    return after.refusals > before.refusals;
  }

  // First one request at a time, then that one and all that follow.
  static void RefuseEachInTurn(const Program &program) {
    for (long count : {1L, 1L << 40}) {
      int errors = 0;
      for (long nth = 0; Refuse(program, nth, count, &errors); nth++)
        ASSERT_FALSE(HasFailure()) << "refusing " << count << " from request " << nth;
      EXPECT_GT(errors, 0);
    }
  }

  template <class F>
  static void RefuseEachInTask(F body) {
    RefuseEachInTurn([&](weft_runtime *runtime) { return RunOn(runtime, body); });
  }
};
AT_WORKER_COUNTS(Injection, 0, 1, 3);

TEST_P(Injection, GroupsPollersAndMoves) {
  RefuseEachInTask([](weft_task *task) -> weft_status {
    int cpu = AllowedCpus().front();
    weft_group_options options = {.name = "second", .workers = 2, .cpus = &cpu, .cpu_count = 1};
    weft_group *group = nullptr;
    WEFT_TRY(weft_group_create(weft_task_runtime(task), &options, &group));
    weft_poller *poller = nullptr;
    WEFT_TRY(weft_poller_create(group, [](void *) { return WEFT_POLL_IDLE; }, nullptr, &poller));
    weft_poller_request(poller);
    auto move = [=](weft_task *t, size_t) { return weft_move(t, group); };
    return ForkEach(task, 3, move);
  });
}

TEST_P(Injection, SubmissionsAndFutures) {
  RefuseEachInTurn([](weft_runtime *runtime) {
    weft_future *futures[4] = {};
    weft_status status = WEFT_OK;
    for (weft_future *&future : futures) {
      auto body = [](weft_task *task) { return ended++, weft_yield(task); };
      if (!status) status = SubmitTo(runtime, body, {.timeout = kPatience}, &future);
      accepted += !status;
    }
    for (weft_future *future : futures)
      if (weft_status result = future ? Finish(future) : WEFT_OK) status = result;
    return status;
  });
}

TEST_P(Injection, SpawnsTimersAndBlockingCalls) {
  RefuseEachInTask([](weft_task *task) -> weft_status {
    auto nap = [](weft_task *t) { return weft_sleep(t, WEFT_MICROSECOND); };
    auto timed = [=](weft_task *t) { return Scope(t, nap, {.timeout = kPatience}); };
    auto block = [](weft_task *t) { return Blocking(t, [] {}); };
    for (int i = 0; i < 3; i++) {
      WEFT_TRY(SpawnCounted(task, timed, {.priority = WEFT_PRIORITY_LOW}));
      WEFT_TRY(SpawnCounted(task, block, {.timeout = kPatience}));
    }
    return WEFT_OK;
  });
}

weft_status Chain(weft_task *task, int depth) {
  if (depth == 0) return weft_yield(task);
  bool ran = false;
  WEFT_TRY(Fork(
      task, [=](weft_task *t) { return Chain(t, depth - 1); }, [&](weft_task *) { ran = true; }));
  EXPECT_TRUE(ran);
  return WEFT_OK;
}

TEST_P(Injection, ForksThatGrowTheDeque) {
  RefuseEachInTask([](weft_task *task) { return Chain(task, 600); });
}

TEST_P(Injection, LoopsAndReductions) {
  static constexpr size_t zero = 0;
  static constexpr weft_reducer count = {
      sizeof zero, &zero,
      [](weft_task *task, void *, size_t begin, size_t end, void *value) {
        *static_cast<size_t *>(value) += end - begin;
        return begin % 16 ? WEFT_OK : weft_yield(task);
      },
      [](void *, void *left, const void *right) {
        *static_cast<size_t *>(left) += *static_cast<const size_t *>(right);
      }};
  RefuseEachInTurn([](weft_runtime *runtime) -> weft_status {
    for (int cap : {0, 2}) {
      weft_loop_options options = {weft_runtime_host(runtime), 4, cap};
      size_t total = 0;
      WEFT_TRY(weft_reduce(nullptr, 64, &count, nullptr, &options, &total));
      EXPECT_EQ(total, 64u);
    }
    return WEFT_OK;
  });
}

TEST_P(Injection, PoolsWithWaiters) {
  RefuseEachInTurn([](weft_runtime *runtime) -> weft_status {
    weft_pool_options options = {.size = 1, .name = "injected"};
    weft_pool *pools[2] = {};
    weft_status status = weft_pool_create(&options, &pools[0]);
    if (!status) status = weft_pool_create(&options, &pools[1]);
    auto take_both = [&](weft_task *task) {
      weft_lease leases[2];
      WEFT_TRY(weft_pool_acquire_all(task, pools, 2, kPatience, leases));
      return weft_yield(task);
    };
    auto contend = [&](weft_task *task) -> weft_status {
      for (int i = 0; i < 4; i++) {
        WEFT_TRY(SpawnCounted(task, take_both));
        WEFT_TRY(SpawnCounted(task, &weft_yield, {.needs = pools[i % 2]}));
      }
      return WEFT_OK;
    };
    if (!status) status = RunOn(runtime, contend);
    for (weft_pool *pool : pools) EXPECT_OK(weft_pool_destroy(pool));
    return status;
  });
}

TEST_P(Injection, SemaphoresMutexesAndChannels) {
  RefuseEachInTask([](weft_task *task) -> weft_status {
    weft_semaphore *semaphore = nullptr;
    WEFT_TRY(weft_semaphore_create(1, &semaphore));
    auto own_semaphore = Own(semaphore, weft_semaphore_destroy);
    weft_mutex *mutex = nullptr;
    WEFT_TRY(weft_mutex_create(&mutex));
    auto own_mutex = Own(mutex, weft_mutex_destroy);
    weft_channel *channel = nullptr;
    WEFT_TRY(weft_channel_create(1, 1, &channel));
    auto own_channel = Own(channel, weft_channel_destroy);
    auto send = [&](weft_task *t) {
      WEFT_TRY(weft_semaphore_acquire(t, semaphore, kPatience));
      weft_status status = weft_channel_send(t, channel, "x", kPatience);
      weft_semaphore_release(semaphore);
      return status;
    };
    auto receive = [&](weft_task *t) {
      char item;
      WEFT_TRY(weft_mutex_lock(t, mutex, kPatience));
      return weft_channel_receive(t, channel, kPatience, &item);
    };
    return Scope(task, [&](weft_task *body) -> weft_status {
      for (int i = 0; i < 3; i++) WEFT_TRY(SpawnCounted(body, send));
      for (int i = 0; i < 3; i++) WEFT_TRY(SpawnCounted(body, receive));
      return WEFT_OK;
    });
  });
}

TEST_P(Injection, SnapshotsAndTraces) {
  auto sink = Own(fopen("/dev/null", "we"), +[](FILE *file) { return fclose(file); });
  RefuseEachInTurn([&](weft_runtime *runtime) -> weft_status {
    weft_pool_options options = {.size = 1};
    weft_pool *pool = nullptr;
    WEFT_TRY(weft_pool_create(&options, &pool));
    auto own_pool = Own(pool, weft_pool_destroy);
    auto inspect = [&](weft_task *task) {
      WEFT_TRY(SpawnCounted(task, &weft_yield, {.needs = pool}));
      WEFT_TRY(SpawnCounted(task, &weft_yield));
      WEFT_TRY(weft_yield(task));
      for (weft_format format : {WEFT_FORMAT_TEXT, WEFT_FORMAT_JSON, WEFT_FORMAT_GRAPHVIZ})
        WEFT_TRY(weft_snapshot_write(sink.get(), format));
      return weft_deadlock_check();
    };
    WEFT_TRY(weft_trace_start(256));
    weft_status status = RunOn(runtime, inspect, {.needs = pool});
    weft_status written = weft_trace_stop(sink.get());
    return status ? status : written;
  });
}

TEST(InjectedError, KeepsItsCode) {
  ledger_refuse(0, 1);
  weft_status status = weft_fail(WEFT_DEVICE, 1, "never made before: %ld", ledger_read().requests);
  ledger_refuse(0, 0);
  EXPECT_FAILS(status, WEFT_DEVICE);
}

}  // namespace
